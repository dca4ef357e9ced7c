// The flame graph's view: its controls, its selected frame and its keys.
import { goTo, openDetails, readAddress } from './address.js';
import { NO_STACKS } from './calls.js';
import { button, card, el, note, onKeys, present, prunedNote, searchBox } from './dom.js';
import { hasTree, leadingEvent, legend, topDownBar, verdictCell } from './figures.js';
import { drawFrames } from './frame-boxes.js';
import { leftOutMatches, searchFrames, searchStatus } from './frame-search.js';
import { flameTree, frameWithId, isKernelFrame } from './frames.js';
import { shownName } from './links.js';
import { finePercent } from './numbers.js';

/** @typedef {import('./frames.js').Frame} Frame */

/** @param {boolean} bottomUp */
function turnGraph(bottomUp) {
  goTo({ graph: bottomUp ? 'bottom-up' : null, zoom: null });
}

/**
 * @param {Result} result
 * @param {Frame} frame
 * @param {boolean} bottomUp
 */
function frameFacts(result, { name, total, self, code, parent, members, leftOut }, bottomUp) {
  const event = `${result.simulation ? 'simulated ' : ''}${leadingEvent(result)?.name}`;
  const order = bottomUp
    ? ' Each function that spends them stands above its callers.'
    : result.flame && ' Each caller stands above what it calls.';
  if (!parent) return [`Widths are shares of all ${event}.${order || ''}`];
  if (members) return [`${name}, with ${finePercent(total)} in all.`];
  if (leftOut) {
    const turn = result.flame && !bottomUp && button('', () => turnGraph(true), 'Show bottom-up');
    return present([`${finePercent(total)} is in frames that this page leaves out.`, turn]);
  }
  const row = code?.row;
  const target = code && { function: code.name, module: code.module };
  const position = row && result.functions?.indexOf(row);
  const spender = parent.parent ? 'through these callers' : 'in itself';
  const shares = bottomUp ? spender : `in all, ${finePercent(self)} in itself`;
  return present([
    el('b', 'frame-name', shownName(result, name)),
    code?.module && !name.startsWith(code.module) && el('span', 'muted', code.module),
    el('span', '', `${finePercent(total)} ${shares}`),
    row && hasTree(row) && verdictCell(result, row),
    row && topDownBar(result, row),
    target && button('', () => openDetails({ ...target, row: position }), 'Details and code'),
  ]);
}

/**
 * The graph, in which one frame is selected.
 * @param {(frame: Frame) => void} selected
 * @param {(frame: Frame | null) => void} zoom
 */
function frameTreeWidget(selected, zoom) {
  const graph = el('div', { class: 'flame', role: 'tree', 'aria-label': 'Flame graph' });
  /** @type {Map<Frame, HTMLElement>} */
  let boxes = new Map();
  /** @type {Frame | undefined} */
  let current;

  /** @param {Frame | null | undefined} frame */
  function select(frame) {
    const box = frame && boxes.get(frame);
    if (!frame || !box) return null;
    const old = current && boxes.get(current);
    if (old) [old.tabIndex, old.ariaSelected] = [-1, null];
    [current, box.tabIndex, box.ariaSelected] = [frame, 0, 'true'];
    selected(frame);
    return box;
  }

  /** @param {number} step */
  function sideways(step) {
    const level = [...boxes.keys()].filter(({ depth }) => depth === current?.depth);
    if (current) select(level[level.indexOf(current) + step])?.focus();
  }

  onKeys(graph, {
    ArrowUp: () => select(current?.parent)?.focus(),
    ArrowDown: () => select([...boxes.keys()].find(({ parent }) => parent === current))?.focus(),
    ArrowLeft: () => sideways(-1),
    ArrowRight: () => sideways(1),
    Enter: () => zoom(current ?? null),
    Escape: () => zoom(null),
  });
  return {
    graph,
    /**
     * @param {Map<Frame, HTMLElement>} drawn
     * @param {Frame} zoomed
     */
    show(drawn, zoomed) {
      boxes = drawn;
      for (const [frame, box] of boxes) box.addEventListener('click', () => zoom(frame));
      return select([...boxes.keys()].find(({ depth }) => depth === zoomed.depth));
    },
    /** @param {((frame: Frame) => boolean) | null} marks */
    mark(marks) {
      graph.classList.toggle('searching', !!marks);
      for (const [frame, box] of boxes) box.classList.toggle('match', !!marks?.(frame));
    },
  };
}

/**
 * @param {Result} result
 * @param {boolean} hasKernel
 */
function colourParts(result, hasKernel) {
  const rows = result.functions ?? [];
  const trees = rows.some(hasTree);
  const colours = trees
    ? "A colour is the cause of most of a frame's cost."
    : 'No function has a top-down tree, so the colours only tell modules apart.';
  return [
    legend(result, rows, trees ? 'No one cause' : undefined, hasKernel),
    note(`${colours} A dotted box holds frames that are too thin to draw, and zooms into them.`),
  ];
}

/**
 * @param {Result} result
 * @param {(follow: () => void) => void} onAddress
 */
export function flameView(result, onAddress) {
  /** @type {Map<boolean, ReturnType<typeof flameTree>>} */
  const trees = new Map();
  /** @param {boolean} direction */
  function treeFor(direction) {
    const made = trees.get(direction) ?? flameTree(result, direction);
    trees.set(direction, made);
    return made;
  }
  const hues = result.functions?.some(hasTree) ? null : new Map();
  const facts = el('div', { class: 'readout', 'aria-live': 'polite' });
  const status = el('span', { class: 'muted', role: 'status' });
  const elsewhere = el('p', 'legend elsewhere');
  const pruned = el('div', '');
  let bottomUp = false;
  let zoomed = treeFor(false).root;
  let drawn = '';
  let sought = '';
  let search = searchFrames([], '');

  /** @param {Frame | null | undefined} frame */
  const zoom = (frame) => goTo({ zoom: frame?.parent && frame.id });
  const widget = frameTreeWidget(
    (frame) => facts.replaceChildren(...frameFacts(result, frame, bottomUp)),
    zoom,
  );
  /** @param {number} by */
  function stepMatch(by) {
    const { matches } = search;
    const position = matches.indexOf(zoomed);
    if (matches.length)
      zoom(matches.at(position < 0 && by < 0 ? -1 : (position + by) % matches.length));
  }
  const previous = button('', () => stepMatch(-1), 'Previous');
  const next = button('', () => stepMatch(1), 'Next');
  const reset = button('', () => zoom(null), 'Reset zoom');
  const directions = ['Top-down', 'Bottom-up'].map((title, i) =>
    button('', () => turnGraph(i === 1), title),
  );

  const pruning = () =>
    result.pruned[result.flame ? (bottomUp ? 'bottom_up' : 'flame') : 'functions'];

  function find() {
    search = searchFrames(treeFor(bottomUp).frames, sought);
    widget.mark(sought ? search.marks : null);
    status.textContent = sought && searchStatus(search, zoomed, !!pruning());
    previous.ariaDisabled = next.ariaDisabled = String(search.matches.length === 0);
    const others = sought && pruning() ? leftOutMatches(result, search.matches, sought) : [];
    elsewhere.replaceChildren(...others);
  }

  onAddress(() => {
    const { options } = readAddress();
    bottomUp = !!result.flame && options.get('graph') === 'bottom-up';
    const { root, frames } = treeFor(bottomUp);
    const wanted = frameWithId(frames, options.get('zoom')) ?? root;
    if (drawn === `${bottomUp} ${wanted.id}`) return;
    [drawn, zoomed] = [`${bottomUp} ${wanted.id}`, wanted];
    const focused = [widget.graph, facts].some((part) => part.contains(document.activeElement));
    const box = widget.show(drawFrames(result, widget.graph, zoomed, hues), zoomed);
    if (zoomed.members) facts.replaceChildren(...frameFacts(result, zoomed, bottomUp));
    if (focused) box?.focus();
    else box?.scrollIntoView({ block: 'nearest' });
    reset.ariaDisabled = String(zoomed === root);
    for (const [i, choice] of directions.entries()) choice.ariaPressed = String(i === +bottomUp);
    pruned.replaceChildren(...present([prunedNote(pruning())]));
    find();
  });

  const finder = searchBox('Find', (text) => {
    sought = text;
    find();
  });
  finder.addEventListener('keydown', ({ key, shiftKey }) => {
    if (key === 'Enter') stepMatch(shiftKey ? -1 : 1);
  });
  const turn = el('div', { class: 'choices', role: 'group', 'aria-label': 'Direction' });
  turn.append(...directions);
  return [
    card(
      result.flame ? 'Flame graph' : 'Flame graph, flat',
      note(!result.flame && `This shows only modules and their functions. ${NO_STACKS}`),
      el(
        'div',
        'pinned',
        el('div', 'controls', result.flame && turn, reset, finder, previous, next, status),
        elsewhere,
        facts,
      ),
      widget.graph,
      ...colourParts(result, treeFor(false).frames.some(isKernelFrame)),
      note('A click or Enter zooms in, the arrow keys move, and Escape resets the zoom.'),
      pruned,
    ),
  ];
}
