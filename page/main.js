// Puts the page together, and shows the view that the address names, such as #0/functions.
import { followAddress, readAddress } from './address.js';
import { compareView } from './compare.js';
import { countsView } from './counts.js';
import { branchesView, loadsView } from './culprits.js';
import { showDetails } from './details.js';
import { chooser, el, present } from './dom.js';
import { flameView } from './flame.js';
import { functionsView } from './functions.js';
import { headingParts, titleOfResult } from './heading.js';
import { scopesView } from './scopes.js';
import { summaryView } from './summary.js';
import { themeSwitch } from './theme.js';
import { timelineView } from './timeline.js';

/**
 * @typedef {object} View
 * @property {string} name
 * @property {string} title
 * @property {(onAddress: (follow: () => void) => void) => import('./dom.js').Child[]} make A view
 *   that reads the address's options gives a function, which is called whenever they may differ.
 */

/**
 * @param {PageData} data
 * @param {Result[]} results
 * @param {Result} result
 * @returns {View[]}
 */
function viewsOf(data, results, result) {
  const { timeline, functions, totals, samples } = result;
  /** @type {[string, string, unknown, View['make']][]} */
  const all = [
    ['compare', 'Comparison', data.comparison, () => compareView(data, results)],
    ['summary', 'Summary', true, () => summaryView(result)],
    ['timeline', 'Timeline', timeline, () => (timeline ? timelineView(result, timeline) : [])],
    ['scopes', 'Threads and cores', result.scopes, () => scopesView(result)],
    ['functions', 'Functions', functions?.length, () => functionsView(result)],
    ['flame', 'Flame graph', functions?.length, (onAddress) => flameView(result, onAddress)],
    ['branches', 'Branches', result.branches, () => branchesView(result)],
    ['loads', 'Loads', result.loads, () => loadsView(result)],
    ['counts', 'Counts', Object.keys(totals).length || samples, () => countsView(result)],
  ];
  return all.filter(([, , has]) => has).map(([name, title, , make]) => ({ name, title, make }));
}

/**
 * Of the first input's core types, the one that ran most.
 * @param {Result[]} results
 */
function leadingResult(results) {
  const shares = results.map(({ input, metrics }) =>
    input === results[0]?.input ? (metrics.core_type_percent ?? 0) : -1,
  );
  return shares.indexOf(Math.max(...shares));
}

/** @param {View} view */
function madeView({ make }) {
  let follow = () => {};
  const parts = make((given) => {
    follow = given;
  });
  return { parts: present(parts), follow };
}

/** @param {PageData} data */
function startPage(data) {
  const { comparison, page } = data;
  const results = /** @type {Result[]} */ (
    data.results.map((saved, i) => ({ ...saved, ...page.results[i] }))
  );
  const heading = el('div', 'heading');
  const tabs = el('nav', { 'aria-label': 'Views' });
  const content = el('main', '');
  const titles = results.map((result, i) =>
    [comparison?.columns[i]?.letter, titleOfResult(result)].filter(Boolean).join(': '),
  );
  let viewName = '';
  const picker = chooser('Result', titles, 0, (chosen) => {
    location.hash = `${chosen}/${viewName === 'compare' ? 'summary' : viewName}`;
  });
  const select = picker.querySelector('select');
  picker.hidden = results.length < 2;

  /** Views are kept, so that each still has its filter and its sort when the user returns. */
  const made = new Map();
  let shown = madeView({ name: '', title: '', make: () => [] });

  /**
   * @param {number} position
   * @param {Result} result
   * @param {View[]} views
   * @param {View} view
   */
  function showView(position, result, views, view) {
    const key = `${position}/${view.name}`;
    if (!made.has(key)) made.set(key, madeView(view));
    if (shown === made.get(key)) return;
    shown = made.get(key);
    viewName = view.name;
    const compared = viewName === 'compare';
    document.title = `${compared ? 'Comparison' : titles[position]} · whystall`;
    if (select) select.selectedIndex = position;
    const inputs = [el('h1', '', `A comparison of ${results.length} results`)];
    heading.replaceChildren(...present(compared ? inputs : headingParts(result)));

    // The link that was followed is about to go, and its focus must not go with it.
    const focused = document.activeElement instanceof HTMLAnchorElement;
    const links = views.map((other) => {
      const current = other === view ? 'page' : '';
      return el('a', { href: `#${position}/${other.name}`, 'aria-current': current }, other.title);
    });
    tabs.replaceChildren(...links);
    content.replaceChildren(...shown.parts);
    if (focused) links[views.indexOf(view)]?.focus();
  }

  function show() {
    const { result: number, view: name } = readAddress();
    const position = number && results[Number(number)] ? Number(number) : leadingResult(results);
    const result = results[position];
    if (!result) return;
    const views = viewsOf(data, results, result);
    const view = views.find((other) => other.name === name) ?? views[name && comparison ? 1 : 0];
    if (view) showView(position, result, views, view);
    shown.follow();
    showDetails(result);
  }

  const bar = el('div', 'toolbar', el('b', 'brand', 'whystall'), picker, themeSwitch());
  const footer = el('footer', 'note', `Made by whystall ${page.version}.`);
  document.body.append(el('header', '', bar, heading, tabs), content, footer);
  followAddress(show);
}

startPage(JSON.parse(document.getElementById('data')?.textContent ?? ''));
