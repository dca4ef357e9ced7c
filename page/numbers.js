// Numbers as text. What is missing is never shown as 0.

/** @typedef {number | null | undefined} Maybe */

const GROUPED = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const TWO_DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 2 });
const THREE_DIGITS = new Intl.NumberFormat('en-US', {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});

/** @param {Maybe} value */
export function grouped(value) {
  return value == null ? 'n/a' : GROUPED.format(value);
}

/** @param {Maybe} value */
export function percentText(value) {
  if (value == null) return 'n/a';
  return value > 0 && value < 0.05 ? '<0.1%' : `${value.toFixed(1)}%`;
}

/**
 * With two digits of even the smallest share.
 * @param {number} value
 */
export function finePercent(value) {
  return value > 0 && value < 0.095 ? `${TWO_DIGITS.format(value)}%` : percentText(value);
}

/** @param {number} seconds */
export function duration(seconds) {
  return Math.abs(seconds) < 0.9995 && seconds !== 0
    ? `${THREE_DIGITS.format(1000 * seconds)} ms`
    : `${THREE_DIGITS.format(seconds)} s`;
}

/**
 * "1.20 s", "3.66 G" or "79.6%".
 * @param {Maybe} value
 * @param {string} [unit] Only times and percentages show.
 */
export function amount(value, unit = '') {
  if (value == null) return 'n/a';
  if (unit.startsWith('%')) return percentText(value);
  if (unit === 's') return duration(value);
  if (unit === 'msec') return duration(value / 1e3);
  if (unit === 'ns') return duration(value / 1e9);
  if (Number.isInteger(value) && Math.abs(value) < 1000) return String(value);
  const prefixes = ['', ' k', ' M', ' G', ' T', ' P'];
  const step = Math.max(0, Math.min(5, Math.floor(Math.log10(Math.abs(value) / 0.9995) / 3)));
  return `${THREE_DIGITS.format(value / 1000 ** step)}${prefixes[step]}`;
}

/**
 * @param {Maybe} value
 * @param {string} [unit]
 */
export function amountWithUnit(value, unit = '') {
  const text = amount(value, unit);
  if (value == null || ['', 's', 'msec', 'ns'].includes(unit)) return text;
  return unit.startsWith('%') ? `${text}${unit.slice(1)}` : `${text} ${unit}`;
}

/**
 * The wider side of a confidence interval; null where there is none.
 * @param {Maybe} value
 * @param {Maybe} low
 * @param {Maybe} high
 */
export function marginOf(value, low, high) {
  return value == null || low == null || high == null ? null : Math.max(high - value, value - low);
}

/** @param {number} value */
export function signed(value) {
  return `${value < 0 ? '−' : '+'}${Math.abs(value).toFixed(1)}`;
}

/** @param {number} percent */
export function clamped(percent) {
  return Math.max(0, Math.min(100, percent));
}
