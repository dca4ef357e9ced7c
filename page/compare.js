// Results side by side: before and after, or across machines.
import { answerOf, changeCell, valueCell } from './changes.js';
import { breakable, bullets, card, el, note, prose, prunedNote } from './dom.js';
import { hasTree, legend, topDownBar, verdictCell } from './figures.js';
import { shortInput, wholeInput } from './heading.js';
import { amount } from './numbers.js';
import { cautionsOf } from './summary.js';
import { gridRow, gridTable } from './table.js';

/** Commands that are compared often differ only near their ends. */
const LONGEST_COMMAND = 160;

/**
 * @param {Result} result
 * @param {number} position
 * @param {string | undefined} letter
 */
function inputRow(result, position, letter) {
  const { command } = result;
  const cpu = result.measured_on.replace(/^ on /, '');
  const unknown = () => el('span', 'muted', 'not recorded');
  return el(
    'div',
    'input',
    el('b', 'letter', letter),
    el(
      'div',
      '',
      el('a', { href: `#${position}/summary` }, ...breakable(shortInput(result.input))),
      el(
        'dl',
        '',
        el('dt', '', 'Command'),
        el(
          'dd',
          '',
          ...(command
            ? [
                el('code', '', shortInput(command, LONGEST_COMMAND)),
                wholeInput(command, LONGEST_COMMAND),
              ]
            : [unknown()]),
        ),
        el('dt', '', 'CPU'),
        el('dd', '', cpu || unknown()),
        el('dt', '', 'Source'),
        el('dd', '', result.facts.join(' · ')),
      ),
    ),
    topDownBar(result, result) ?? el('span', ''),
    verdictCell(result, result),
  );
}

/**
 * What the marks in the tables mean, with each input's reasons for its approximate figures.
 * @param {Comparison} comparison
 * @param {Result[]} results
 */
function marksParts({ rows, columns }, results) {
  const cells = rows.flatMap((row) => row.cells);
  /** @type {Map<string, (string | undefined)[]>} */
  const reasons = new Map();
  for (const [i, { nodes, metric_details: metrics }] of results.entries()) {
    const notes = Object.values({ ...metrics, ...nodes }).flatMap((figure) => figure.notes ?? []);
    for (const text of new Set(notes)) {
      reasons.set(text, [...(reasons.get(text) ?? []), columns[i]?.letter]);
    }
  }
  if (!cells.some(({ approximate }) => approximate) && reasons.size === 0) return [];
  return [
    el(
      'p',
      'note marks',
      el('b', '', '~'),
      ' marks an approximate figure: it comes from samples, from a formula that lacks an event, or from doubtful counts.',
    ),
    bullets([...reasons].map(([text, letters]) => `${[...new Set(letters)].join(', ')}: ${text}`)),
  ];
}

/**
 * @param {Comparison} comparison
 * @param {Result[]} results
 */
function answerCard(comparison, results) {
  const { summary, conditions, columns } = comparison;
  const leads = { yes: '✗ Failed: ', no: '✓ Passed: ', unknown: '? Undecided: ' };
  const inputs = results.map((result, i) => inputRow(result, i, columns[i]?.letter));
  const trees = results.find(hasTree);
  /** @param {string} text */
  const isCaution = (text) => results.flatMap(cautionsOf).some((c) => text.endsWith(c));
  const [answer, ...rest] = summary.filter((text) => !isCaution(text));
  return el(
    'section',
    'card verdict',
    ...summary.filter(isCaution).map((text) => el('p', 'caution', ...prose(text))),
    el('h2', '', ...prose(answer ?? 'Side by side')),
    rest.length > 0 && el('p', '', ...prose(rest.join(' '))),
    ...conditions.map(({ condition, holds, finding }) =>
      el(
        'p',
        `condition ${holds === false ? 'advice' : 'caution'}`,
        el('b', '', leads[answerOf(holds)]),
        el('code', '', condition),
        ...prose(`: ${finding}.`),
      ),
    ),
    ...inputs,
    trees &&
      legend({ ...trees, labels: Object.assign({}, ...results.map((r) => r.labels)) }, results),
    ...marksParts(comparison, results),
  );
}

/** @param {ComparedRow} row */
function rowName({ label, level = 0 }) {
  const name = el('span', 'indented', ...breakable(label));
  name.style.setProperty('--depth', String(Math.max(level - 1, 0)));
  return name;
}

/** @param {ComparedRow} row */
function isLeading({ kind, asked, notable }) {
  return kind === 'total' || !!asked || !!notable;
}

/** @param {ComparedRow} row */
function isMinor(row) {
  return (row.kind === 'metric' || row.kind === 'event') && !isLeading(row);
}

/** @param {HTMLElement | false} table */
function foldedRest(table) {
  return table && el('details', '', el('summary', '', 'The other metrics and events'), table);
}

/**
 * A table can be far from the banner, so each heading of a simulated column says so.
 * @param {Comparison} comparison
 * @param {Result[]} results
 */
function columnTitles({ columns }, results) {
  return columns.map(({ letter }, i) => (results[i]?.simulation ? `${letter}, simulated` : letter));
}

/**
 * Costs share a unit, so their bars can show which change matters, as percentages would not.
 * @param {ComparedRow[]} rows
 * @param {number} position
 */
function largestCostChange(rows, position) {
  const costs = rows.filter(({ kind }) => kind === 'cost' || kind === 'function');
  return Math.max(
    0,
    ...costs.map(({ cells }) => Math.abs(cells[position]?.change?.difference ?? 0)),
  );
}

/**
 * @param {Comparison} comparison
 * @param {string[]} titles Of all columns.
 * @param {number} base
 * @param {number} position
 * @param {string | undefined} pruned
 */
function pairCard({ rows, columns }, titles, base, position, pruned) {
  const column = columns[position];
  const pair = [base, position].map((i) => titles[i] ?? '');
  /**
   * @param {string} title
   * @param {(row: ComparedRow) => boolean} wanted
   */
  const tableOf = (title, wanted) => {
    const own = rows.filter((row) => wanted(row) && row.cells[position]?.change);
    const largest = largestCostChange(own, position);
    const lines = own.map((row) => {
      const change = changeCell(row.cells[position]?.change, row.kind === 'share', largest);
      const line = gridRow(rowName(row), valueCell(row, base), valueCell(row, position), change);
      line.classList.toggle('strong', !!row.level && row.name === column?.most_changed);
      return line;
    });
    return own.length > 0 && gridTable([title, ...pair, 'Change'], lines);
  };
  const unit = rows.find(({ kind }) => kind === 'function')?.cells[position]?.unit ?? 'samples';
  const moved = `Functions that moved, in ${unit === 's' ? 'CPU time' : unit}`;
  return card(
    `From ${columns[base]?.letter} to ${column?.letter}`,
    el(
      'div',
      'pairs',
      tableOf('Totals', isLeading),
      tableOf('Cost, in cycles', ({ kind }) => kind === 'cost'),
      tableOf('Share of slots', ({ kind }) => kind === 'share'),
      tableOf(moved, ({ kind }) => kind === 'function'),
      foldedRest(tableOf('Figure', isMinor)),
    ),
    prunedNote(pruned),
    note(
      'The range beside a change is its 95% confidence interval, and ▲ or ▼ marks a significant one. A share can rise while its cost falls, so read both. The bars of costs show the change itself, not its percentage.',
    ),
  );
}

/** @param {ComparedRow} row */
function likenessOf({ cells }) {
  const indirect = cells.some(({ change }) => change?.reason);
  const direct = cells.some(({ change }) => change?.direct);
  if (direct) return indirect ? 'in part' : 'yes';
  return indirect ? 'no' : '';
}

/**
 * @param {Comparison} comparison
 * @param {Result[]} results
 */
function acrossCard(comparison, results) {
  const { rows, columns } = comparison;
  const all = rows.flatMap(({ cells }) => cells.flatMap(({ change }) => change?.reason ?? []));
  const obstacles = [...new Set(all)];
  const titles = ['Figure', ...columnTitles(comparison, results), 'Direct?'];
  /**
   * @param {ComparedRow} row
   * @param {number} position
   */
  const marked = (row, position) => {
    const obstacle = row.cells[position]?.change?.reason;
    const mark = obstacle && `(${obstacles.indexOf(obstacle) + 1})`;
    return el('span', { title: obstacle ?? '' }, valueCell(row, position), el('sup', 'mark', mark));
  };
  /** @param {ComparedRow} row */
  const lineOf = (row) =>
    gridRow(rowName(row), ...row.cells.map((_, i) => marked(row, i)), likenessOf(row));
  const widths = columns.map(({ width }) =>
    el(
      'span',
      '',
      amount(width),
      width !== null && el('small', 'muted', ' slots'),
      el('sup', 'mark'),
    ),
  );
  const leading = rows.filter((row) => isLeading(row) || row.kind === 'share').map(lineOf);
  const minor = rows.filter(isMinor).map(lineOf);
  return card(
    'Across machines',
    el(
      'div',
      'across',
      gridTable(titles, [gridRow('Width', ...widths, ''), ...leading]),
      foldedRest(minor.length > 0 && gridTable(titles, minor)),
    ),
    obstacles.length > 0 && el('h3', '', 'What does not compare directly with the first input'),
    el('ol', 'bullets', ...obstacles.map((text) => el('li', '', text))),
  );
}

/**
 * @param {Result} result
 * @param {string} name
 */
function eventsBehind(result, name) {
  if (result.nodes[name]?.percent == null) return el('span', 'muted', result.nodes[name]?.reason);
  if (result.model) return 'the slots of a model';
  const events = [...(result.formula_traces[name]?.events ?? [])].sort();
  if (events.length === 0) return 'a percentage, without its counts';
  return el('span', 'event-names', ...events.map((event) => el('code', '', event)));
}

/**
 * @param {Comparison} comparison
 * @param {Result[]} results
 */
function eventsBehindCard({ rows, columns }, results) {
  const lines = rows
    .filter(({ kind }) => kind === 'share')
    .map((row) => gridRow(rowName(row), ...results.map((r) => eventsBehind(r, row.name))));
  const table = gridTable(['Node', ...columns.map(({ letter }) => letter)], lines);
  return lines.length > 0 && card('The events behind each row', el('div', 'wordy', table));
}

/**
 * @param {PageData} data
 * @param {Result[]} results
 */
export function compareView({ comparison, changes = [], warnings, page }, results) {
  if (!comparison) return [];
  const { across, columns, rows } = comparison;
  for (const change of changes) {
    const cell = rows[change.row]?.cells[change.result];
    if (cell) cell.change = change;
  }
  // A column that is simulated throughout says so in its heading instead.
  for (const row of rows) {
    const { cells } = row;
    row.is_miss_ratio = row.kind === 'metric' && page.miss_ratios.includes(row.name);
    for (const [i, cell] of cells.entries()) cell.simulated &&= !results[i]?.simulation;
  }
  const titles = columnTitles(comparison, results);
  return [
    results.some(({ simulation }) => simulation) &&
      el(
        'p',
        'caution',
        'The figures of a simulated input come from a model, and were not measured.',
      ),
    results.some(({ model, simulation }) => model && !simulation) &&
      el('p', 'caution', 'Times were measured. A figure with (s) is simulated, from a model.'),
    answerCard(comparison, results),
    ...(across
      ? [acrossCard(comparison, results), eventsBehindCard(comparison, results)]
      : columns.map(
          ({ base, negligible }, i) =>
            base !== null &&
            !negligible &&
            pairCard(comparison, titles, base, i, page.pruned.changes),
        )),
    warnings.length > 0 && card('Notes', bullets(warnings)),
  ];
}
