// The table of functions, and the one that --sort asked for.
import { functionLink } from './links.js';
import { bullets, card, el, note, prunedNote, searchBox } from './dom.js';
import { caveatsOf, hasTree, labelOf, legend, meter } from './figures.js';
import { grouped, percentText } from './numbers.js';
import { metricColumn, treeColumns } from './scopes.js';
import { dataTable, fieldColumns } from './table.js';

const NOTABLE_PERCENT = 0.05;

/**
 * @template {Costs} Row
 * @param {Result} result
 * @param {Row[]} rows
 * @param {boolean} all Beside trees, a column for each of their events would be in the way.
 * @returns {(import('./table.js').Column<Row> | false)[]}
 */
function costColumns(result, rows, all) {
  const [first, ...others] = (result.samples?.events ?? []).filter(({ samples }) => samples > 0);
  return [
    {
      title: `Share of ${first?.name}`,
      style: 'chart',
      cell: (row) => meter(row.percent, row.low, row.high),
      key: (row) => row.percent,
    },
    rows.some((row) => row.children) && {
      title: 'With its calls',
      style: 'number',
      cell: (row) => percentText(row.children?.percent),
      key: (row) => row.children?.percent,
    },
    {
      title: result.simulation ? 'Instructions' : 'Samples',
      style: 'number',
      cell: (row) => grouped(row.samples),
      key: (row) => row.samples,
    },
    ...fieldColumns(result.function_fields, rows),
    ...(all ? others : []).map(({ name }) => ({
      title: name,
      style: 'number',
      cell: (/** @type {Row} */ row) => percentText(row.events?.[name]?.percent),
      key: (/** @type {Row} */ row) => row.events?.[name]?.percent,
    })),
  ];
}

/**
 * @param {Result} result
 * @param {SortKey[]} keys
 * @param {SortedRow[]} rows
 */
function sortedCard(result, keys, rows) {
  /** @type {(import('./table.js').Column<SortedRow> | false)[]} */
  const columns = keys.map((key) => ({
    title: key,
    style: 'name',
    cell: (row) => row[key],
    key: (row) => row[key],
  }));
  columns.push(...costColumns(result, rows, true));
  // Sorting would tear a hierarchy apart.
  const fixed = columns.map((c) => c && { title: c.title, style: c.style ?? '', cell: c.cell });
  const table = dataTable(result.hierarchy ? fixed : columns, rows);
  return card(`By ${keys.join(', ')}`, prunedNote(result.pruned.rows), table);
}

/** @param {Result} result */
export function functionsView(result) {
  const rows = result.functions ?? [];
  const trees = rows.some(hasTree);
  const costs = costColumns(result, rows, !trees);
  const metrics = new Set(rows.flatMap((row) => Object.keys(row.metrics ?? {})));
  /** @param {string} name */
  const titleOf = (name) => (name === 'ipc' ? 'IPC' : labelOf(result, name));
  const leading = costs[rows[0]?.children ? 1 : 0];
  const table = dataTable(
    [
      {
        title: 'Function',
        style: 'name',
        cell: (row) => functionLink(result, row),
        key: (row) => row.name,
      },
      ...costs,
      ...treeColumns(result, rows),
      ...[...metrics].map((name) => metricColumn(rows, name, titleOf(name))),
    ],
    rows,
    leading ? leading.title : '',
    rows.filter((row) => (row.children ?? row).percent >= NOTABLE_PERCENT).length,
  );
  const search = searchBox('Filter', (text) =>
    table.filter((row) => `${row.name} ${row.module}`.toLowerCase().includes(text)),
  );
  return [
    result.sort && result.rows && sortedCard(result, result.sort, result.rows),
    card(
      'Functions',
      el('div', 'toolbar', legend(result, rows), search),
      note(!trees && 'These samples say where, not why: no function has a top-down tree.'),
      prunedNote(result.pruned.functions),
      table,
      bullets(caveatsOf(rows)),
    ),
  ];
}
