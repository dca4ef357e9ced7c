// The address names all that Back undoes: the view, the zoom and the open function. An example is
// #0/flame?zoom=12&function=main.

/** These name the code whose details are open. */
const DETAIL_KEYS = ['function', 'module', 'row', 'address', 'instruction', 'file', 'line'];

let showAddress = () => {};

export function readAddress() {
  const [path = '', query] = location.hash.slice(1).split('?');
  const [result, view] = path.split('/');
  return { path, result, view, options: new URLSearchParams(query) };
}

/** @param {() => void} show It is called now, and whenever the address changes. */
export function followAddress(show) {
  showAddress = show;
  addEventListener('popstate', show);
  show();
}

/** @param {Record<string, unknown>} changes An option without a value is removed. */
function changedAddress(changes) {
  const { path, options } = readAddress();
  for (const [key, value] of Object.entries(changes)) {
    if (value == null || value === '') options.delete(key);
    else options.set(key, String(value));
  }
  return `#${path}${options.size ? `?${options}` : ''}`;
}

/**
 * Takes a step that Back undoes.
 * @param {Record<string, unknown>} changes
 * @param {number} [details] How many steps ago no details were open; 0 if that is not known.
 */
export function goTo(changes, details = 0) {
  const address = changedAddress(changes);
  if (address !== changedAddress({})) history.pushState({ details }, '', address);
  showAddress();
}

/** @param {Partial<Target>} target */
function detailOptions(target) {
  return Object.fromEntries(DETAIL_KEYS.map((key) => [key, Reflect.get(target, key)]));
}

/** @returns {Target | null} */
export function addressedTarget() {
  const { options } = readAddress();
  if (!DETAIL_KEYS.some((key) => options.has(key))) return null;
  /** @param {string} key */
  const text = (key) => options.get(key) ?? undefined;
  /** @param {string} key */
  const number = (key) => (options.has(key) ? Number(options.get(key)) : undefined);
  return {
    function: options.get('function'),
    module: options.get('module'),
    row: number('row'),
    address: text('address'),
    instruction: text('instruction'),
    file: text('file'),
    line: number('line'),
  };
}

/** @param {Target} target */
export function openDetails(target) {
  const steps = history.state?.details;
  goTo(detailOptions(target), addressedTarget() ? steps && steps + 1 : 1);
}

/** Closing goes back to where the details were opened, so that Back does not open them again. */
export function leaveDetails() {
  const steps = history.state?.details;
  if (steps && steps < history.length) return history.go(-steps);
  history.replaceState(null, '', changedAddress(detailOptions({})));
  showAddress();
}
