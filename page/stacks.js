// The functions on the call stacks, and the calls between them.

/**
 * @typedef {object} StackFunction
 * @property {string} name An address has its module in front.
 * @property {string | null} module
 * @property {boolean} inlined It has no code of its own.
 * @property {boolean} hasCopies It has code of its own, and is inlined elsewhere too.
 * @property {number} total In percent of the whole, as is `self`.
 * @property {number} self
 * @property {FunctionRow | undefined} row
 */

/** @type {WeakMap<Result, StackFunction[]>} */
const STACK_FUNCTIONS = new WeakMap();

/**
 * The name as a table has it, where an address stands without its module.
 * @param {string | null} module
 * @param {string | null} name
 */
export function tableName(module, name) {
  return name?.startsWith(`${module}+0x`) ? name.slice(`${module}+`.length) : name;
}

/**
 * Finds a row by its module and name, or by its name alone for stacks that were saved without
 * modules. A name that several rows share gets none of them.
 * @param {FunctionRow[]} rows
 */
function rowFinder(rows) {
  /** @type {Map<string, FunctionRow | undefined>} */
  const known = new Map();
  for (const row of rows) {
    const alone = row.name?.startsWith('0x') ? `${row.module}+${row.name}` : row.name;
    for (const key of [`${row.module}/${row.name}`, `/${alone}`]) {
      known.set(key, known.has(key) ? undefined : row);
    }
  }
  return (/** @type {string | null} */ module, /** @type {string} */ name) =>
    known.get(`${module ?? ''}/${tableName(module, name)}`);
}

/** @param {Result} result */
export function stackFunctions(result) {
  const { flame } = result;
  const known = STACK_FUNCTIONS.get(result);
  if (known || !flame) return known ?? [];
  const rowOf = rowFinder(result.functions ?? []);
  const scale = 100 / flame.total;
  const functions = flame.functions.map(([number, inlined, called, total, self], i) => {
    const name = flame.names[i] ?? '';
    const row = rowOf(flame.modules[number] ?? null, name);
    const module = flame.modules[number] ?? row?.module ?? null;
    const forms = { inlined: !called, hasCopies: !!inlined && !!called };
    return { name, module, ...forms, total: scale * total, self: scale * self, row };
  });
  STACK_FUNCTIONS.set(result, functions);
  return functions;
}

/**
 * @param {Result} result
 * @param {string | null} module
 * @param {string | null} name As a table has it.
 */
export function stackFunctionNamed(result, module, name) {
  return stackFunctions(result).find(
    (other) => other.module === module && tableName(module, other.name) === name,
  );
}

/**
 * Each list has the costliest first. A caller is missing where the stack begins.
 * @param {Result} result
 * @param {StackFunction} subject
 */
export function callsOf(result, subject) {
  const functions = stackFunctions(result);
  const number = functions.indexOf(subject);
  const { calls = [], total = 1 } = result.flame ?? {};
  /**
   * @param {0 | 1} own
   * @param {0 | 1} other
   */
  const list = (own, other) =>
    calls
      .filter((call) => call[own] === number)
      .map((call) => ({ other: functions[call[other]], percent: (100 * call[2]) / total }));
  return { callers: list(1, 0), callees: list(0, 1) };
}
