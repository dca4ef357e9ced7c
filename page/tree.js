// The top-down tree as a chart to click down into.
import { card, el, note, onKeys, placed, present, prose } from './dom.js';
import {
  childrenOf,
  labelOf,
  marginText,
  paint,
  pathTo,
  shareText,
  swatch,
  topDownBar,
} from './figures.js';
import { clamped, grouped, percentText } from './numbers.js';
import { gridRow, gridTable } from './table.js';

/**
 * @param {Result} result
 * @param {string} name
 */
function standing(result, name) {
  const last = result.verdict?.at(-1) === name;
  if (result.tied.includes(name) || (last && result.tied.length)) return 'tied';
  return last && result.verdict?.[0] !== 'retiring' ? 'bottleneck' : '';
}

/**
 * @param {Result} result
 * @param {WorkedFormula} formula
 */
function traceParts(result, { lines: formulas, counts: events }) {
  const counts = Object.entries(events).map(([name, count]) =>
    gridRow(el('code', '', name), grouped(count)),
  );
  const kind = result.model ? 'Simulated count' : 'Count, scaled to the whole time';
  const title = result.measurement.runs > 1 ? `${kind}, a run` : kind;
  return [
    formulas.length > 0 && el('h4', '', 'Formula'),
    formulas.length > 0 && el('div', 'formulas', ...formulas.map((line) => el('code', '', line))),
    counts.length > 0 && gridTable(['Event', title], counts),
  ];
}

/**
 * @param {Result} result
 * @param {string} name
 * @param {TreeNode} node
 */
function nodeDetails(result, name, node) {
  const trace = result.formula_traces[name];
  const known = node.percent !== null;
  const facts = present([
    node.quality,
    marginText(node) && `95% interval ${percentText(node.low)} to ${percentText(node.high)}`,
    known && !!trace?.threshold && `its threshold is ${trace.threshold}%`,
  ]);
  return present([
    el('h3', 'keyed', swatch(pathTo(result, name)[0]), labelOf(result, name)),
    known
      ? el('p', '', el('b', 'large', shareText(node)), ` of ${node.unit ?? 'all slots'}`)
      : el('p', 'caution', el('b', '', 'Unavailable: '), ...prose(`${node.reason}.`)),
    note(facts.join(' · ')),
    trace?.meaning && el('p', '', ...prose(trace.meaning)),
    ...(node.notes ?? []).map((text) => note(`~ Approximate: ${text}`)),
    known && trace?.advice && el('p', '', el('b', '', 'If it is high: '), ...prose(trace.advice)),
    ...(trace?.formula ? traceParts(result, trace.formula) : []),
    known && !trace?.formula && note('The source gave this figure without its counts.'),
  ]);
}

/**
 * @param {Result} result
 * @param {string} name
 * @param {TreeNode} node
 */
function treeItem(result, name, node) {
  const path = pathTo(result, name);
  const track = el('span', 'track');
  if (node.percent === null) track.append(el('span', 'reason', node.reason));
  else track.append(placed(el('span', `fill ${paint(path[0])}`), 0, clamped(node.percent)));
  if (marginText(node) && node.low !== undefined && node.high !== undefined) {
    const low = clamped(node.low);
    track.append(placed(el('span', 'whisker'), low, clamped(node.high) - low));
  }
  const mark = standing(result, name);
  const item = el(
    'div',
    { role: 'treeitem', 'aria-level': String(path.length), 'data-node': name },
    el(
      'span',
      'label',
      labelOf(result, name),
      node.unit && el('small', 'muted', ` of ${node.unit}`),
      mark && ' ',
      mark && el('span', 'tag', mark),
    ),
    el('span', 'figure', el('b', '', shareText(node)), el('small', 'muted', marginText(node))),
    track,
  );
  item.style.setProperty('--depth', String(path.length - 1));
  return { name, node, path, item, branches: childrenOf(result, name).length > 0 };
}

/** @param {Result} result */
export function treeCard(result) {
  const rows = Object.entries(result.nodes).map(([name, node]) => treeItem(result, name, node));
  const leads = [...(result.verdict ?? []), ...result.tied];
  const open = new Set(leads.flatMap((name) => pathTo(result, name).slice(0, -1)));
  const details = el('div', { class: 'details', 'aria-live': 'polite' });
  let current = rows.find(({ name }) => name === result.verdict?.at(-1)) ?? rows[0];

  function update() {
    for (const { name, path, item, branches } of rows) {
      item.hidden = !path.slice(0, -1).every((above) => open.has(above));
      item.tabIndex = name === current?.name ? 0 : -1;
      item.ariaSelected = String(name === current?.name);
      if (branches) item.ariaExpanded = String(open.has(name));
    }
    if (current) details.replaceChildren(...nodeDetails(result, current.name, current.node));
  }

  /** @param {ReturnType<typeof treeItem> | undefined} row */
  function select(row) {
    current = row ?? current;
    update();
    current?.item.focus();
  }

  const visible = () => rows.filter(({ item }) => !item.hidden);
  for (const row of rows) {
    /** @param {number} step */
    const move = (step) => select(visible()[visible().indexOf(row) + step]);
    const toggle = () => {
      if (row !== current || !open.delete(row.name)) open.add(row.name);
      select(row);
    };
    const isOpen = () => row.branches && open.has(row.name);
    row.item.addEventListener('click', toggle);
    onKeys(row.item, {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      ArrowRight: () => (isOpen() ? move(1) : toggle()),
      ArrowLeft: () => (isOpen() ? toggle() : select(rows.find((r) => r.name === row.node.parent))),
      Home: () => select(visible()[0]),
      End: () => select(visible().at(-1)),
      Enter: toggle,
      ' ': toggle,
    });
  }
  update();
  const tree = el('div', { role: 'tree', 'aria-label': 'Top-down tree' });
  tree.append(...rows.map(({ item }) => item));
  const hint = note('Click a row to go down into it, or use the arrow keys.');
  const unexplained = result.unexplained_percent;
  const gap =
    !!unexplained &&
    el(
      'p',
      'caution',
      el('b', '', `Unexplained: ${percentText(unexplained)}. `),
      'The clock measured this time, and the model has no cause for it.',
    );
  const chart = el('div', 'tree', topDownBar(result, result), tree, gap, hint);
  return card('Where the slots go', el('div', 'beside', chart, details));
}
