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

/** The code whose details are open: a function, and perhaps one of its instructions or lines. */
interface Target {
  module: string | null;
  function: string | null;
  /** Its position among the result's functions, since names are not unique. */
  row?: number;
  address?: string;
  instruction?: string;
  file?: string;
  line?: number;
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
  /** In cycles. */
  latency?: { mean: number };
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

/** A frame comes after its parent, which is -1 at the top. */
type FlameRow = [parent: number, name: number, total: number, self: number];

interface Flame {
  total: number;
  top_down: FlameRow[];
  bottom_up: FlameRow[];
  /** The costliest first. The caller is -1 where a stack begins. */
  calls: [caller: number, callee: number, cost: number][];
  /** One for each name. The module is -1 if it is not known. */
  functions: [module: number, inlined: 0 | 1, called: 0 | 1, total: number, self: number][];
  modules: string[];
  names: string[];
  shown_names: Record<string, string>;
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
  /** The lines at which it was inlined, from the innermost out. */
  called_at?: [file: number, line: number][];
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
  | 'bottom_up'
  | 'calls'
  | 'branches'
  | 'loads'
  | 'stores'
  | 'shared_lines'
  | 'code'
  | 'regions';

interface SavedResult extends Finding {
  input: string;
  source: 'pmu' | 'imported' | 'timer' | 'simulated' | 'runahead';
  measurement: { privilege: string; runs: number };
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
  lines?: (Target & { percent: number; via: string | null })[];
  loops?: (Target & { header: Site })[];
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

interface Place extends Target {
  title: string;
  percent: number;
  source?: string;
  causes: string[];
  /** A finding's advice is a fix, and any other place's is only something to try. */
  is_finding: boolean;
  advice?: string;
  gain?: string;
}

interface Extras {
  /** Such as " on Zen 4", or empty. */
  measured_on: string;
  /** How it was measured, and then other facts. */
  facts: string[];
  /** What was run, or for a recording the command line that made it. */
  command?: string;
  no_counters?: string;
  off_cpu?: string;
  wall_time_words?: string;
  /** The command failed, was killed or was interrupted. */
  failure?: string;
  cautions: string[];
  /** Shares are of the samples that passed a filter. */
  filtered: boolean;
  places: Place[];
  /** The findings that do not lead a place. */
  other_findings: Place[];
  /** One for each loop. */
  loop_words: { title: string; facts: [label: string, text: string][] }[];
  /** What else the verdict could be; and the same for functions, by their positions. */
  rival_words?: string;
  function_rival_words: Record<number, string>;
  leads_with_loads?: boolean;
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
  /** The page sets this from `miss_ratios`. */
  is_miss_ratio?: boolean;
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
  page: { version: string; results: Extras[]; miss_ratios: string[]; pruned: { changes?: string } };
}
