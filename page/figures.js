// The parts that every view shows of a top-down tree.
import { el, placed } from './dom.js';
import { clamped, marginOf, percentText } from './numbers.js';

/** A category has a colour, and so that nothing rests on that, a pattern and two letters too. */
const LETTERS = new Map([
  ['retiring', 'Re'],
  ['frontend_bound', 'Fe'],
  ['bad_speculation', 'Bs'],
  ['backend_bound', 'Be'],
  ['smt_contention', 'Sm'],
  ['kernel', 'Ke'],
]);

/** The terminal has these only in its headline, so they come without labels. */
const TIME_LABELS = new Map([
  ['elapsed_seconds', 'Elapsed time'],
  ['user_seconds', 'Time in user mode'],
  ['system_seconds', 'Time in the kernel'],
  ['on_cpu_seconds', 'Time on the CPU'],
  ['off_cpu_seconds', 'Time off the CPU'],
  ['cpus_utilized', 'CPUs busy'],
]);

/** @param {string | undefined} category */
export function paint(category) {
  return `paint ${category && LETTERS.has(category) ? category : 'neutral'}`;
}

/** @param {string | undefined} category */
export function lettersOf(category) {
  return LETTERS.get(category ?? '') ?? '';
}

/** @param {string | undefined} category */
export function swatch(category) {
  const attributes = { class: `swatch ${paint(category)}`, 'aria-hidden': 'true' };
  return el('span', attributes, lettersOf(category) || '–');
}

/**
 * @param {Result} result
 * @param {string} name
 */
export function labelOf(result, name) {
  return TIME_LABELS.get(name) ?? result.labels[name] ?? name;
}

/**
 * The event that shares of samples are of.
 * @param {Result} result
 */
export function leadingEvent(result) {
  return result.samples?.events.find(({ samples }) => samples > 0);
}

/**
 * @param {Partial<Finding>} finding
 * @param {string} [parent] Left out for level 1.
 */
export function childrenOf(finding, parent) {
  return Object.entries(finding.nodes ?? {}).filter(([, node]) => node.parent === parent);
}

/** @param {Partial<Finding>} finding */
export function hasTree(finding) {
  return childrenOf(finding).some(([, node]) => node.percent !== null);
}

/**
 * The names from level 1 down to a node.
 * @param {Finding} finding
 * @param {string} name
 */
export function pathTo(finding, name) {
  const path = [name];
  for (let up = finding.nodes[name]?.parent; up && !path.includes(up); ) {
    path.unshift(up);
    up = finding.nodes[up]?.parent;
  }
  return path;
}

/** @param {TreeNode} node */
export function shareText(node) {
  return `${node.notes && node.percent !== null ? '~' : ''}${percentText(node.percent)}`;
}

/** @param {TreeNode} node */
export function marginText(node) {
  const margin = marginOf(node.percent, node.low, node.high);
  // A model's own error is far larger than that.
  if (margin === null || (node.quality === 'simulated' && margin < 0.5)) return '';
  return `±${margin.toFixed(1)}`;
}

/**
 * @param {Result} result
 * @param {Partial<Finding>} finding
 */
export function verdictText(result, finding) {
  const last = finding.verdict?.at(-1);
  const close = finding.close?.length ? ' (close)' : '';
  const tie = finding.tied?.length ? ' (tie)' : close;
  return last ? `${labelOf(result, last)}${finding.doubtful ? ' (doubtful)' : tie}` : '';
}

/**
 * @param {Result} result
 * @param {Partial<Finding>} finding
 */
export function verdictCell(result, finding) {
  if (!finding.verdict) return el('small', 'muted', finding.no_verdict_reason ?? 'no verdict');
  const rough = childrenOf(finding).some(([, node]) => node.notes);
  return el(
    'span',
    'keyed',
    swatch(finding.verdict[0]),
    rough && '~',
    verdictText(result, finding),
  );
}

/**
 * Level 1 as one bar. What is unavailable stays an empty stretch.
 * @param {Result} result
 * @param {Partial<Finding>} finding
 */
export function topDownBar(result, finding) {
  if (!hasTree(finding)) return null;
  const level = childrenOf(finding);
  const words = level
    .map(([name, node]) => `${labelOf(result, name)} ${shareText(node)} ${marginText(node)}`.trim())
    .join(', ');
  const bar = el('span', { class: 'stack', role: 'img', 'aria-label': words, title: words });
  for (const [name, { percent }] of level) {
    if (!percent) continue;
    const text = `${lettersOf(name)}${percent >= 20 ? ` ${percent.toFixed(0)}` : ''}`;
    const part = el('span', paint(name), percent >= 10 && text);
    part.style.width = `${clamped(percent)}%`;
    bar.append(part);
  }
  return bar;
}

/**
 * @param {Result} result
 * @param {Partial<Finding>[]} findings
 * @param {string} [neutral] What having no category means.
 * @param {boolean} [withKernel]
 */
export function legend(result, findings, neutral, withKernel) {
  const names = new Set(findings.filter(hasTree).flatMap((f) => childrenOf(f).map(([n]) => n)));
  return el(
    'p',
    'legend',
    ...[...names].map((name) => el('span', 'keyed', swatch(name), labelOf(result, name))),
    withKernel && el('span', 'keyed', swatch('kernel'), 'Kernel'),
    neutral && el('span', 'keyed', swatch(undefined), neutral),
  );
}

/**
 * A share as a figure beside a small bar.
 * @param {number | null | undefined} percent
 * @param {number | null} [low]
 * @param {number | null} [high]
 */
export function meter(percent, low, high) {
  const margin = marginOf(percent, low, high);
  return el(
    'span',
    'meter',
    el('b', '', percentText(percent)),
    el('span', 'track', placed(el('span', 'fill'), 0, clamped(percent ?? 0))),
    margin !== null && el('small', 'muted', `±${margin.toFixed(1)}`),
  );
}

/**
 * Why the figures that are marked with a tilde are approximate.
 * @param {Partial<Finding>[]} findings
 */
export function caveatsOf(findings) {
  const notes = findings.flatMap((f) => Object.values(f.nodes ?? {}).flatMap((n) => n.notes ?? []));
  return [...new Set(notes)].map((text) => `~ Approximate: ${text}`);
}
