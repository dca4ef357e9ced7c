// Finds the code for a row of a table. Names are not unique, so it checks what else it can.
import { present } from './dom.js';
import { percentText } from './numbers.js';

/** Of all slots. Below it, a load's large share of the waiting would only mislead. */
const LEAST_MEMORY_BOUND = 1;

/**
 * @param {Result} result
 * @param {Target} site
 */
function excerptAt(result, site) {
  /** @param {Instruction} instruction */
  const isIt = ({ address, text }) =>
    address === site.address && (!site.instruction || !text || text === site.instruction);
  return result.code?.functions.find(
    (excerpt) => excerpt.module === site.module && excerpt.instructions.some(isIt),
  );
}

/**
 * @param {Result} result
 * @param {string | null} module
 * @param {string | null} name An address, where the function has no name.
 * @param {number} [cost] In the first event.
 */
function excerptNamed(result, module, name, cost) {
  const all = (result.code?.functions ?? []).filter((f) => f.module === module && f.name === name);
  if (all.length === 0 && name?.startsWith('0x')) {
    return excerptAt(result, { module, function: null, address: name });
  }
  const twins = (result.functions ?? []).filter((f) => f.module === module && f.name === name);
  if (twins.length < 2 && all.length < 2) return all[0];
  // The simulator rounds each instruction's cycles, so its sums differ a little.
  return all.find(({ costs }) => cost && Math.abs((costs?.[0] ?? 0) / cost - 1) < 0.001);
}

/**
 * An instruction's own line, and those at which its code was inlined.
 * @param {Instruction} instruction
 * @returns {[file: number, line: number][]}
 */
export function linesOf({ file, line, called_at: outer = [] }) {
  return line ? [[file ?? 0, line], ...outer] : outer;
}

/**
 * Several functions can have the line inlined, and this takes the one where it costs most.
 * @param {Result} result
 * @param {Target} target
 */
function excerptWithLine(result, { module, file, line }) {
  const all = (result.code?.functions ?? []).flatMap((excerpt) => {
    const number = excerpt.module === module ? excerpt.files.indexOf(file ?? '') : -1;
    /** @param {Instruction} row */
    const isThere = (row) => linesOf(row).some((at) => at[0] === number && at[1] === line);
    const rows = number < 0 ? [] : excerpt.instructions.filter(isThere);
    const cost = rows.reduce((sum, { costs }) => sum + (costs?.[0] ?? 0), 0);
    return rows.length ? { excerpt, cost } : [];
  });
  return all.sort((one, other) => other.cost - one.cost)[0]?.excerpt;
}

/**
 * @param {Result} result
 * @param {Target} target
 * @param {FunctionRow | undefined} row
 */
export function excerptFor(result, target, row) {
  const { module, function: name } = target;
  if (target.address) return excerptAt(result, target);
  return (
    (target.line ? excerptWithLine(result, target) : undefined) ??
    excerptNamed(result, module, name, row && (row.period || row.samples)) ??
    result.code?.functions.find(
      (excerpt) =>
        excerpt.module === module && excerpt.instructions.some((i) => i.inlined === name),
    )
  );
}

/**
 * A line's text, unless something is wrong with its function's source.
 * @param {Result} result
 * @param {Target} target
 */
export function quotedLine(result, target) {
  const excerpt = excerptWithLine(result, target);
  if (!excerpt || excerpt.notes.length > 0) return undefined;
  const file = excerpt.files.indexOf(target.file ?? '');
  return excerpt.source.find((row) => row.file === file && row.line === target.line)?.text.trim();
}

/**
 * What the tables of branches and loads say of their instructions.
 * @param {Result} result
 * @param {string} [asked] The address that was asked for.
 */
function siteRemarks(result, asked) {
  /** @type {{ site: Site, text: string }[]} */
  const remarks = [];
  /**
   * @param {Site} site
   * @param {number | null | undefined} percent
   * @param {(string | false | undefined)[]} words
   */
  const add = (site, percent, ...words) => {
    if (!percent || (percent < 0.5 && site.address !== asked)) return;
    remarks.push({ site, text: `${percentText(percent)} of all ${present(words).join('; ')}` });
  };
  for (const branch of result.branches ?? []) {
    const rate = branch.miss_rate !== null && `miss rate ${(100 * branch.miss_rate).toFixed(1)}%`;
    add(branch, branch.percent_of_misses, 'branch misses', rate, branch.attribution);
  }
  const matters = (result.nodes.memory_bound?.percent ?? 100) >= LEAST_MEMORY_BOUND;
  for (const [accesses, words] of /** @type {const} */ ([
    [result.loads, result.load_words],
    [result.stores, result.store_words],
  ])) {
    for (const [i, access] of (accesses ?? []).entries()) {
      if (matters || access.address === asked)
        add(access, access.percent, words?.measure, words?.facts[i]);
    }
  }
  return remarks;
}

/**
 * @param {Result} result
 * @param {Target} target
 */
export function remarksOnSite(result, { module, address }) {
  return siteRemarks(result, address)
    .filter(({ site }) => site.module === module && site.address === address)
    .map(({ text }) => text);
}

/**
 * The remarks on an excerpt's instructions, by address.
 * @param {Result} result
 * @param {Excerpt} excerpt
 * @param {string} [asked]
 */
export function remarksOn(result, excerpt, asked) {
  /** @type {Map<string | undefined, string>} */
  const remarks = new Map();
  for (const { site, text } of siteRemarks(result, asked)) {
    if (excerptAt(result, site) !== excerpt) continue;
    remarks.set(site.address, present([remarks.get(site.address), text]).join('. '));
  }
  return remarks;
}
