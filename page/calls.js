// A function's callers and callees.
import { el, note, prunedNote } from './dom.js';
import { meter } from './figures.js';
import { placedLink } from './links.js';
import { callsOf } from './stacks.js';
import { dataTable } from './table.js';

/** @typedef {import('./stacks.js').StackFunction} StackFunction */
/** @typedef {{ other?: StackFunction, words?: string, percent: number }} CallRow */

const NOTABLE_CALLS = 10;
/** In percent. A smaller remainder comes from rounding. */
const LEAST_REMAINDER = 1e-7;

export const NO_STACKS =
  'For call stacks, run `whystall -o FILE.html -- COMMAND`, or record with `-g`.';

/**
 * @param {Result} result
 * @param {StackFunction} subject
 */
export function stackFunctionLink(result, { name, module, inlined }) {
  return placedLink(result, { function: name, module }, inlined ? 'inlined' : module);
}

/**
 * @param {Result} result
 * @param {string} title
 * @param {CallRow[]} rows
 * @param {number} whole What the rows would add up to if none were left out.
 */
function callTable(result, title, rows, whole) {
  const rest = rows.reduce((left, { percent }) => left - percent, whole);
  /** @type {CallRow} */
  const leftOut = { words: 'Calls that the page leaves out', percent: rest };
  const table = dataTable(
    [
      {
        title,
        style: 'name',
        cell: ({ other, words }) =>
          other ? stackFunctionLink(result, other) : el('span', 'muted', words),
      },
      { title: 'Share of all', style: 'chart', cell: (row) => meter(row.percent) },
    ],
    rest > LEAST_REMAINDER ? [...rows, leftOut] : rows,
    undefined,
    NOTABLE_CALLS,
  );
  return el('div', title.toLowerCase(), el('h4', 'narrow', title), table);
}

/**
 * @param {Result} result
 * @param {StackFunction | undefined} subject
 */
export function callParts(result, subject) {
  if (!result.flame) return [note(`This result has no call stacks. ${NO_STACKS}`)];
  if (!subject) return [note('It is on none of the call stacks that this page has.')];
  const { callers, callees } = callsOf(result, subject);
  const own = subject.self > 0 ? [{ words: 'Its own code', percent: subject.self }] : [];
  const above = callers.map((call) => ({ ...call, words: 'None: the stack begins here' }));
  const below = [...own, ...callees].sort((one, other) => other.percent - one.percent);
  /** @param {CallRow[]} rows */
  const overlap = (rows) =>
    rows.reduce((sum, { percent }) => sum + percent, 0) > subject.total + LEAST_REMAINDER;
  return [
    el(
      'div',
      'halves',
      callTable(result, 'Callers', above, subject.total),
      callTable(result, 'Callees', below, subject.total),
    ),
    note(
      (overlap(above) || overlap(below)) &&
        'It is on some stacks more than once, so these shares overlap.',
    ),
    prunedNote(result.pruned.calls),
  ];
}
