// Finds frames by name, whether or not they are wide enough to be drawn.
import { stackFunctionLink } from './calls.js';
import { el } from './dom.js';
import { finePercent, grouped } from './numbers.js';
import { stackFunctions } from './stacks.js';

/** @typedef {import('./frames.js').Frame} Frame */

const MAX_LISTED_FUNCTIONS = 5;

/**
 * @param {Frame[]} frames Each after its parent.
 * @param {string} sought In lower case.
 */
export function searchFrames(frames, sought) {
  const named = sought ? frames.filter(({ parent, leftOut }) => parent && !leftOut) : [];
  const matches = named.filter(({ name }) => name.toLowerCase().includes(sought));
  const found = new Set(matches);
  /** @type {Set<Frame | null>} */
  const inside = new Set();
  let share = 0;
  for (const frame of named) {
    if (found.has(frame) && !inside.has(frame.parent)) share += frame.total;
    if (found.has(frame) || inside.has(frame.parent)) inside.add(frame);
  }
  /** @type {Set<Frame | null>} */
  const holding = new Set(matches);
  for (const frame of holding) if (frame) holding.add(frame.parent);
  return {
    matches: matches.sort((one, other) => other.total - one.total),
    /** The share of the whole that lies in or under a match. */
    share,
    /**
     * A group of thin frames is marked for a match anywhere in it.
     * @param {Frame} frame
     */
    marks: (frame) =>
      frame.members
        ? !!frame.parent?.children.slice(...frame.members).some((child) => holding.has(child))
        : found.has(frame),
  };
}

/**
 * @param {ReturnType<typeof searchFrames>} search
 * @param {Frame} zoomed
 * @param {boolean} pruned
 */
export function searchStatus({ matches, share }, zoomed, pruned) {
  const { length } = matches;
  if (length === 0) return 'No frame matches';
  const position = matches.indexOf(zoomed) + 1;
  const count = `${grouped(length)} match${length === 1 ? '' : 'es'}`;
  const cost = `${pruned ? 'at least ' : ''}${finePercent(share)} of the cost`;
  return `${position ? `${grouped(position)} of ` : ''}${count}, with ${cost}`;
}

/**
 * Links to the matching functions that have no frame in a pruned graph.
 * @param {Result} result
 * @param {Frame[]} matches
 * @param {string} sought
 */
export function leftOutMatches(result, matches, sought) {
  const drawn = new Set(matches.map(({ code }) => code));
  const others = stackFunctions(result)
    .filter((code) => !drawn.has(code) && code.name.toLowerCase().includes(sought))
    .sort((one, other) => other.total - one.total);
  if (others.length === 0) return [];
  const more = others.length - MAX_LISTED_FUNCTIONS;
  return [
    'Only in frames that this graph leaves out:',
    ...others
      .slice(0, MAX_LISTED_FUNCTIONS)
      .map((code) => el('span', 'keyed', stackFunctionLink(result, code), finePercent(code.total))),
    ...(more > 0 ? [el('span', '', `and ${grouped(more)} more`)] : []),
  ];
}
