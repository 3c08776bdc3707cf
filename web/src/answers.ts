// The commands' JSON, as far as the pages use it. The manual describes each key.

export interface Answer {
  warnings?: string[];
  shortened?: boolean;
  omitted?: { rows: number; count?: number };
}

export interface Named {
  id?: string | null;
  class?: string | null;
  label?: string;
}

export interface Value extends Named {
  type?: string;
  /** An integer too large for a number is a string. */
  value?: string | number | boolean | null;
  boxed?: string;
  partial?: boolean;
  length?: number;
  entry_count?: number;
  as_text?: string;
  shape?: number[];
  retained?: number;
}

export interface Place {
  function?: string | null;
  file?: string | null;
  line?: number | null;
  runtime?: boolean;
}

export interface Step extends Named {
  via?: string;
  variable?: string;
  inside?: boolean;
  folded?: number;
  stack?: Place[];
}

export interface Part {
  name: string;
  count: number;
  shallow: number;
}

export interface Holding {
  holder: string;
  path: Step[];
}

export interface OffHeap {
  off_heap?: number;
  off_heap_kinds?: { description: string; bytes: number; estimated: boolean }[];
}

export interface Suspect extends Named, Holding, OffHeap {
  retained: number;
  share: number;
  description?: string;
  weakly_held?: number;
  freed_by_one?: number;
  each?: string;
  more_holders?: boolean;
  watch?: { fields: string[]; reads: boolean };
  parts?: (Named & { bytes: number; holder: string; via?: string; description?: string })[];
  contents: Part[];
  cause?: { why: string; fix: string; evidence?: string };
  other_holders: (Holding & { joint?: boolean })[];
  allocations?: (Place & { bytes: number })[];
}

export interface Summary extends Answer {
  description: string;
  language?: string;
  settings?: { heap_limit?: number };
  runtime?: string;
  written?: string;
  file_bytes: number;
  objects: number;
  bytes: number;
  unreachable_bytes: number;
  recording?: { pid: number; state: string; started: string; events: number };
}

export interface CrowdObjects {
  count: number;
  class: string;
  id: string;
  field?: string;
}

export interface Crowd {
  count: number;
  thread: string;
  location?: string;
  virtual: boolean;
  idle: boolean;
  open_pools: number;
  blockers?: CrowdObjects;
  pools?: CrowdObjects;
}

export interface Leaks extends Answer, OffHeap {
  out_of_memory?: {
    description: string;
    evidence?: string;
    thread?: string;
    location?: string;
    id?: string;
  };
  waiting_threads?: Crowd[];
  garbage?: {
    bytes: number;
    share: number;
    holder?: string;
    classes: { class: string; count: number; bytes: number }[];
  };
  weakly_held?: { bytes: number; holder?: string };
  unexplained_bytes?: number;
  resident_bytes?: number;
  committed_heap_bytes?: number;
  bytes: number;
  objects: number;
  threshold: number;
  suspects: Suspect[];
}

export interface Holder {
  id?: string;
  via?: string;
  class?: string;
  label?: string;
  count: number;
  shallow: number;
  retained: number;
  rest?: boolean;
  children?: Holder[];
}

export interface Holders extends Answer {
  bytes: number;
  outside_objects?: number;
  holders: Holder[];
}

export interface ClassRow extends Part {
  retained: number;
}

export interface Classes extends Answer {
  classes: ClassRow[];
}

export interface Local extends Value {
  variable?: string;
  shared?: boolean;
}

export interface Thread extends Named {
  name?: string;
  count: number;
  retained: number;
  state?: string;
  out_of_memory?: boolean;
  frames: { label: string; retained: number; locals: Local[] }[];
}

export interface Threads extends Answer {
  count: number;
  retained: number;
  threads: Thread[];
}

export interface WasteRow extends Named {
  kind: string;
  saving: number;
  count: number;
  holder?: string;
  value?: string;
}

export interface Waste extends Answer {
  bytes: number;
  saving: number;
  kinds: Record<string, { count: number | null; saving: number | null; note?: string }>;
  waste: WasteRow[];
}

export interface ClassChange extends Part {
  count_change: number;
  shallow_change: number;
  sizes: number[];
}

export interface Diff extends Answer {
  bytes_change: number;
  objects_change: number;
  threshold: number;
  dumps: (OffHeap & { file: string; bytes: number })[];
  suspects: (Suspect & { growth: number; sizes: number[]; steady?: boolean })[];
  classes: ClassChange[];
}

export interface Culprit extends Place {
  class?: string;
  uncertain?: boolean;
  stack: Place[];
}

export interface Refs extends Answer {
  outstanding: number;
  events: number;
  sites: (Culprit & { kind: string; outstanding: number; taken?: number })[];
  errors: (Culprit & {
    kind: string;
    count: number;
    created?: Place[];
    deleted?: Place[];
    next_owner?: Place[];
  })[];
}

export interface Counts extends Answer {
  objects: (Named & { count: number; peak: number; changes: number; points: [number, number][] })[];
}

export interface AllocationNode {
  name: string;
  live_bytes: number;
  allocated_bytes: number;
  children?: AllocationNode[];
}

export interface AllocationSite extends Place {
  class: string;
  live_bytes: number;
  allocated_bytes: number;
  age_ns: number;
}

export interface Allocs extends Answer {
  live_bytes: number;
  allocated_bytes: number;
  samples: number;
  sites: AllocationSite[];
  tree: AllocationNode[];
}

export interface Call {
  name: string;
  calls: number;
  unwinds: number;
  total_ns: number;
  self_ns: number;
  children?: Call[];
}

type Tallied = Place & { count: number };

export interface Watched extends Tallied {
  field: string;
  access: string;
  use?: string;
  stack: Place[];
  other_threads: boolean;
  other_instances: boolean;
  last: { thread?: string; instance?: string; value?: Value };
}

export interface Trace extends Answer {
  calls: number;
  events: number;
  dropped: number;
  threads: number;
  watched: Watched[];
  exceptions: { class: string; count: number; thrown: Place | null; caught: Place | null }[];
  callees: (Tallied & { callee: string })[];
  branches: (Tallied & { taken: number; not_taken: number; location: number })[];
  fields: (Tallied & { field: string; access: string })[];
  lines: Tallied[];
  allocations: (Tallied & { class: string; bytes: number })[];
  caveats: { name: string; reason: string; left_alone: boolean }[];
  methods: Call[];
  tree: Call[];
}

export interface Root {
  register?: string;
  offset?: number;
  slot?: number;
  value: string | null;
  new_value?: string;
  base?: string;
  object_moved_to?: string;
  reason?: string;
  variable?: string;
  class?: string;
}

export interface ScannedFrame extends Place {
  depth: number;
  registers: Root[];
  slots: Root[];
  invalid_registers: Root[];
  invalid_slots: Root[];
}

export interface Collection {
  number: number;
  kind: string;
  time_ns: number;
  afterwards: boolean;
  finished: boolean;
  dropped: number;
  threads: {
    thread_id: number;
    name: string | null;
    frames: ScannedFrame[];
  }[];
}

export interface FaultyRoot extends Root, Place {
  collection: number;
  thread: string | null;
  suspects?: (Place & { collection: number })[];
}

export interface Roots extends Answer {
  invalid: FaultyRoot[];
  unfixed: FaultyRoot[];
  collections: Collection[];
}

export interface Sections {
  summary: Summary;
  leaks: Leaks;
  holders: Holders;
  classes: Classes;
  threads: Threads;
  waste: Waste;
  diff: Diff;
  refs: Refs;
  counts: Counts;
  allocs: Allocs;
  trace: Trace;
  roots: Roots;
}

export interface Ranked extends Step {
  id: string;
  shallow: number;
  retained: number;
  share: number;
}

export interface Top extends Answer {
  parent?: Ranked;
  objects: Ranked[];
}

export interface Member extends Value, Step {
  index?: number;
  key?: Value;
  column?: Value;
}

export type ListName = 'entries' | 'fields' | 'referrers';

export interface Shown extends Answer, Value, Partial<Record<ListName, Member[]>> {
  shallow: number;
  share?: number;
  reachability?: string;
  contents?: Part[];
  incomplete?: boolean;
  data?: { length: number; zeros: number; text?: string; hex?: string };
}

export interface Why extends Answer {
  paths: Holding[];
  cycle?: string;
}

export interface MergedStep extends Step {
  count: number;
  children?: MergedStep[];
  omitted?: Answer['omitted'];
}

export interface ClassObjectRow extends Named {
  reachability: string;
  boot?: boolean;
  pin?: Holding;
}

export interface WhyClass extends Answer {
  class_objects?: ClassObjectRow[];
  count: number;
  held_by?: Pick<Suspect, 'holder' | 'other_holders'>;
  paths: MergedStep[];
}

export interface Rows<Row = Record<string, string | number | null>> extends Answer {
  columns: string[];
  rows: Row[];
  more_rows: boolean;
  hint?: string;
}

export interface Frees extends Answer, OffHeap {
  bytes: number;
  objects: number;
  share: number;
  weakly_held: number;
  softly_kept: number;
  classes: Part[];
  still_held_bytes: number;
  still_held: (Partial<Holding> & { class: string; count: number; retained: number })[];
}

export interface Match extends Value {
  excerpt: string;
  shallow: number;
  holder?: string;
}

export interface Found extends Answer {
  total: number;
  bytes: number;
  unreachable_matches?: number;
  cut_strings: number;
  limits?: string;
  matches: Match[];
}

export interface Pin extends Named {
  holder: string;
  target: 'loader' | 'class' | 'instance';
  strong: boolean;
}

export interface LoaderFigures {
  classes: number;
  duplicates: number;
  instances: number;
  retained: number;
}

export interface LoaderGroup extends LoaderFigures {
  id?: string;
  class: string;
  count: number;
  stopped: number;
  unreachable: number;
  sampled?: number;
  parents: { class: string }[];
  pins: (Pin & { count: number })[];
}

export interface Loader extends LoaderFigures, Named {
  id: string;
  name?: string;
  stopped?: boolean;
  parent?: Named;
  pin?: Pin;
}

export interface Loaders extends Answer {
  count: number;
  classes: number;
  loaders?: LoaderGroup[];
  duplicates?: { name: string; count: number }[];
  members?: Loader[];
}
