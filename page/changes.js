// A comparison's figures, and how each changed.
import { el, placed } from './dom.js';
import { amount, amountWithUnit, clamped, signed } from './numbers.js';

/** @param {boolean | null} holds */
export function answerOf(holds) {
  if (holds === null) return 'unknown';
  return holds ? 'yes' : 'no';
}

/**
 * The unit of a figure that has none of its own.
 * @param {ComparedRow} row
 */
function impliedUnit({ kind, name }) {
  if (kind === 'event') return 'events';
  return { ipc: 'per cycle', cpus_utilized: 'CPUs' }[name] ?? '(ratio)';
}

/**
 * @param {ComparedRow} row
 * @param {number} position
 */
export function valueCell(row, position) {
  const cell = row.cells[position];
  if (cell?.value == null) return el('span', 'muted', 'n/a');
  const [value, unit] = row.is_miss_ratio
    ? [100 * cell.value, '%']
    : [cell.value, cell.unit ?? impliedUnit(row)];
  const figure = amount(value, unit);
  const rest = amountWithUnit(value, unit).slice(figure.length);
  const marks = `${cell.simulated ? '(s) ' : ''}${cell.approximate ? '~' : ''}`;
  return el('span', 'value', el('span', '', marks, figure), rest && el('small', 'muted', rest));
}

/**
 * The change and its confidence interval around a line at 0. Beyond `reach` either way it is cut off.
 * @param {[value: number | null, low: number | null, high: number | null]} figures
 * @param {number} reach
 */
function changePlot([value, low, high], reach) {
  /** @param {number} figure */
  const at = (figure) => clamped(50 + (50 * figure) / reach);
  const [from, to] = [at(Math.min(value ?? 0, 0)), at(Math.max(value ?? 0, 0))];
  const track = el('span', 'track centred', placed(el('span', 'fill'), from, to - from));
  if (low !== null && high !== null && low < reach) {
    track.append(placed(el('span', 'whisker'), at(low), at(high) - at(low)));
  }
  return track;
}

/**
 * @param {Change | undefined} change
 * @param {boolean} points In percentage points, as for a share; otherwise in percent.
 * @param {number} largest If not 0, the bar shows the difference itself, as a part of this one.
 */
export function changeCell(change, points, largest) {
  if (!change || change.difference === null) return null;
  if (change.reason) return el('small', 'obstacle', `Not direct: ${change.reason}`);
  const [value, low, high] = points
    ? [change.difference, change.low, change.high]
    : [change.percent, change.percent_low, change.percent_high];
  if (value === null) return change.difference > 0 ? 'new' : null;
  const significant = answerOf(change.significant);
  const unit = points ? ' points' : '%';
  const figure = `${signed(value)}${unit}`;
  const range = low !== null && high !== null && `${signed(low)} to ${signed(high)}${unit}`;
  const words = { yes: '', no: 'no significant change', unknown: 'noise unknown' };
  const arrow = significant === 'yes' && (value > 0 ? '▲ ' : '▼ ');
  return el(
    'span',
    `change-cell significant-${significant}`,
    el(
      'span',
      '',
      el('b', '', arrow, figure),
      el('small', 'muted', [range, words[significant]].filter(Boolean).join(', ')),
    ),
    largest
      ? changePlot([change.difference, change.low, change.high], largest)
      : changePlot([value, low, high], 100),
  );
}
