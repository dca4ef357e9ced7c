// Tables, plain and sortable.
import { breakable, button, el } from './dom.js';
import { grouped } from './numbers.js';

const FEWEST_ROWS = 10;
const FIRST_ROWS = 100;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import('./dom.js').Child} cell
 * @property {(row: Row) => number | string | null | undefined} [key] It sorts by this.
 * @property {string} [style] Classes: `number`, `name`, `code` or `chart`.
 */

/**
 * A column for each field that some row knows.
 * @template {object} Row
 * @param {Field[] | undefined} fields
 * @param {Row[]} rows
 * @param {string[]} shown The keys that the table already shows in its own way.
 * @returns {(Column<Row> | false)[]}
 */
export function fieldColumns(fields, rows, ...shown) {
  return (fields ?? []).map(({ key: name, title, unit, decimals }) => {
    /** @type {(row: Row) => number | null | undefined} */
    const key = (row) => Reflect.get(/** @type {object} */ (row), name);
    /** @param {Row} row */
    const cell = (row) => {
      const value = key(row);
      if (value == null) return 'n/a';
      const digits = decimals ? value.toFixed(decimals) : grouped(value);
      return [digits, unit].join(unit?.startsWith('%') ? '' : ' ').trim();
    };
    const wanted = !shown.includes(name) && rows.some((row) => key(row) != null);
    return wanted && { title, style: 'number', cell, key };
  });
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row} row
 */
function tableRow(columns, row) {
  const cells = columns.map(({ title, cell, style }) =>
    el('td', { class: style ?? '', 'data-title': title }, cell(row)),
  );
  return el('tr', '', ...cells);
}

/**
 * What is missing comes last in either direction.
 * @template Row
 * @param {Row[]} rows
 * @param {NonNullable<Column<Row>['key']>} key
 * @param {number} direction
 */
function sortedBy(rows, key, direction) {
  return [...rows].sort((left, right) => {
    const [one, other] = [key(left), key(right)];
    if (one == null || other == null) return Number(one == null) - Number(other == null);
    if (typeof one === 'number' && typeof other === 'number') return direction * (one - other);
    return direction * String(one).localeCompare(String(other), 'en', { numeric: true });
  });
}

/**
 * @template Row
 * @param {(Column<Row> | false)[]} wanted
 * @param {Row[]} rows
 * @param {string} [sortedTitle] The column by which the rows already descend.
 * @param {number} [notable] How many rows matter. The rest show on request.
 */
export function dataTable(wanted, rows, sortedTitle, notable = FIRST_ROWS) {
  const columns = wanted.flatMap((column) => (column ? [column] : []));
  const body = el('tbody', '');
  let order = rows;
  let most = Math.min(Math.max(notable, FEWEST_ROWS), FIRST_ROWS);
  /** @type {(row: Row) => boolean} */
  let passes = () => true;

  const more = button('more', () => {
    const first = most;
    most = rows.length;
    fill();
    const next = body.rows[first];
    next?.setAttribute('tabindex', '-1');
    next?.focus();
  });
  const none = el('p', 'note', 'No row matches.');

  function fill() {
    const shown = order.filter(passes);
    body.replaceChildren(...shown.slice(0, most).map((row) => tableRow(columns, row)));
    more.hidden = shown.length <= most;
    more.textContent = `Show all ${grouped(shown.length)}`;
    none.hidden = shown.length > 0 || rows.length === 0;
  }

  const headings = columns.map(({ title, key, style }) => {
    const heading = el('th', { class: style ?? '', scope: 'col' });
    if (title === sortedTitle) heading.ariaSort = 'descending';
    if (!key) {
      heading.append(...breakable(title));
      return heading;
    }
    const sort = () => {
      const words = rows.some((row) => typeof key(row) === 'string');
      const up = heading.ariaSort ? heading.ariaSort === 'descending' : words;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = up ? 'ascending' : 'descending';
      order = sortedBy(rows, key, up ? 1 : -1);
      fill();
    };
    heading.append(button('sort', sort, ...breakable(title)));
    return heading;
  });
  fill();
  const table = el('table', 'data', el('thead', '', el('tr', '', ...headings)), body);
  return Object.assign(el('div', '', el('div', 'scroller', table), none, more), {
    /** @param {(row: Row) => boolean} test */
    filter(test) {
      passes = test;
      fill();
    },
  });
}

/**
 * A table that keeps its shape on a phone, and scrolls sideways there if it must.
 * @param {string[]} titles
 * @param {HTMLTableRowElement[]} rows
 */
export function gridTable(titles, rows) {
  const head = el('tr', '', ...titles.map((title) => el('th', { scope: 'col' }, title)));
  const table = el('table', 'grid', el('thead', '', head), el('tbody', '', ...rows));
  return el('div', 'scroller', table);
}

/**
 * @param {import('./dom.js').Child} name
 * @param {import('./dom.js').Child[]} cells
 */
export function gridRow(name, ...cells) {
  return el('tr', '', el('th', { scope: 'row' }, name), ...cells.map((c) => el('td', '', c)));
}
