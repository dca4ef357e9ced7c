// Metrics, and the events that were counted or sampled.
import { card, el, note } from './dom.js';
import { labelOf } from './figures.js';
import { amount, amountWithUnit, grouped, marginOf, percentText } from './numbers.js';
import { dataTable } from './table.js';

/**
 * @param {number | null | undefined} value
 * @param {TotalDetails | undefined} details
 */
export function totalText(value, { unit, state } = {}) {
  if (value == null) return state ?? (value === null ? 'not counted' : 'n/a');
  return unit ? amountWithUnit(value, unit) : grouped(value);
}

/** @param {Result} result */
function metricsCard(result) {
  const rows = Object.entries(result.metrics).map(([name, value]) => ({
    label: labelOf(result, name),
    value,
    ...result.metric_details[name],
  }));
  /** @param {(typeof rows)[number]} row */
  const valueText = ({ value, low, high, unit, notes }) => {
    const margin = marginOf(value, low, high);
    const text = `${notes ? '~' : ''}${amountWithUnit(value, unit)}`;
    return margin === null ? text : `${text} ±${amount(margin, unit)}`;
  };
  const table = dataTable(
    [
      { title: 'Metric', style: 'name', cell: (row) => row.label, key: (row) => row.label },
      { title: 'Value', style: 'number', cell: valueText },
      rows.some((row) => row.group) && {
        title: 'Group',
        cell: (row) => row.group,
        key: (row) => row.group,
      },
      {
        title: 'Quality',
        cell: (row) => row.reason ?? [row.quality, ...(row.notes ?? [])].join(': '),
      },
    ],
    rows,
  );
  return rows.length > 0 && card('Metrics', table);
}

/** @param {Result} result */
function eventsCard({ totals, total_details, simulation }) {
  const rows = Object.entries(totals).map(([name, value]) => ({
    name,
    value,
    ...total_details[name],
  }));
  const table = dataTable(
    [
      { title: 'Event', style: 'name', cell: (t) => el('code', '', t.name), key: (t) => t.name },
      { title: 'Count', style: 'number', cell: (t) => totalText(t.value, t), key: (t) => t.value },
      !simulation &&
        rows.some((t) => t.quality) && { title: 'Quality', cell: (t) => t.quality ?? 'measured' },
      !simulation && {
        title: 'Counted for',
        style: 'number',
        cell: ({ running_percent: percent }) => percent !== undefined && percentText(percent),
      },
    ],
    rows,
  );
  const remark = simulation
    ? `These are the model's. It timed ${percentText(simulation.detailed_percent)} of the run.`
    : 'An event that was multiplexed was counted for a part of the time, and is scaled to all of it.';
  return rows.length > 0 && card('Events', note(remark), table);
}

/** @param {NonNullable<Result['samples']>} samples */
function samplesCard({ records, lost, throttled, events }) {
  const table = dataTable(
    [
      { title: 'Event', style: 'name', cell: (event) => el('code', '', event.name) },
      { title: 'Samples', style: 'number', cell: (event) => grouped(event.samples) },
      { title: 'Standing for', style: 'number', cell: (event) => grouped(event.period) },
      { title: 'Taken by', cell: (event) => `${event.mechanism}, ${event.precision}` },
    ],
    events,
  );
  const losses = `${grouped(lost)} lost; throttled ${grouped(throttled)} times`;
  return card('Samples', note(`${grouped(records)} in all; ${losses}.`), table);
}

/** @param {Result} result */
export function countsView(result) {
  const sampled = !result.simulation && result.samples;
  return [metricsCard(result), eventsCard(result), sampled && samplesCard(sampled)];
}
