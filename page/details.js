// The dialog with all that is known of one function: its findings, tree, calls, loops and code.
import { addressedTarget, leaveDetails } from './address.js';
import { callParts } from './calls.js';
import { breakable, button, el, note, present, prose } from './dom.js';
import { excerptFor, remarksOnSite } from './excerpts.js';
import { hasTree, leadingEvent, meter } from './figures.js';
import { baseName, detailsLink, shownName } from './links.js';
import { listing } from './listing.js';
import { amount, grouped, percentText } from './numbers.js';
import { explanationParts, placeShare } from './places.js';
import { stackFunctionNamed, tableName } from './stacks.js';
import { treeChart, verdictHeading } from './tree.js';

/** @type {{ dialog: HTMLDialogElement, shows: string } | null} */
let openDialog = null;

/** @param {Result} result */
function whyNoCode(result) {
  if (!result.code) return result.pruned.code ?? 'This page has no code.';
  const lacking =
    "it has no samples of its own, or its binary or its symbols were not found, as the summary's " +
    'notes then say';
  return result.pruned.code
    ? `This page has no code for it. ${result.pruned.code} Otherwise ${lacking}.`
    : `This page has no code for it: ${lacking}.`;
}

/**
 * What to show where there is no excerpt.
 * @param {Result} result
 * @param {Target} target
 * @param {FunctionRow | undefined} row
 */
function missingCodeParts(result, target, row) {
  /** @type {(Target & { percent?: number })[]} */
  const sites = target.address || target.line ? [target] : (row?.hottest ?? []);
  const known = sites.flatMap((site) => {
    const { file, line, address, instruction, percent } = site;
    const place = [file && `${file}:${line}`, address, instruction].filter(Boolean).join('  ');
    return [
      el('p', 'keyed', percent !== undefined && meter(percent), el('code', '', place)),
      ...remarksOnSite(result, site).map((text) => el('p', 'remark', text)),
    ];
  });
  return [...known, note(whyNoCode(result))];
}

/**
 * @param {Result} result
 * @param {FunctionRow | undefined} row
 * @param {import('./stacks.js').StackFunction | undefined} called
 */
function costLine(result, row, called) {
  const total = called?.total ?? row?.children?.percent;
  const own = row?.percent ?? called?.self;
  if (own === undefined) return null;
  const event = `${result.simulation ? 'simulated ' : ''}${leadingEvent(result)?.name}`;
  const copies = called?.hasCopies ? ' and its inlined copies' : '';
  const ipc = row?.metrics?.ipc;
  const facts = present([
    `${percentText(own)} of all ${event} in itself`,
    total !== undefined && `${percentText(total)} with its calls${copies}`,
    row && !result.simulation && `${grouped(row.samples)} sample${row.samples === 1 ? '' : 's'}`,
    ipc != null && `${amount(ipc)} instructions a cycle${result.model ? ' (simulated)' : ''}`,
  ]);
  return el('p', 'facts', facts.join(' · '));
}

/**
 * @param {Result} result
 * @param {FunctionRow | undefined} row
 */
function functionTreeParts(result, row) {
  if (!row?.nodes || !hasTree(row)) {
    const others = result.functions?.some(hasTree);
    const reason =
      row?.no_verdict_reason ??
      (others ? 'too little of the cost is in its own code' : 'these samples say where, not why');
    const cure = others ? '' : ' For one, run `whystall -o FILE.html -- COMMAND`.';
    return [note(`It has no top-down tree: ${reason}.${cure}`)];
  }
  const finding = /** @type {Finding} */ (row);
  const rivals = result.function_rival_words[result.functions?.indexOf(row) ?? -1];
  const parents = new Set(Object.values(row.nodes).map(({ parent }) => parent));
  const shallow = Object.entries(row.nodes).some(([n, { parent }]) => !parent && !parents.has(n));
  return [
    row.verdict
      ? verdictHeading('h4', result, finding)
      : el('p', '', ...prose(`No verdict: ${row.no_verdict_reason}.`)),
    rivals && el('p', 'caution', rivals),
    treeChart(result, finding),
    note(shallow && !result.model && 'Level 2 has only the nodes whose events were sampled.'),
  ];
}

/**
 * @param {Result} result
 * @param {Target} target
 * @param {(site: Target) => boolean} isOwn
 */
function findingParts(result, target, isOwn) {
  /** @param {Place} place */
  const isHere = ({ file, line }) => file === target.file && line === target.line;
  return [...result.places, ...result.other_findings]
    .filter((place) => isOwn(place) && (target.line ? isHere(place) : place.is_finding))
    .filter(({ causes }) => causes.length > 0)
    .map((place) => {
      const title = target.line ? place.title : detailsLink(place, place.title);
      const heading = el('h4', '', `${placeShare(result, place)}: `, title);
      return el('article', 'place', heading, ...explanationParts(place));
    });
}

/**
 * @param {Result} result
 * @param {(site: Target) => boolean} isOwn
 * @param {Excerpt | undefined} excerpt
 */
function loopParts(result, isOwn, excerpt) {
  /** @param {Site} header */
  const isQuoted = ({ module, address }) =>
    module === excerpt?.module && excerpt.instructions.some((row) => row.address === address);
  const loops = (result.loops ?? []).flatMap((loop, i) => {
    const words = result.loop_words[i];
    if (!words || !(isOwn(loop) || isQuoted(loop.header))) return [];
    const facts = words.facts.flatMap(([name, text]) => [el('dt', '', name), el('dd', '', text)]);
    const target = loop.line ? loop : { ...loop, address: loop.header.address };
    return el(
      'article',
      'loop',
      el('h4', '', detailsLink(target, words.title)),
      facts.length ? el('dl', '', ...facts) : note('Too few of its iterations were seen.'),
    );
  });
  const legend =
    'Iterations are those of the machine code, so in an unrolled loop each stands for several. ' +
    'Strides are in bytes, and L1 misses are simulated. `whystall explain TERM` explains each heading.';
  return loops.length ? [...loops, note(legend)] : [];
}

/**
 * @param {Result} result
 * @param {Target} target
 */
function detailSections(result, target) {
  const { module } = target;
  const name = tableName(module, target.function) ?? target.address ?? null;
  /** @param {Target} site */
  const isOwn = (site) => site.module === module && tableName(module, site.function) === name;
  /** @param {string | null | undefined} wanted */
  const rowsNamed = (wanted) =>
    (result.functions ?? []).filter((row) => row.module === module && row.name === wanted);
  const namesakes = rowsNamed(name);
  const row = namesakes.find((other) => other === result.functions?.[target.row ?? -1]);
  const own = row ?? (namesakes.length === 1 ? namesakes[0] : undefined);
  const excerpt = excerptFor(result, { ...target, function: name }, own);
  const called = stackFunctionNamed(result, module, name);
  const around =
    excerpt && !name?.startsWith('0x') && excerpt.name !== name ? excerpt.name : undefined;
  const code = excerpt && listing(result, excerpt, target);
  /** @type {[string, import('./dom.js').Child[]][]} */
  const sections = [
    ['Tree', functionTreeParts(result, around ? rowsNamed(around)[0] : own)],
    ['Calls', callParts(result, called)],
    ['Findings', findingParts(result, target, isOwn)],
    ['Code', code?.parts ?? missingCodeParts(result, target, own)],
    ['Loops', loopParts(result, isOwn, excerpt)],
  ];
  // A link to a line or an instruction leads with the code, and one to a function with its causes.
  if (target.line || target.address) sections.push(...sections.splice(0, 2));
  const lead = [
    costLine(result, own, called),
    around &&
      el(
        'p',
        'note',
        'The code and the tree are those of ',
        detailsLink({ function: around, module }, shownName(result, around)),
        ', which contains it.',
      ),
    note(
      namesakes.length > 1 &&
        `${namesakes.length} functions here have this name, and their calls are listed together.`,
    ),
  ];
  return { name, lead, sections: sections.filter(([, parts]) => parts.length), code };
}

/**
 * @param {HTMLDialogElement} dialog
 * @param {Result} result
 * @param {Target} target
 */
function fillDialog(dialog, result, target) {
  const { name, lead, sections, code } = detailSections(result, target);
  const parts = sections.map(([title, children]) => {
    const attributes = { 'aria-label': title, tabindex: '-1' };
    const section = el('section', attributes, el('h3', '', title), ...children);
    const jump = () => {
      section.scrollIntoView();
      section.focus();
    };
    return { section, jump: button('', jump, title) };
  });
  const place = target.file && target.line ? `${baseName(target.file)}:${target.line}` : null;
  const title = el(
    'h2',
    { id: 'details-title', title: name ?? '' },
    ...breakable(shownName(result, name ?? '[unknown]')),
    ' ',
    el('small', 'muted', ...breakable(place ?? target.module ?? '')),
  );
  const jumps = el('div', { class: 'jumps', role: 'group', 'aria-label': 'Sections' });
  jumps.append(...parts.map(({ jump }) => jump));
  const close = button('close', () => dialog.close(), 'Close');
  const body = el(
    'div',
    { class: 'body', tabindex: '-1' },
    ...lead,
    ...parts.map((p) => p.section),
  );
  dialog.replaceChildren(el('div', 'toolbar', title, jumps, close), body);
  if (!dialog.open) dialog.showModal();
  body.focus();
  code?.reveal(!!(target.line || target.address));
}

function newDialog() {
  const dialog = el('dialog', { 'aria-labelledby': 'details-title' });
  // Its children cover it, so only a click on the backdrop has it as the target.
  dialog.addEventListener('click', (event) => event.target === dialog && dialog.close());
  dialog.addEventListener('close', () => {
    dialog.remove();
    if (openDialog?.dialog !== dialog) return;
    openDialog = null;
    leaveDetails();
  });
  document.body.append(dialog);
  return dialog;
}

/**
 * Opens, changes or closes the dialog, as the address says.
 * @param {Result} result
 */
export function showDetails(result) {
  const target = addressedTarget();
  const before = openDialog;
  if (!target) {
    openDialog = null;
    before?.dialog.close();
  } else if (before?.shows !== location.hash) {
    openDialog = { dialog: before?.dialog ?? newDialog(), shows: location.hash };
    fillDialog(openDialog.dialog, result, target);
  }
}
