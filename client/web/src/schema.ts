// The parts of schema/openapi.json that the page reads and writes.

export type Emit = "ir" | "bitcode" | "asm" | "obj" | "ptx" | "hsaco" | "cubin" | "fatbin" | "none";
export type Status = "ok" | "error" | "crash" | "timeout" | "memory";

export interface Fields {
  name?: string;
  llvm?: string;
  passes?: string;
  triple?: string;
  cpu?: string;
  features?: string;
  data_layout?: string;
  aa_pipeline?: string;
  emit?: Emit;
  codegen_opt_level?: string;
  reloc?: string;
  code_model?: string;
  function_sections?: boolean;
  data_sections?: boolean;
  ptx_version?: string;
  code_object_version?: number;
  gpu_math?: string;
  retarget?: boolean;
  heap?: string;
  files?: Record<string, { text?: string; base64?: string; sha256?: string }>;
  with?: string[];
  link?: string[];
  plugins?: string[];
  load?: string[];
  kernel_attributes?: string[];
  llvm_args?: string[];
  cc1?: string[];
  split?: boolean;
  drop_in?: boolean;
  remarks?: string;
  verify_each?: boolean;
  timeout_ms?: number;
  memory_mb?: number;
}

/** Fields that the page sets for one request, and that are no options of the user's. */
export interface Errand {
  trace?: boolean;
  cache?: "refresh";
  function?: string;
  arguments?: string;
  miscompile?: boolean;
}

/** Exactly one of the two is set. */
export interface Module {
  ir?: string;
  bitcode?: string;
}

export type CompileRequest = Module & Fields & Errand;
export type Link = CompileRequest & { view?: unknown };

export interface Problem {
  code: string;
  message: string;
  field?: string;
  hint?: string;
}

export interface Diagnostic {
  severity: "error" | "warning" | "remark" | "note";
  message: string;
  stage?: string;
  file?: string;
  line?: number;
  column?: number;
  function?: string;
  pass?: string;
  remark_kind?: string;
  hint?: string;
  /** Set by the page: `line` is in the editor's text. */
  located?: boolean;
  /** Set by the page: `file` is one of the request's files, and not the module. */
  elsewhere?: boolean;
}

export interface Crash {
  id: string;
  url?: string;
  signature: string;
  kind: string;
  signal?: string;
  message?: string;
  stage?: string;
  pass?: string;
  function?: string;
  stack?: string[];
}

export interface TraceStep {
  step: number;
  stage: "passes" | "codegen";
  pass: string;
  function?: string;
  time_ms: number;
  changed: boolean;
  unfinished?: boolean;
  before?: string;
  after?: string;
}

export interface Cfg {
  function: string;
  blocks: { name: string; successors: string[]; text?: string }[];
  back_edges: { from: string; to: string }[];
  loops: { header: string; depth: number; blocks: string[] }[];
  irreducible_cycles: { entries: string[]; blocks: string[] }[];
  unreachable: string[];
}

export interface FunctionName {
  name: string;
  demangled?: string;
}

/** Where a program went wrong. `line` is in the module's text unless there is a `file`. */
export interface Fault {
  message?: string;
  function?: string;
  instruction?: string;
  file?: string;
  line?: number;
}

export interface RunReport extends Fault {
  outcome: "finished" | "undefined_behaviour" | "deadlock" | "step_limit" | "unsupported";
  stdout?: string;
  stderr?: string;
  steps?: number;
  value?: unknown;
  exit_status?: number;
  memory?: unknown;
  depends_on?: string | string[];
}

export interface CheckReport extends Fault {
  verdict: "same" | "miscompile" | "undefined_behaviour" | "inconclusive";
  coverage?: { summary: string; not_compared?: { function: string; reason: string }[] };
  arguments?: string;
  expected?: string;
  got?: string;
  stage?: string;
  pass?: string;
  pass_function?: string;
  why_no_pass?: string;
  before?: string;
  after?: string;
}

export interface Kernel {
  name: string;
  marked_by?: string;
  resources?: Record<string, number>;
  launch_bounds?: Record<string, number | number[]>;
  recursion?: string[];
  indirect_calls?: string[];
  undefined_callees?: string[];
  calls?: { caller: string; callee: string }[];
}

export interface Output {
  kind: Emit;
  size: number;
  sha256: string;
  text?: string;
  base64?: string;
}

export interface Result {
  status: Status;
  cached: boolean;
  url: string;
  llvm: string;
  llvm_version: string;
  output?: Output;
  diagnostics: Diagnostic[];
  trace?: TraceStep[];
  artifacts?: { name: string; size: number; base64: string }[];
  reports: {
    cfg?: Cfg[];
    functions?: FunctionName[];
    kernels?: Kernel[];
    unreached_functions?: string[];
    run?: RunReport;
    check?: CheckReport;
  };
  timings_ms: Record<string, number>;
  stderr?: string;
  stdout?: string;
  crash?: Crash;
  /** Set by the page: how long the reply took, unless the server was silent meanwhile. */
  elapsed_ms?: number;
}

export interface CrashRecord {
  id: string;
  time: string;
  request: Fields & Errand;
  result: Result;
  files?: { name: string; sha256: string }[];
}

export interface CrashGroup {
  signature: string;
  kind: string;
  pass?: string;
  message?: string;
  count: number;
  last_seen: string;
  latest_id?: string;
  reduced_id?: string;
}

export interface Pass {
  name: string;
  level: string;
  parameters: string[];
  summary?: string;
}

export interface Target {
  name: string;
  triple: string;
  cpus: string[];
}

export interface Toolchain {
  llvm: string;
  llvm_version?: string;
  default_triple?: string;
  emit?: Emit[];
  libraries?: string[];
  plugins?: boolean;
  targets?: Target[];
  passes?: Pass[];
}

export interface Info {
  version: string;
  default_llvm: string;
  toolchains: Toolchain[];
  tokens: boolean;
  caller: { name?: string; role: string; machine_code: boolean };
  limits: {
    max_body_bytes: number;
    max_json_bytes: number;
    requests_per_minute: number;
    default_timeout_ms: number;
    max_timeout_ms: number;
    default_memory_mb: number;
    max_memory_mb: number;
  };
}

export interface ModuleSize {
  lines: number;
  bytes: number;
}

export interface ReducedCase extends Module {
  request: Fields & Errand;
  crash: Crash;
  versions: { llvm_version: string; status: Status; same_signature: boolean; message?: string }[];
}

export interface Reduction {
  url: string;
  state: "running" | "done" | "cancelled" | "out_of_time" | "failed";
  phase: "confirm" | "passes" | "module" | "versions";
  tests: number;
  elapsed_ms: number;
  original_size: ModuleSize;
  size: ModuleSize;
  result?: ReducedCase;
  failure?: Problem;
}
