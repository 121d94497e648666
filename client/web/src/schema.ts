// The parts of schema/openapi.json that the page reads and writes.

export type Emit = "ir" | "bitcode" | "asm" | "obj" | "ptx" | "hsaco" | "cubin" | "none";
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
  llvm_args?: string[];
  remarks?: string;
  verify_each?: boolean;
  timeout_ms?: number;
  memory_mb?: number;
  trace?: boolean;
}

/** Exactly one of the two is set. */
export interface Module {
  ir?: string;
  bitcode?: string;
}

export type CompileRequest = Module & Fields;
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
  reports: { cfg?: Cfg[]; kernels?: Kernel[]; unreached_functions?: string[] };
  timings_ms: Record<string, number>;
  stderr?: string;
  stdout?: string;
  crash?: Crash;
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
  targets?: Target[];
  passes?: Pass[];
}

export interface Info {
  version: string;
  default_llvm: string;
  toolchains: Toolchain[];
  limits: { max_json_bytes: number; default_timeout_ms: number; default_memory_mb: number };
}

export interface ModuleSize {
  lines: number;
  bytes: number;
}

export interface ReducedCase extends Module {
  request: Fields;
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
