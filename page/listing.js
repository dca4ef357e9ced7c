// A function's source beside its instructions, with what each costs.
import { chooser, el, note, onKeys, placed, present } from './dom.js';
import { linesOf, remarksOn } from './excerpts.js';
import { baseName, shownName } from './links.js';
import { grouped, percentText } from './numbers.js';

/**
 * @typedef {object} ListedRow
 * @property {HTMLElement} row
 * @property {string[]} places Its line as "FILE:LINE", and then those at which it was inlined.
 * @property {number[]} costs
 */

/** In percent of all the time. A line's calls that take less get no remark. */
const LEAST_REMARKED = 0.5;

/** @param {number | undefined} count */
function gapRow(count) {
  return count ? el('div', 'gap', `⋯ ${grouped(count)} instructions left out`) : null;
}

/**
 * @param {Excerpt} excerpt
 * @param {Map<string | undefined, string>} remarks
 */
function instructionRows(excerpt, remarks) {
  return excerpt.instructions.map((instruction) => {
    const { address, text, refers_to: referent, file, line, inlined } = instruction;
    const from = line ? `${baseName(excerpt.files[file ?? 0])}:${line}` : '';
    const row = el(
      'div',
      { role: 'option', title: inlined ? `${from}, inlined from ${inlined}` : from },
      el('span', 'cost'),
      el('span', `at${instruction.target ? ' target' : ''}`, address.slice(2)),
      el(
        'span',
        'text',
        text,
        referent && el('span', 'muted', ` <${referent}>`),
        remarks.has(address) && el('span', 'remark', remarks.get(address)),
      ),
    );
    const before = gapRow(instruction.skipped);
    const places = [...new Set(linesOf(instruction).map((at) => at.join(':')))];
    return { row, before, places, costs: instruction.costs ?? [] };
  });
}

/**
 * A line's own samples do not show the time of the library code that it calls.
 * @param {Result} result
 * @param {string | undefined} file
 * @param {number} line
 */
function lineRemark(result, file, line) {
  const cost = result.lines?.find((other) => other.line === line && other.file === file);
  if (!cost?.via || cost.percent < LEAST_REMARKED) return null;
  const text = `${percentText(cost.percent)} of the time, mostly in ${shownName(result, cost.via)}`;
  return el('span', 'remark', text);
}

/**
 * The indentation is a margin, so that a line wraps below its own start, and a phone can narrow it.
 * @param {string} text
 * @param {HTMLElement | null} remark
 */
function sourceText(text, remark) {
  const code = text.trimStart();
  const indentation = text.slice(0, text.length - code.length).replaceAll('\t', '    ');
  const element = el('span', 'text source', code, remark);
  element.style.setProperty('--indentation', `${indentation.length}ch`);
  return element;
}

/**
 * @param {Result} result
 * @param {Excerpt} excerpt
 * @param {ListedRow[]} instructions
 */
function sourceRows(result, excerpt, instructions) {
  /** @type {Map<string, number[]>} */
  const sums = new Map();
  for (const { places, costs } of instructions) {
    for (const place of places) {
      const sum = sums.get(place) ?? [];
      for (const [i, cost] of costs.entries()) sum[i] = (sum[i] ?? 0) + cost;
      sums.set(place, sum);
    }
  }
  return excerpt.source.map((quoted, i) => {
    const previous = excerpt.source[i - 1];
    const row = el(
      'div',
      { role: 'option' },
      el('span', 'cost'),
      el('span', 'at', String(quoted.line)),
      sourceText(quoted.text, lineRemark(result, excerpt.files[quoted.file], quoted.line)),
    );
    const before =
      previous?.file === quoted.file
        ? previous.line + 1 < quoted.line && el('div', 'gap', '⋯')
        : el('div', 'gap', excerpt.files[quoted.file]);
    const place = `${quoted.file}:${quoted.line}`;
    return { row, before, places: [place], costs: sums.get(place) ?? [] };
  });
}

/**
 * A list in which one row is chosen, by a click or the arrow keys.
 * @param {string} title
 * @param {(ListedRow & { before: import('./dom.js').Child })[]} rows
 * @param {(row: ListedRow) => void} chosen
 */
function codePane(title, rows, chosen) {
  const list = el('div', { class: 'code-rows', role: 'listbox', 'aria-label': title });
  list.append(...present(rows.flatMap(({ before, row }) => [before, row])));
  list.tabIndex = 0;
  let position = -1;

  /**
   * @param {ListedRow | undefined} current
   * @param {string | undefined} place The rows of this line are marked too.
   * @param {boolean} centre
   */
  function mark(current, place, centre) {
    position = rows.findIndex(({ row }) => row === current?.row);
    for (const [i, other] of rows.entries()) {
      other.row.ariaSelected = String(i === position);
      other.row.classList.toggle('related', !!place && other.places.includes(place));
    }
    if (!current) return;
    current.row.id = `${title}-${position}`;
    list.setAttribute('aria-activedescendant', current.row.id);
    if (centre) list.scrollTop = current.row.offsetTop - list.clientHeight / 2;
    else current.row.scrollIntoView({ block: 'nearest' });
  }

  /** @param {number} to */
  function choose(to) {
    const row = rows[Math.max(0, Math.min(rows.length - 1, to))];
    if (!row) return;
    mark(row, row.places[0], false);
    chosen(row);
  }

  for (const [i, { row }] of rows.entries()) row.addEventListener('click', () => choose(i));
  onKeys(list, {
    ArrowDown: () => choose(position + 1),
    ArrowUp: () => choose(position - 1),
    Home: () => choose(0),
    End: () => choose(rows.length),
  });
  return { element: el('section', 'pane', el('h3', '', title), list), list, mark };
}

/**
 * @param {Result} result
 * @param {Excerpt} excerpt
 * @param {Target} target Its instruction or its line is shown, or else the costliest.
 * @returns {{ parts: import('./dom.js').Child[], reveal: (focus: boolean) => void }} Reveal it once
 *   it is on the screen.
 */
export function listing(result, excerpt, target) {
  const { address } = target;
  const events = result.code?.events ?? [];
  const instructions = instructionRows(excerpt, remarksOn(result, excerpt, address));
  const source = sourceRows(result, excerpt, instructions);
  const heading = el('p', 'note');
  let column = 0;

  /** @param {ListedRow[]} rows */
  const costliest = (rows) =>
    [...rows].sort((one, other) => (other.costs[column] ?? 0) - (one.costs[column] ?? 0))[0];
  /** @param {string | undefined} place */
  const costliestAt = (place) =>
    costliest(instructions.filter(({ places }) => !!place && places.includes(place)));
  /** @param {string | undefined} place */
  const showLine = (place) =>
    lines.mark(
      source.find(({ places }) => places[0] === place),
      undefined,
      true,
    );
  const lines = codePane('Source', source, ({ places: [place] }) =>
    code.mark(costliestAt(place), place, true),
  );
  const code = codePane('Instructions', instructions, ({ places }) => showLine(places[0]));
  code.list.append(gapRow(excerpt.skipped_after) ?? '');

  /** @param {number} chosen */
  function showCosts(chosen) {
    column = chosen;
    const whole = excerpt.costs?.[column] ?? 0;
    for (const { row, costs } of [...instructions, ...source]) {
      const share = whole && (100 * (costs[column] ?? 0)) / whole;
      const cost = share ? [placed(el('i', ''), 0, share), el('b', '', percentText(share))] : [];
      row.firstElementChild?.replaceChildren(...cost);
    }
    const event = events[column];
    if (!event) return;
    const all = percentText(event.total && (100 * whole) / event.total);
    const kind = event.simulated ? 'simulated ' : '';
    const skid = event.skids ? ' Samples skid: look at what ran just before a costly row.' : '';
    const inlining = excerpt.instructions.some(({ inlined }) => inlined)
      ? " A line's share includes the code that is inlined there."
      : '';
    const own = `This code has ${all} of all ${kind}${event.name}, and the shares below are of that.`;
    heading.textContent = `${own}${inlining}${skid}`;
  }

  showCosts(0);
  const names = events.map(({ name }) => name);
  const wanted = excerpt.instructions.findIndex((row) => row.address === address);
  const line = `${excerpt.files.indexOf(target.file ?? '')}:${target.line}`;
  const atLine = address ? undefined : costliestAt(line);
  const inlined = instructions.filter(
    (_, i) => excerpt.instructions[i]?.inlined === target.function,
  );
  const own = excerpt.name === target.function ? undefined : costliest(inlined);
  const first = instructions[wanted] ?? atLine ?? own ?? costliest(instructions);
  const place = atLine ? line : first?.places[0];
  return {
    parts: [
      el('div', 'toolbar', heading, names.length > 1 && chooser('Cost', names, 0, showCosts)),
      ...excerpt.notes.map(note),
      el('div', 'panes', source.length > 0 && lines.element, code.element),
    ],
    reveal(focus) {
      code.mark(first, place, true);
      showLine(place);
      if (focus) (atLine && source.length ? lines : code).list.focus();
    },
  };
}
