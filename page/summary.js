// The first view: cautions, the findings or the slowest loads, and the verdict with its tree.
import { slowestLoadsCard } from './culprits.js';
import { bullets, card, el, note, present, prose } from './dom.js';
import { estimatesCard, nextCommandCard, plainAnswerParts, ratiosCard } from './estimates.js';
import { caveatsOf, hasTree, leadingEvent, legend, meter, topDownBar } from './figures.js';
import { functionLink, siteLink } from './links.js';
import { duration, grouped } from './numbers.js';
import { otherFindingsCard, placesCard } from './places.js';
import { ranksCard } from './ranks.js';
import { dataTable } from './table.js';
import { treeCard, verdictHeading } from './tree.js';

const HOTTEST_FUNCTIONS = 5;

/**
 * What must be read before the verdict.
 * @param {Result} result
 */
export function cautionsOf({ failure, no_counters, cautions, off_cpu }) {
  return [failure, no_counters, off_cpu, ...cautions].flatMap((text) => text ?? []);
}

/** @param {Result} result */
function cautionParts(result) {
  const { model, simulation, failure } = result;
  const cautions = cautionsOf(result).map((text) => el('p', 'caution', ...prose(text)));
  return [
    failure && cautions.shift(),
    simulation &&
      el(
        'p',
        'caution',
        el('b', '', 'Simulated, not measured. '),
        `Every figure here comes from a model of ${model}.`,
      ),
    ...cautions,
  ];
}

/** @param {Result} result */
function verdictParts(result) {
  const path = result.verdict;
  if (!path && result.summary && !hasTree(result)) {
    return [el('h2', '', result.estimates?.length ? 'An estimate' : 'What the counts say')];
  }
  if (!path) {
    const reason = result.no_verdict_reason ?? 'these events give no top-down tree';
    const cure =
      result.samples && !hasTree(result) && !result.no_verdict_reason
        ? ' For one, run `whystall -o FILE.html -- COMMAND`.'
        : '';
    return [el('h2', '', 'No verdict'), el('p', '', ...prose(`Why: ${reason}.${cure}`))];
  }
  const { seconds, of_seconds: whole } = result.blame ?? {};
  const privilege = result.model ? 'user' : result.measurement.privilege;
  const mode = privilege === 'all' ? '' : ` in ${privilege} mode`;
  const cost =
    seconds != null &&
    whole != null &&
    ` It takes about ${duration(seconds)} of ${duration(whole)} on the CPU${mode}.`;
  return [
    verdictHeading('h2', result, result),
    el('p', '', ...prose(result.meaning ?? ''), cost),
    result.rival_words && el('p', 'caution', result.rival_words),
  ];
}

/** @param {Result} result */
function memoryParts({ memory, memory_words: words, model, verdict }) {
  if (!memory) return [];
  if (model) return [words && verdict?.includes('memory_bound') && el('p', '', words)];
  return [
    el('p', '', el('b', '', 'Is it memory-bound? '), ...prose(memory.summary)),
    note(memory.advice),
    ...memory.cannot_tell.map((text) => note(`Cannot tell: ${text}`)),
    note(memory.caution),
  ];
}

/**
 * @param {Result} result
 * @param {Blame} blame
 */
function blameCard(result, blame) {
  const counted = blame.rows[0]?.attribution !== 'simulated' && blame.kind !== 'functions';
  const from = counted ? `, from ${grouped(blame.samples)} samples` : '';
  const why = blame.kind === 'time' ? '. This is where, not why' : '';
  const rest = blame.rows.reduce((left, row) => left - row.percent, 100);
  const table = dataTable(
    [
      { title: 'Where', style: 'name', cell: (row) => siteLink(result, row) },
      { title: 'Share', style: 'chart', cell: (row) => meter(row.percent) },
      { title: 'Instruction', style: 'code', cell: (row) => row.instruction ?? row.address },
      {
        title: 'Attribution',
        cell: (row) => (row.source ? `${row.attribution} (${row.source})` : row.attribution),
      },
    ],
    blame.rows,
  );
  return card(
    `Share of the ${blame.measure}${from}${why}`,
    table,
    note(rest >= 1 && `${rest.toFixed(0)}% is elsewhere.`),
    note(
      blame.rows.some((row) => row.attribution === 'inferred') &&
        'Inferred: these samples land after their instruction, and were traced back.',
    ),
  );
}

/**
 * A recording has no blame, but still says where its samples fell.
 * @param {Result} result
 */
function hottestCard(result) {
  const event = leadingEvent(result);
  if (!event || !result.functions?.length) return null;
  const hottest = [...result.functions].sort((one, other) => other.percent - one.percent);
  const table = dataTable(
    [
      { title: 'Function', style: 'name', cell: (row) => functionLink(result, row) },
      {
        title: `Share of ${event.name}`,
        style: 'chart',
        cell: (row) => meter(row.percent, row.low, row.high),
      },
    ],
    hottest.slice(0, HOTTEST_FUNCTIONS),
  );
  return card('The costliest functions', table);
}

/** @param {Result} result */
function adviceParts(result) {
  const advice = result.overall_advice;
  const next = result.next?.map((option) => `\`${option}\``).join(' or ');
  const verb = result.model ? 'simulate' : 'measure';
  return [
    advice && el('p', 'advice', el('b', '', 'Try: '), ...prose(advice)),
    next && el('p', '', el('b', '', 'Next: '), ...prose(`${verb} with ${next}.`)),
  ];
}

/**
 * @param {Result} result
 * @param {boolean} beside It stands beside the findings, and far above the tree.
 */
function verdictCard(result, beside) {
  if (result.tree_is_secondary) return null;
  return el(
    'section',
    'card verdict',
    ...verdictParts(result),
    ...plainAnswerParts(result),
    ...memoryParts(result),
    ...adviceParts(result),
    beside && topDownBar(result, result),
    beside && legend(result, [result]),
  );
}

/** @param {Result} result */
function answerCards(result) {
  const { blame } = result;
  const loads = slowestLoadsCard(result);
  const places = placesCard(result);
  const beside = !!places && !!result.verdict && !result.tree_is_secondary;
  const answer = present([places, verdictCard(result, beside)]);
  const guilty = blame?.rows.length && !result.tree_is_secondary && blameCard(result, blame);
  return [
    loads,
    ...(beside ? [el('div', 'lead', ...answer)] : answer),
    otherFindingsCard(result),
    guilty || (!loads && hottestCard(result)),
  ];
}

/** @param {Result} result */
export function summaryView(result) {
  const notes = [...caveatsOf([result]), ...(result.warnings ?? [])];
  const pruned = Object.values(result.pruned);
  const explained = hasTree(result) || result.source !== 'timer';
  return [
    result.wall_time_words && el('p', '', result.wall_time_words),
    ...cautionParts(result),
    ...answerCards(result),
    estimatesCard(result),
    ratiosCard(result),
    explained && Object.keys(result.nodes).length > 0 && treeCard(result),
    ranksCard(result),
    notes.length > 0 && card('Notes', bullets(notes)),
    pruned.length > 0 && card('Left out of this page', bullets(pruned)),
    nextCommandCard(result),
  ];
}
