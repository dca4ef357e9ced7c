// Draws a flame graph at one zoom. Frames that are too thin to click are drawn in groups, and a
// group zooms as a frame does, so that every frame can be reached.
import { el, placed } from './dom.js';
import { lettersOf, paint } from './figures.js';
import { frameGroup, isKernelFrame } from './frames.js';
import { shownName } from './links.js';
import { finePercent } from './numbers.js';

/** @typedef {import('./frames.js').Frame} Frame */

/** In pixels, as are the next three. */
const FRAME_HEIGHT = 22;
const THINNEST_FRAME = 4;
const THINNEST_LABEL = 24;
const THINNEST_GROUP = 6;
/** A group is at most about this part of the graph, so that a zoom into it gains that much. */
const WIDEST_GROUP = 1 / 8;
/** Hues that are apart from each other, and from the kernel's orange. */
const MODULE_HUES = [210, 130, 265, 175, 85, 235];

/**
 * @param {Frame} parent
 * @param {[from: number, to: number]} range Of its children.
 * @param {number} thinnest In percent of the whole, as is `widest`.
 * @param {number} widest
 */
function groupedChildren(parent, [from, to], thinnest, widest) {
  /** @type {(Frame | undefined)[]} */
  const shown = [];
  let [first, sum] = [from, 0];
  for (const [i, child] of parent.children.slice(from, to).entries()) {
    const end = from + i + 1;
    sum += child.total;
    if (child.total >= thinnest) shown.push(child);
    else if (sum >= widest || end >= Math.min(to, parent.children.length)) {
      shown.push(frameGroup(parent, first, end));
    } else continue;
    [first, sum] = [end, 0];
  }
  return shown.flatMap((frame) => frame ?? []);
}

/**
 * The zoomed frame's ancestors, itself and what lies under it, a level at a time.
 * @param {Frame} zoomed
 * @param {number} pixel Its share of the whole.
 */
function framesToDraw(zoomed, pixel) {
  const limits = /** @type {const} */ ([THINNEST_FRAME * pixel, WIDEST_GROUP * zoomed.total]);
  const { parent, members } = zoomed;
  const drawn = parent && members ? groupedChildren(parent, members, ...limits) : [zoomed];
  for (const frame of drawn) {
    drawn.push(...groupedChildren(frame, [0, frame.children.length], ...limits));
  }
  const above = [];
  for (let frame = parent; frame; frame = frame.parent) above.push(frame);
  return [...above.reverse(), ...drawn];
}

/**
 * @param {HTMLElement} box
 * @param {Frame} frame
 * @param {Map<string | null, number> | null} hues By module; null where the colours are causes.
 * @returns {string | undefined} The category that it got.
 */
function paintFrame(box, frame, hues) {
  if (frame.members || frame.leftOut) {
    box.className = `frame ${frame.members ? 'thin' : 'left-out'}`;
    return undefined;
  }
  const kernel = isKernelFrame(frame) ? 'kernel' : undefined;
  const category = hues ? kernel : frame.cause;
  const module = frame.code ? frame.code.module : frame.parent && frame.name;
  box.className = `frame ${paint(category)}`;
  if (hues && !kernel && module && module !== '[unknown]') {
    if (!hues.has(module)) hues.set(module, MODULE_HUES[hues.size % MODULE_HUES.length] ?? 0);
    box.className = 'frame tinted';
    box.style.setProperty('--hue', String(hues.get(module)));
  }
  return category;
}

/**
 * A group is widened until it can be clicked, as far as its parent has room.
 * @param {Frame} frame
 * @param {Frame} zoomed
 * @param {number} pixel
 */
function frameSpan({ start, total, members, parent }, zoomed, pixel) {
  if (!members || !parent) return { start, total };
  const room = parent.depth < zoomed.depth ? zoomed : parent;
  const width = Math.max(total, Math.min(THINNEST_GROUP * pixel, room.total / 2));
  return { start: Math.min(start, room.start + room.total - width), total: width };
}

/**
 * @param {Result} result
 * @param {HTMLElement} graph
 * @param {Frame} zoomed
 * @param {Map<string | null, number> | null} hues
 */
export function drawFrames(result, graph, zoomed, hues) {
  const pixel = zoomed.total / Math.max(graph.clientWidth, 100);
  const scale = 100 / zoomed.total;
  const frames = framesToDraw(zoomed, pixel);
  const boxes = frames.map((frame) => {
    const label = `${frame.name}, ${finePercent(frame.total)}`;
    const level = String(frame.depth + 1);
    const box = el('div', { role: 'treeitem', tabindex: '-1', 'aria-level': level, title: label });
    const category = paintFrame(box, frame, hues);
    if (frame.total > THINNEST_LABEL * pixel) {
      if (category) box.append(el('b', '', lettersOf(category)));
      box.append(shownName(result, frame.name));
    }
    const { start, total } = frame.depth < zoomed.depth ? zoomed : frameSpan(frame, zoomed, pixel);
    box.style.top = `${frame.depth * FRAME_HEIGHT}px`;
    placed(box, scale * (start - zoomed.start), scale * total);
    return /** @type {const} */ ([frame, box]);
  });
  graph.replaceChildren();
  for (const [, box] of boxes) graph.append(box);
  graph.style.height = `${((frames.at(-1)?.depth ?? 0) + 1) * FRAME_HEIGHT}px`;
  return new Map(boxes);
}
