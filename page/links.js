// The links that open a function's details, at an instruction or a line if they name one.
import { openDetails } from './address.js';
import { breakable, button, el } from './dom.js';

/** @param {string | undefined} path */
export function baseName(path) {
  return path?.slice(path.lastIndexOf('/') + 1);
}

/**
 * A function's name without its template arguments.
 * @param {Result} result
 * @param {string} name
 */
export function shownName(result, name) {
  const lists = [result.shown_names, result.flame?.shown_names];
  return lists.find((list) => list && Object.hasOwn(list, name))?.[name] ?? name;
}

/**
 * @param {Target} target
 * @param {string} text
 */
export function detailsLink(target, text) {
  const attributes = { class: 'link', title: target.function ?? '', 'aria-haspopup': 'dialog' };
  return button(attributes, () => openDetails(target), ...breakable(text));
}

/**
 * @param {Result} result
 * @param {Target} target
 * @param {string | null | undefined} place
 */
export function placedLink(result, target, place) {
  const name = target.function ?? target.address ?? target.module ?? '[unknown]';
  const link = detailsLink(target, shownName(result, name));
  return el('span', 'site', link, place !== name && el('small', 'muted', place));
}

/**
 * @param {Result} result
 * @param {FunctionRow} row
 */
export function functionLink(result, row) {
  const { name, module, inlined } = row;
  const target = { function: name, module, row: result.functions?.indexOf(row) };
  return placedLink(result, target, inlined ? `inlined in ${module}` : module);
}

/**
 * @param {Result} result
 * @param {Site} site
 */
export function siteLink(result, site) {
  const { module, file, line } = site;
  return placedLink(result, site, file && line ? `${baseName(file)}:${line}` : module);
}
