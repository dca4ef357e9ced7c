// The page's data: a saved document, as docs/json.md describes it, and under
// `page` the extras that src/report/page writes. Only the keys that the page reads are here.

interface Certainty {
  unit?: string;
  reason?: string;
  low?: number;
  high?: number;
  quality?: 'measured' | 'approximate' | 'simulated';
  notes?: string[];
}

interface TreeNode extends Certainty {
  percent: number | null;
  parent?: string;
}

interface Finding {
  verdict: string[] | null;
  tied: string[];
  close?: string[];
  no_verdict_reason?: string;
  doubtful?: boolean;
  unexplained_percent?: number;
  nodes: Record<string, TreeNode>;
  metrics: Record<string, number | null>;
  metric_details: Record<string, Certainty & { group?: string }>;
}

interface TotalDetails {
  unit?: string;
  running_percent?: number;
  state?: string;
  quality?: 'simulated';
}

interface Scope extends Finding {
  name: string;
  totals: Record<string, number | null>;
}

/** A numeric column of a table, whose value is under `key` in each row. */
interface Field {
  key: string;
  title: string;
  unit?: string;
  decimals: number;
}

/** Its lines, evaluated on its counts, give its value. */
interface WorkedFormula {
  lines: string[];
  counts: Record<string, number | null>;
  /** A fraction. */
  value: number | null;
}

interface FormulaTrace {
  meaning?: string;
  advice?: string;
  threshold?: number;
  events: string[];
  formula?: WorkedFormula;
}

interface Site {
  module: string | null;
  function: string | null;
  address?: string;
  file?: string;
  line?: number;
  instruction?: string;
  attribution?: string;
}

/** An element of `findings`. */
interface NamedCause extends Site {
  kind: string;
  percent: number;
  evidence: string;
  fix: string | null;
  speedup: { low: number | null; high: number | null; at_best?: boolean } | null;
}

interface RatedRatio {
  label: string;
  value: number;
  unit?: string;
  rating?: string;
  notes?: string[];
}

interface Blame {
  seconds: number | null;
  of_seconds: number | null;
  kind?: 'functions' | 'branches' | 'loads' | 'time';
  measure?: string;
  samples?: number;
  rows: (Site & { percent: number; source?: string })[];
  advice?: string;
}

interface Cost {
  percent: number;
  low: number | null;
  high: number | null;
  samples: number;
  period: number;
  children?: Cost;
}

interface Costs extends Cost {
  events?: Record<string, Cost>;
}

interface FunctionRow extends Costs, Partial<Finding> {
  name: string | null;
  module: string | null;
  inlined?: boolean;
  hottest?: (Site & { percent: number })[];
}

type SortKey = 'comm' | 'pid' | 'tid' | 'cpu' | 'dso' | 'sym' | 'srcline';
type SortedRow = Costs & Partial<Record<SortKey, string>> & { depth?: number };

interface SampledEvent {
  name: string;
  mechanism: string;
  precision: string;
  samples: number;
  period: number;
}

interface Branch extends Site {
  kind: string;
  misses: number | null;
  percent_of_misses: number | null;
  miss_rate: number | null;
  miss_rate_low?: number;
  miss_rate_high?: number;
  executions?: number;
  taken?: number;
  taken_rate?: number;
  confidence?: number;
}

interface Landing extends Site {
  samples: number;
  percent: number | null;
  reason?: string;
}

interface Remainder {
  source?: string;
  unplaced?: Landing[];
  landed?: Landing[];
  notes?: string[];
}

interface Access extends Site {
  kind: string;
  percent?: number;
  low?: number;
  high?: number;
  samples?: number;
}

interface AccessSummary extends Remainder {
  basis: string;
  event?: string;
}

interface AccessWords {
  measure: string;
  facts: string[];
}

interface LineUse extends Partial<Site> {
  offset: number;
  width: number | null;
  variable?: string;
  threads: number[];
  reads: number;
  writes: number;
}

interface SharedLine {
  reason: string;
  percent: number | null;
  samples: number;
  transfers: number | null;
  uses: LineUse[];
  uses_left_out?: number;
}

interface Series {
  name: string;
  unit?: string;
  /** Of a node; otherwise 0. */
  level: number;
  approximate: boolean;
  values: (number | null)[];
}

interface Timeline {
  start: number;
  ends: number[];
  verdicts: (string | null)[];
  series: Series[];
  phases: (Finding & { end: number })[];
}

interface Flame {
  total: number;
  names: string[];
  shown_names: Record<string, string>;
  /** A caller comes before what it calls, and is -1 for the outermost. */
  frames: [caller: number, name: number, total: number, self: number][];
}

interface Instruction {
  address: string;
  text?: string;
  refers_to?: string;
  target?: boolean;
  /** How many were left out before it. */
  skipped?: number;
  /** A position among the excerpt's files. */
  file?: number;
  line?: number;
  inlined?: string;
  /** One for each of the code's events. */
  costs?: number[];
}

interface Excerpt {
  name: string;
  module: string;
  notes: string[];
  costs?: number[];
  instructions: Instruction[];
  skipped_after: number;
  source: { file: number; line: number; text: string }[];
  files: string[];
}

interface CodeEvent {
  name: string;
  total: number;
  skids: boolean;
  simulated: boolean;
}

interface Spread {
  name: string;
  label: string;
  unit?: string;
  least: number | null;
  median: number | null;
  most: number | null;
  least_rank: number;
  most_rank: number;
}

interface Ranks {
  count: number;
  spread?: Spread[];
  outliers?: { rank: number; host?: string; name: string; value: number | null }[];
  outliers_left_out?: number;
}

type Part =
  | 'timeline'
  | 'series'
  | 'scopes'
  | 'functions'
  | 'rows'
  | 'flame'
  | 'branches'
  | 'loads'
  | 'stores'
  | 'shared_lines'
  | 'code'
  | 'regions';

interface SavedResult extends Finding {
  input: string;
  source: 'pmu' | 'imported' | 'timer' | 'simulated' | 'runahead';
  measurement: { privilege: string; runs: number; command?: string };
  /** Nothing was measured. */
  simulation?: { detailed_percent: number };
  warnings?: string[];
  meaning?: string;
  advice?: string;
  next?: string[];
  summary?: string;
  estimated_advice?: string;
  estimates?: { label: string; percent: number; low: number; high: number; evidence: string }[];
  ratios?: RatedRatio[];
  diagnosis?: { fix: string };
  next_command?: string;
  memory?: {
    level: string | null;
    limit: string | null;
    summary: string;
    advice?: string;
    cannot_tell: string[];
    caution: string | null;
  };
  findings?: NamedCause[];
  blame?: Blame;
  ranks?: Ranks;
  totals: Record<string, number | null>;
  total_details: Record<string, TotalDetails>;
  scopes?: Scope[];
  samples?: { records: number; lost: number; throttled: number; events: SampledEvent[] };
  functions?: FunctionRow[];
  sort?: SortKey[];
  hierarchy?: boolean;
  rows?: SortedRow[];
  branches?: Branch[];
  branch_summary?: Remainder;
  loads?: Access[];
  load_summary?: AccessSummary;
  stores?: Access[];
  store_summary?: AccessSummary;
  shared_lines?: SharedLine[];
}

interface Place {
  title: string;
  percent: number;
  source?: string;
  causes: string[];
  /** A finding has a fix, and another place may have something to try. */
  fix?: string;
  advice?: string;
  gain?: string;
}

interface Extras {
  /** What was measured and on what, how, and then other facts. */
  headline: string[];
  no_counters?: string;
  off_cpu?: string;
  wall_time_words?: string;
  /** The command failed, was killed or was interrupted. */
  failure?: string;
  cautions: string[];
  places: Place[];
  /** The findings take so much of the time that the verdict is no answer. */
  tree_is_secondary: boolean;
  overall_advice?: string;
  memory_words?: string;
  /** The core whose model gave the causes. */
  model?: string;
  labels: Record<string, string>;
  formula_traces: Record<string, FormulaTrace>;
  timeline?: Timeline;
  function_fields?: Field[];
  branch_fields?: Field[];
  load_fields?: Field[];
  flame?: Flame;
  shown_names?: Record<string, string>;
  load_words?: AccessWords;
  store_words?: AccessWords;
  line_titles?: string[];
  code?: { events: CodeEvent[]; functions: Excerpt[] };
  pruned: Partial<Record<Part, string>>;
}

type Result = SavedResult & Extras;

interface Change {
  /** Positions among the results, and among the comparison's rows. */
  result: number;
  row: number;
  difference: number | null;
  low: number | null;
  high: number | null;
  percent: number | null;
  percent_low: number | null;
  percent_high: number | null;
  significant: boolean | null;
  direct: boolean;
  reason?: string;
}

interface ComparedCell {
  value: number | null;
  unit?: string;
  approximate?: boolean;
  simulated?: boolean;
  /** The page links each of the document's `changes` here. */
  change?: Change;
}

interface ComparedRow {
  kind: 'total' | 'share' | 'cost' | 'metric' | 'event' | 'function';
  name: string;
  label: string;
  level?: number;
  asked?: boolean;
  notable?: boolean;
  cells: ComparedCell[];
}

interface Comparison {
  across: boolean;
  summary: string[];
  /** One for each result. `base` is the column that it is compared with. */
  columns: {
    letter: string;
    base: number | null;
    negligible?: boolean;
    width: number | null;
    most_changed?: string;
  }[];
  conditions: { condition: string; holds: boolean | null; finding: string }[];
  rows: ComparedRow[];
}

interface PageData {
  results: SavedResult[];
  changes?: Change[];
  comparison?: Comparison;
  warnings: string[];
  page: { version: string; results: Extras[]; pruned: { changes?: string } };
}
