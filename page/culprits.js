// The branches that were mispredicted, the accesses that stalled, and the lines that were shared.
import { siteLink } from './links.js';
import { bullets, card, el, note, prunedNote } from './dom.js';
import { labelOf, meter, shareText } from './figures.js';
import { grouped, percentText } from './numbers.js';
import { dataTable, fieldColumns } from './table.js';

const LEADING_LOADS = 10;

/**
 * @param {Result} result
 * @returns {import('./table.js').Column<Site>}
 */
function whereColumn(result) {
  return {
    title: 'Where',
    style: 'name',
    cell: (site) => siteLink(result, site),
    key: (site) => `${site.function ?? site.module} ${site.line ?? ''}`,
  };
}

/** @param {Site} site */
function instructionText(site) {
  return site.instruction ?? (site.function && site.address);
}

/**
 * @param {Result} result
 * @param {string} title
 * @param {Landing[] | undefined} rows
 */
function landingParts(result, title, rows) {
  if (!rows) return [];
  const table = dataTable(
    [
      whereColumn(result),
      { title: 'Share', style: 'chart', cell: (row) => meter(row.percent) },
      { title: 'Samples', style: 'number', cell: (row) => grouped(row.samples) },
      rows[0]?.reason
        ? { title: 'Why', cell: (row) => row.reason }
        : { title: 'Instruction', style: 'code', cell: instructionText },
    ],
    rows,
  );
  return [el('h3', '', title), table];
}

/**
 * @param {Result} result
 * @param {Remainder} summary
 */
function remainderParts(result, summary) {
  return [
    ...landingParts(result, 'Not placed on an instruction', summary.unplaced),
    ...landingParts(result, 'Where the samples fell', summary.landed),
    bullets(summary.notes ?? []),
  ];
}

/**
 * A large share of a small cost must not look like the bottleneck.
 * @param {Result} result
 * @param {string[]} names Nodes, the closest first.
 */
function scaleNote(result, ...names) {
  const name = names.find((other) => result.nodes[other]?.percent != null) ?? '';
  const node = result.nodes[name];
  const whole = node?.unit ?? 'all slots';
  return node && note(`For scale: ${labelOf(result, name)} is ${shareText(node)} of ${whole}.`);
}

/** @param {Branch} branch */
function missRateText({ miss_rate: rate, miss_rate_low: low, miss_rate_high: high }) {
  if (rate === null) return 'n/a';
  const known = low !== undefined && high !== undefined;
  const range = known ? ` (${(100 * low).toFixed(1)} to ${(100 * high).toFixed(1)})` : '';
  return `${percentText(100 * rate)}${range}`;
}

/** @param {Branch} branch */
function branchAttribution({ attribution, confidence }) {
  if (confidence === undefined) return attribution;
  return `${attribution}, ${Math.min(Math.floor(100 * confidence), 99)}% sure`;
}

/** @param {Result} result */
export function branchesView(result) {
  const rows = result.branches ?? [];
  const summary = result.branch_summary ?? {};
  /**
   * @param {string} title
   * @param {(row: Branch) => number | null | undefined} key
   * @param {(row: Branch) => string} [cell]
   */
  const figure = (title, key, cell = (row) => grouped(key(row))) =>
    rows.some((row) => key(row) != null) && { title, style: 'number', key, cell };
  /** @param {Branch} row */
  const taken = (row) => (row.taken_rate === undefined ? null : 100 * row.taken_rate);
  const table = dataTable(
    [
      whereColumn(result),
      {
        title: 'Share of misses',
        style: 'chart',
        cell: (/** @type {Branch} */ row) => meter(row.percent_of_misses),
        key: (row) => row.percent_of_misses,
      },
      { title: 'Instruction', style: 'code', cell: instructionText },
      ...fieldColumns(result.branch_fields, rows, 'percent_of_misses'),
      figure('Miss rate', (row) => row.miss_rate, missRateText),
      figure(result.model ? 'Runs' : 'Runs seen', (row) => row.executions),
      figure('Taken', taken, (row) => percentText(taken(row))),
      !rows.some((row) => taken(row) !== null) && figure('Seen taken', (row) => row.taken),
      { title: 'Attribution', cell: branchAttribution },
    ],
    rows,
    'Share of misses',
  );
  return [
    card(
      'Mispredicted branches',
      note(`From ${summary.source}. A share of all misses is not a miss rate.`),
      scaleNote(result, 'branch_mispredicts', 'bad_speculation'),
      prunedNote(result.pruned.branches),
      rows.length ? table : note('No branch was found.'),
      ...remainderParts(result, summary),
    ),
  ];
}

/**
 * @param {Result} result
 * @param {Access[]} accesses
 * @param {AccessWords} words
 * @param {number} [notable]
 */
function accessTable(result, accesses, words, notable) {
  const rows = accesses.map((access, i) => ({ ...access, facts: words.facts[i] }));
  /** @type {(import('./table.js').Column<(typeof rows)[number]> | false)[]} */
  const columns = [
    whereColumn(result),
    {
      title: 'Share',
      style: 'chart',
      cell: (row) => meter(row.percent, row.low, row.high),
      key: (row) => row.percent,
    },
    rows.some((row) => row.latency) && {
      title: 'Mean latency',
      style: 'number',
      cell: ({ latency }) => (latency ? `${grouped(latency.mean)} cycles` : 'n/a'),
      key: (row) => row.latency?.mean,
    },
    rows.some(instructionText) && { title: 'Instruction', style: 'code', cell: instructionText },
    {
      title: result.model ? 'Runs' : 'Samples',
      style: 'number',
      cell: (row) => grouped(row.samples),
      key: (row) => row.samples,
    },
    ...fieldColumns(result.load_fields, rows, 'percent', 'samples'),
    { title: 'Details', style: 'words', cell: (row) => row.facts },
    { title: 'Attribution', cell: (row) => row.attribution },
  ];
  return dataTable(columns, rows, 'Share', notable);
}

/**
 * @param {AccessSummary} summary
 * @param {AccessWords} words
 */
function measureNote({ source }, { measure }) {
  return note(source && `Shares are of all ${measure}, from ${source}.`);
}

/**
 * @param {Result} result
 * @param {string} title
 * @param {Access[] | undefined} accesses
 * @param {AccessSummary | undefined} summary
 * @param {AccessWords | undefined} words
 */
function accessCard(result, title, accesses, summary, words) {
  if (!accesses || !summary || !words) return null;
  return card(
    title,
    measureNote(summary, words),
    scaleNote(result, 'memory_bound', 'backend_bound'),
    accesses.length ? accessTable(result, accesses, words) : note('None was found.'),
    ...remainderParts(result, summary),
  );
}

/**
 * What the summary of a memory recording leads with.
 * @param {Result} result
 */
export function slowestLoadsCard(result) {
  const { loads, load_summary: summary, load_words: words, line_titles: lines = [] } = result;
  if (!result.leads_with_loads || !loads?.length || !summary || !words) return null;
  const more = lines.length > 1 ? ` and ${grouped(lines.length - 1)} more` : '';
  return card(
    summary.basis === 'latency' ? 'The slowest loads' : 'The loads that miss most',
    measureNote(summary, words),
    accessTable(result, loads, words, LEADING_LOADS),
    lines[0] && el('p', 'caution', `${lines[0]}. The Loads view has this cache line${more}.`),
    bullets(summary.notes ?? []),
  );
}

/**
 * @param {Result} result
 * @param {SharedLine} line
 * @param {string} title
 */
function sharedLineCard(result, line, title) {
  /** @param {LineUse} use */
  const where = (use) => use.module && siteLink(result, { function: null, module: null, ...use });
  const table = dataTable(
    [
      { title: 'Where', style: 'name', cell: where },
      { title: 'Variable', style: 'code', cell: (use) => use.variable },
      { title: 'Offset', style: 'number', cell: (use) => String(use.offset) },
      { title: 'Bytes', style: 'number', cell: (use) => grouped(use.width) },
      { title: 'Reads', style: 'number', cell: (use) => grouped(use.reads) },
      { title: 'Writes', style: 'number', cell: (use) => grouped(use.writes) },
      { title: 'Threads', style: 'number', cell: (use) => use.threads.join(', ') },
    ],
    line.uses,
  );
  const facts = [
    line.percent !== null && `${percentText(line.percent)} of all ${result.load_words?.measure}`,
    `${grouped(line.samples)} samples`,
    line.transfers !== null && `${grouped(line.transfers)} from another core's cache`,
  ];
  return card(
    title,
    el('p', '', `${facts.filter(Boolean).join('; ')}. ${line.reason}`),
    table,
    note(!!line.uses_left_out && `And ${line.uses_left_out} uses that are rarer.`),
  );
}

/** @param {Result} result */
export function loadsView(result) {
  const { loads, stores, shared_lines } = result.pruned;
  return [
    ...[loads, stores, shared_lines].map(prunedNote),
    accessCard(result, 'Loads', result.loads, result.load_summary, result.load_words),
    accessCard(result, 'Stores', result.stores, result.store_summary, result.store_words),
    ...(result.shared_lines ?? []).map((line, i) =>
      sharedLineCard(result, line, result.line_titles?.[i] ?? ''),
    ),
  ];
}
