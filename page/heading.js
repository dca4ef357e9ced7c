// What was measured, on what and how.
import { breakable, el } from './dom.js';

const LONGEST_INPUT = 64;

/**
 * A command is known by its start, and a path by its end.
 * @param {string} text
 */
export function shortInput(text) {
  const characters = [...text];
  if (characters.length <= LONGEST_INPUT) return text;
  const program = text.split(' ', 1)[0] ?? '';
  const slash = program.length > LONGEST_INPUT / 2 ? program.lastIndexOf('/') : -1;
  const kept = slash > 0 ? [...`…${text.slice(slash)}`] : characters;
  return kept.length > LONGEST_INPUT ? `${kept.slice(0, LONGEST_INPUT).join('')}…` : kept.join('');
}

/**
 * Shows on request what shortInput() leaves out.
 * @param {string} text
 */
export function wholeInput(text) {
  if (shortInput(text) === text) return null;
  const title = text.includes(' ') ? 'The whole command' : 'The whole path';
  return el('details', 'whole note', el('summary', '', title), el('code', '', text));
}

/** @param {Result} result */
export function titleOfResult({ input, measured_on: cpu }) {
  return `${shortInput(input)}${cpu}`;
}

/** @param {Result} result */
export function headingParts(result) {
  const [source, ...facts] = result.facts;
  return [
    el('h1', '', ...breakable(titleOfResult(result))),
    el('p', 'facts', el('span', 'tag', source), facts.join(' · ')),
    wholeInput(result.input),
  ];
}
