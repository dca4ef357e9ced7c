// The top-down tree as a chart to click down into.
import { breakable, card, el, note, onKeys, placed, present, prose } from './dom.js';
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
import { amount, clamped, grouped, percentText } from './numbers.js';
import { gridRow, gridTable } from './table.js';

/**
 * @param {Finding} finding
 * @param {string} name
 */
function standing({ verdict, tied, close = [], doubtful }, name) {
  if (tied.includes(name)) return 'tied';
  if (close.includes(name)) return 'close';
  if (verdict?.at(-1) !== name) return '';
  if (doubtful) return 'doubtful';
  if (tied.length || close.length) return tied.length ? 'tied' : 'close';
  return verdict[0] === 'retiring' ? '' : 'bottleneck';
}

/**
 * @param {'h2' | 'h4'} tag
 * @param {Result} result
 * @param {Finding} finding
 */
export function verdictHeading(tag, result, { verdict, nodes, doubtful }) {
  const path = verdict ?? [];
  const node = nodes[path.at(-1) ?? ''];
  return el(
    tag,
    'keyed',
    swatch(path[0]),
    el('span', 'path', path.map((name) => labelOf(result, name)).join(' › ')),
    node && el('span', 'muted', shareText(node)),
    node && node.quality !== 'measured' && el('span', 'tag', node.quality),
    doubtful && el('span', 'tag', 'doubtful'),
  );
}

/**
 * @param {Result} result
 * @param {TreeNode} node
 * @param {number} percent What the formula gives.
 */
function formulaOutcome(result, node, percent) {
  const gives = `These counts give ${percent < -0.05 ? `−${percentText(-percent)}` : percentText(Math.abs(percent))}`;
  if (node.percent === null || Math.abs(node.percent - percent) < 0.05) return `${gives}.`;
  const why = result.unexplained_percent
    ? 'once the unexplained time is set aside'
    : 'since a share lies between 0 and 100%';
  return `${gives}, which becomes ${percentText(node.percent)} ${why}.`;
}

/**
 * @param {Result} result
 * @param {TreeNode} node
 * @param {WorkedFormula | undefined} formula
 */
function formulaParts(result, node, formula) {
  if (!formula) return [note(node.percent !== null && 'This figure came without its counts.')];
  const counts = Object.entries(formula.counts);
  const rows = counts.map(([name, count]) =>
    gridRow(
      el('code', '', ...breakable(name)),
      count && count < 100 ? amount(count) : grouped(count),
    ),
  );
  const kind = result.model ? 'Simulated count' : 'Count';
  const title = result.measurement.runs > 1 ? `${kind}, the mean of the runs` : kind;
  const twice = [...formula.lines, ...Object.keys(formula.counts)].some((t) => /#\d/.test(t));
  return [
    el('h4', '', 'Formula'),
    el('div', 'formulas', ...formula.lines.map((line) => el('code', '', line))),
    rows.length > 0 && gridTable(['Event', title], rows),
    formula.value !== null && el('p', 'outcome', formulaOutcome(result, node, 100 * formula.value)),
    note(!result.model && 'The counts of multiplexed events are scaled to the whole time.'),
    note(twice && 'A name with #2 or the like is the same figure from another group of events.'),
  ];
}

/**
 * @param {Result} result
 * @param {Finding} finding
 * @param {string} name
 * @param {TreeNode} node
 */
function nodeDetails(result, finding, name, node) {
  const path = pathTo(finding, name);
  const trace = result.formula_traces[name];
  const meaning = path
    .map((step) => result.formula_traces[step]?.meaning)
    .filter(Boolean)
    .at(-1);
  const known = node.percent !== null;
  const slots = finding === result ? 'all slots' : "this function's slots";
  const facts = present([
    node.quality,
    marginText(node) &&
      `95% confidence interval ${percentText(node.low)} to ${percentText(node.high)}`,
    known && !!trace?.threshold && `threshold ${trace.threshold}%`,
  ]);
  return present([
    el('h3', 'keyed', swatch(path[0]), labelOf(result, name)),
    known
      ? el('p', '', el('b', 'large', shareText(node)), ` of ${node.unit ?? slots}`)
      : el('p', 'caution', el('b', '', 'Unavailable: '), ...prose(`${node.reason}.`)),
    note(facts.join(' · ')),
    meaning && el('p', 'meaning', ...prose(meaning)),
    ...(node.notes ?? []).map((text) => note(`~ Approximate: ${text}`)),
    known && trace?.advice && el('p', '', el('b', '', 'If it is high: '), ...prose(trace.advice)),
    ...(finding === result ? formulaParts(result, node, trace?.formula) : []),
  ]);
}

/**
 * @param {Result} result
 * @param {Finding} finding
 * @param {string} name
 * @param {TreeNode} node
 */
function treeItem(result, finding, name, node) {
  const path = pathTo(finding, name);
  const track = el('span', 'track');
  if (node.percent === null) track.append(el('span', 'reason', node.reason));
  else track.append(placed(el('span', `fill ${paint(path[0])}`), 0, clamped(node.percent)));
  if (marginText(node) && node.low !== undefined && node.high !== undefined) {
    const low = clamped(node.low);
    track.append(placed(el('span', 'whisker'), low, clamped(node.high) - low));
  }
  const mark = standing(finding, name);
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
  return { name, node, path, item, branches: childrenOf(finding, name).length > 0 };
}

/**
 * The whole run's tree opens down to its verdict, and a function's to level 2 as well.
 * @param {Result} result
 * @param {Finding} finding
 */
export function treeChart(result, finding) {
  const rows = Object.entries(finding.nodes).map(([n, node]) => treeItem(result, finding, n, node));
  const leads = [...(finding.verdict ?? []), ...finding.tied, ...(finding.close ?? [])];
  const open = new Set(leads.flatMap((name) => pathTo(finding, name).slice(0, -1)));
  if (finding !== result) for (const [name] of childrenOf(finding)) open.add(name);
  const details = el('div', { class: 'details', 'aria-live': 'polite' });
  let current = rows.find(({ name }) => name === finding.verdict?.at(-1)) ?? rows[0];

  function update() {
    for (const { name, path, item, branches } of rows) {
      item.hidden = !path.slice(0, -1).every((above) => open.has(above));
      item.tabIndex = name === current?.name ? 0 : -1;
      item.ariaSelected = String(name === current?.name);
      if (branches) item.ariaExpanded = String(open.has(name));
    }
    if (current)
      details.replaceChildren(...nodeDetails(result, finding, current.name, current.node));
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
  const unexplained = finding.unexplained_percent;
  const gap =
    !!unexplained &&
    el(
      'p',
      'caution',
      el('b', '', `Unexplained: ${percentText(unexplained)}. `),
      'The clock measured this time, and the model has no cause for it.',
    );
  const chart = el('div', 'tree', topDownBar(result, finding), tree, gap, hint);
  return el('div', 'beside', chart, details);
}

/** @param {Result} result */
export function treeCard(result) {
  return card('Where the slots go', treeChart(result, result));
}
