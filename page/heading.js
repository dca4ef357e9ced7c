// What was measured, on what and how.
import { breakable, el } from './dom.js';

const LONGEST_INPUT = 64;

/**
 * A command is known by its start, and a path by its end.
 * @param {string} text
 * @param {number} [longest] In characters.
 */
export function shortInput(text, longest = LONGEST_INPUT) {
  const characters = [...text];
  if (characters.length <= longest) return text;
  const program = text.split(' ', 1)[0] ?? '';
  const slash = program.length > longest / 2 ? program.lastIndexOf('/') : -1;
  const kept = slash > 0 ? [...`…${text.slice(slash)}`] : characters;
  return kept.length > longest ? `${kept.slice(0, longest).join('')}…` : kept.join('');
}

/**
 * Shows on request what shortInput() leaves out.
 * @param {string} text
 * @param {number} [longest]
 */
export function wholeInput(text, longest) {
  if (shortInput(text, longest) === text) return null;
  const title = text.includes(' ') ? 'The whole command' : 'The whole path';
  const whole = el('code', { tabindex: '0' }, text);
  return el('details', 'whole note', el('summary', '', title), whole);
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
