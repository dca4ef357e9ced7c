// A flame graph's tree: from call stacks, or where there are none, modules and their functions.
import { stackFunctions } from './stacks.js';

/**
 * @typedef {object} Frame
 * @property {string} id What the address calls it.
 * @property {string} name
 * @property {number} total In percent of the whole, as are `self` and `start`.
 * @property {number} self
 * @property {number} start
 * @property {number} depth
 * @property {Frame | null} parent
 * @property {Frame[]} children The widest first.
 * @property {{ name: string, module: string | null, inlined?: boolean, row?: FunctionRow }} [code]
 * @property {string} [cause] The category that most of its cost has.
 * @property {boolean} [leftOut] It stands for the frames that the page does not have.
 * @property {[from: number, to: number]} [members] It stands for these children of its parent.
 */

/** In percent. Less than these is the rounding of the costs of stacks, and of rows' shares. */
const STACK_ROUNDING = 1e-9;
const ROW_ROUNDING = 1e-3;

/**
 * @param {Frame[]} frames
 * @param {Frame | null} parent
 * @param {Pick<Frame, 'name' | 'total' | 'self' | 'code' | 'leftOut'>} facts
 */
function addFrame(frames, parent, { name, total, self, code, leftOut }) {
  const [id, depth] = [String(frames.length), parent ? parent.depth + 1 : 0];
  /** @type {Frame} */
  const frame = { id, name, total, self, start: 0, depth, parent, children: [], code, leftOut };
  parent?.children.push(frame);
  frames.push(frame);
  return frame;
}

/**
 * @param {Frame[]} frames
 * @param {Result} result
 * @param {FlameRow[]} rows
 */
function addStackFrames(frames, result, rows) {
  const functions = stackFunctions(result);
  const scale = 100 / (result.flame?.total ?? 1);
  for (const [parent, number, total, self] of rows) {
    const code = functions[number];
    const facts = { name: code?.name ?? '', total: scale * total, self: scale * self, code };
    addFrame(frames, frames[parent + 1] ?? null, facts);
  }
}

/**
 * @param {Frame[]} frames
 * @param {Frame} root
 * @param {FunctionRow[]} rows
 */
function addFlatFrames(frames, root, rows) {
  /** @type {Map<string | null, Frame>} */
  const modules = new Map();
  for (const row of rows.filter(({ percent }) => percent > 0)) {
    const { module, percent } = row;
    const name = row.name ?? '[unknown]';
    const parent =
      modules.get(module) ??
      addFrame(frames, root, { name: module ?? '[unknown]', total: 0, self: 0 });
    modules.set(module, parent);
    parent.total += percent;
    addFrame(frames, parent, { name, total: percent, self: percent, code: { name, module, row } });
  }
}

/** @param {Frame} frame */
export function isKernelFrame({ code, name, parent }) {
  return !!parent && !!(code ? code.module : name)?.startsWith('[kernel');
}

/**
 * An inlined function has no row, and takes the cause of the real function that calls it.
 * @param {Frame} frame
 * @param {(frame: Frame) => Frame | null | undefined} callerOf
 */
function ownCause(frame, callerOf) {
  /** @type {Frame | null | undefined} */
  let real = frame;
  while (real?.code?.inlined && !real.code.row) real = callerOf(real);
  return real && isKernelFrame(real) ? 'kernel' : real?.code?.row?.verdict?.[0];
}

/** @param {Frame[]} frames Each after its caller. */
function findCauses(frames) {
  /** @type {Map<Frame | null, Map<string, number>>} */
  const shares = new Map();
  /**
   * @param {Frame | null} frame
   * @param {string} cause
   * @param {number} share
   */
  function add(frame, cause, share) {
    const sums = shares.get(frame) ?? new Map();
    shares.set(frame, sums.set(cause, (sums.get(cause) ?? 0) + share));
  }
  for (const frame of frames.slice(1).reverse()) {
    const own = frame.self > 0 && ownCause(frame, ({ parent }) => parent);
    if (own) add(frame, own, frame.self);
    for (const [cause, share] of shares.get(frame) ?? []) {
      if (share > frame.total / 2) frame.cause = cause;
      add(frame.parent, cause, share);
    }
  }
}

/**
 * Bottom-up, all of a frame's cost is in the function at the top of its column.
 * @param {Frame[]} frames
 */
function inheritCauses(frames) {
  /** @param {Frame} frame */
  const mainCaller = ({ children, total }) => children.find((child) => child.total > total / 2);
  for (const frame of frames.slice(1)) {
    frame.cause = frame.depth === 1 ? ownCause(frame, mainCaller) : frame.parent?.cause;
  }
}

/**
 * All frames, each after its parent and at the position that its id gives.
 * @param {Result} result
 * @param {boolean} bottomUp
 */
export function flameTree(result, bottomUp) {
  const { flame } = result;
  /** @type {Frame[]} */
  const frames = [];
  const root = addFrame(frames, null, { name: 'all', total: 100, self: 0 });
  if (flame) addStackFrames(frames, result, bottomUp ? flame.bottom_up : flame.top_down);
  else addFlatFrames(frames, root, result.functions ?? []);
  for (const frame of [...frames]) {
    const rest = frame.children.reduce((left, c) => left - c.total, frame.total - frame.self);
    if (rest > (flame ? STACK_ROUNDING : ROW_ROUNDING)) {
      addFrame(frames, frame, { name: 'left out', total: rest, self: rest, leftOut: true });
    }
    let start = frame.start;
    for (const child of frame.children.sort((one, other) => other.total - one.total)) {
      child.start = start;
      start += child.total;
    }
  }
  if (bottomUp) inheritCauses(frames);
  else findCauses(frames);
  return { root, frames };
}

/**
 * One frame that stands for several thin ones.
 * @param {Frame} parent
 * @param {number} from
 * @param {number} to
 * @returns {Frame | undefined}
 */
export function frameGroup(parent, from, to) {
  const members = parent.children.slice(from, to);
  if (!members[0]) return undefined;
  return {
    id: `${parent.id}.${from}.${to}`,
    name: `${members.length.toLocaleString('en-US')} thin frame${members.length > 1 ? 's' : ''}`,
    total: members.reduce((sum, { total }) => sum + total, 0),
    self: 0,
    start: members[0].start,
    depth: parent.depth + 1,
    parent,
    children: [],
    members: [from, to],
  };
}

/**
 * @param {Frame[]} frames
 * @param {string | null} id
 */
export function frameWithId(frames, id) {
  const [position = 0, from, to] = (id ?? '0').split('.').map(Number);
  const frame = frames[position];
  return frame && from !== undefined && to ? frameGroup(frame, Math.max(from, 0), to) : frame;
}
