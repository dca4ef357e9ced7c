// Builds elements. A string only ever becomes a text node, so no name can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
export function present(children) {
  return children.flatMap((child) => (child ? [child] : []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes A string is the class.
 * @param {Child[]} children
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === 'string' ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/**
 * @param {string | Record<string, string>} attributes
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const element = el('button', attributes, ...children);
  element.type = 'button';
  element.addEventListener('click', action);
  return element;
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {number} chosen
 * @param {(position: number) => void} choose
 */
export function chooser(label, options, chosen, choose) {
  const select = el('select', '', ...options.map((option) => el('option', '', option)));
  select.selectedIndex = chosen;
  select.addEventListener('change', () => choose(select.selectedIndex));
  return el('label', 'control', label, select);
}

/**
 * @param {string} label
 * @param {(lowerCase: string) => void} search
 */
export function searchBox(label, search) {
  const input = el('input', { type: 'search' });
  input.addEventListener('input', () => search(input.value.toLowerCase()));
  return el('label', 'control', label, input);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return el('section', 'card', el('h2', '', title), ...children);
}

/**
 * Our own sentences put options and commands between backticks.
 * @param {string} text
 */
export function prose(text) {
  const pieces = text.split('`');
  if (pieces.length % 2 === 0) return [text];
  return pieces.map((piece, i) => (i % 2 ? el('code', '', piece) : piece));
}

/**
 * Lets a path or a name wrap between its parts, and so not within a word.
 * @param {string} text
 */
export function breakable(text) {
  const pieces = text.split(/(?<=[/_,]|:(?=[a-z])|::|\.(?=\D{4}))(?=[^/_\s])/);
  return pieces.flatMap((piece, i) => (i ? [el('wbr', ''), piece] : [piece]));
}

/** @param {string | false | null | undefined} text */
export function note(text) {
  return text ? el('p', 'note', ...prose(text)) : null;
}

/** @param {string | undefined} text What the page leaves out. */
export function prunedNote(text) {
  return text ? el('p', 'note pruned', el('b', '', 'Pruned: '), ...prose(text)) : null;
}

/** @param {string[]} sentences */
export function bullets(sentences) {
  return el('ul', 'bullets', ...sentences.map((text) => el('li', '', ...prose(text))));
}

/**
 * Places an element along its parent.
 * @template {HTMLElement} Placed
 * @param {Placed} element
 * @param {number} left In percent, as is the width.
 * @param {number} width
 */
export function placed(element, left, width) {
  element.style.left = `${left}%`;
  element.style.width = `${width}%`;
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions By the name of the key.
 */
export function onKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
}
