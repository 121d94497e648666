// One compile of what the user has set up, and the variants of it that the views ask for.
import type { Action, Api } from "./api";
import { isOpaquePointers } from "./fields";
import { Refusal } from "./http";
import { definitionIn, isMir } from "./languages";
import { toolchainOf } from "./options";
import type {
  CompileRequest,
  CrashRecord,
  Diagnostic,
  Emit,
  Errand,
  Fault,
  Fields,
  FunctionName,
  Result,
} from "./schema";

const TRIPLE_OF_KIND: Partial<Record<Emit, string>> = {
  ptx: "nvptx64-nvidia-cuda",
  cubin: "nvptx64-nvidia-cuda",
  hsaco: "amdgcn-amd-amdhsa",
};

export const FAILURES: Record<string, string> = {
  error: "The input has errors",
  crash: "The compiler crashed",
  timeout: "The compiler ran out of time",
  memory: "The compiler ran out of memory",
};

/** What to change in a request to trace it. A cubin's passes are those of its PTX. */
export function tracing({ emit }: Fields): Fields & Errand {
  return { trace: true, emit: emit === "cubin" ? "ptx" : emit };
}

/** The triple that the server will settle on, if not its own. */
export function tripleOf(fields: Fields, text: string): string | undefined {
  return fields.triple ?? /^\s*target triple\s*=\s*"([^"]+)"/m.exec(text)?.[1] ?? TRIPLE_OF_KIND[fields.emit ?? "ir"];
}

export function describeFailure(result: Result): string {
  const error = result.diagnostics.find((diagnostic) => diagnostic.severity === "error");
  if (result.status === "error" && error) return `Error: ${error.message.split("\n")[0]}`;
  return `${FAILURES[result.status]}${result.crash?.pass ? ` in ${result.crash.pass}` : ""}`;
}

export function succeeded(result: Result): Result {
  if (result.status !== "ok") throw new Error(describeFailure(result));
  return result;
}

/** What is compiled. */
export interface Subject {
  /** It stays over edits and reloads, and changes when another module is opened. */
  id: string;
  request: CompileRequest;
  /** As the editor shows it. */
  text: string;
  /** The record that was opened, until something is changed. */
  record?: CrashRecord;
  cache?: Errand["cache"];
}

export class Run {
  private readonly asked = new Map<string, Promise<Result>>();
  readonly request: CompileRequest;
  readonly triple?: string;

  constructor(
    private readonly api: Api,
    readonly subject: Subject,
    readonly result: Result,
    private readonly signal: AbortSignal,
  ) {
    this.request = subject.request;
    this.triple = tripleOf(subject.request, subject.text);
  }

  canEmit(kind: Emit): boolean {
    return toolchainOf(this.api.info, this.request)?.emit?.includes(kind) ?? false;
  }

  /** The same request with some fields replaced. Each is sent once, and dropped with the run. */
  async variant(changes: Fields & Errand, action: Action = "compile"): Promise<Result> {
    if (this.request.emit === "fatbin")
      throw new Error("This view is for one GPU's code, and the output is a fat binary. Choose another output.");
    // Another output kind must not lose the triple that this one implies.
    const triple = TRIPLE_OF_KIND[this.request.emit ?? "ir"] ? this.triple : this.request.triple;
    const request = { ...this.request, triple, remarks: undefined, split: undefined, cache: this.subject.cache };
    return this.once([action, changes], () => this.api.compile({ ...request, ...changes }, this.signal, action));
  }

  /** Without the passes. A failure is a result too. */
  before(emit: Emit, passes?: string): Promise<Result> {
    this.requireIr();
    return this.variant({ emit, passes, link: undefined });
  }

  async after(emit: Emit): Promise<Result> {
    return emit === (this.request.emit ?? "ir") ? this.result : this.variant({ emit });
  }

  /** The reports of `passes`. After the user's pipeline they get its output, so that nothing is added to its text. */
  async analyse(stage: "before" | "after", passes: string): Promise<Result["reports"]> {
    if (stage === "before") return succeeded(await this.before("none", passes)).reports;
    this.requireValidInput();
    const ir = succeeded(await this.after("ir")).output?.text;
    const { llvm, llvm_args } = this.request;
    const request = { ir, llvm, passes, emit: "none" as const, llvm_args: llvm_args?.filter(isOpaquePointers) };
    try {
      return succeeded(await this.once([passes], () => this.api.compile(request, this.signal))).reports;
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "body_too_large")) throw error;
      throw new Error(`This view sends the module as it is after the passes. ${error.message}`);
    }
  }

  async functions(): Promise<FunctionName[]> {
    return (await this.analyse("before", "list-functions")).functions ?? [];
  }

  /** A failure in code generation leaves the IR worth looking at. */
  requireValidInput(): void {
    this.requireIr();
    const { crash, diagnostics } = this.result;
    const stage = crash?.stage ?? diagnostics.find((diagnostic) => diagnostic.severity === "error")?.stage;
    if (stage !== "codegen" && stage !== "output") succeeded(this.result);
  }

  /** With debug info the server gives the source's line, and then the instruction is looked for in the text. */
  locate({ message = "", function: name, instruction, file, line }: Fault): Diagnostic {
    const diagnostic: Diagnostic = { severity: "error", message, function: name, file, line };
    if (line && !file && !this.request.bitcode) return { ...diagnostic, located: true };
    const { text } = this.subject;
    const start = definitionIn(text, name ?? "");
    const body = start < 0 ? "" : text.slice(start, text.indexOf("\n}", start));
    const [ahead = "", ...behind] = body.split(instruction?.replace(/, !.*/, "") ?? "\0");
    if (behind.length !== 1) return diagnostic;
    return { ...diagnostic, located: true, line: (text.slice(0, start) + ahead).split("\n").length };
  }

  private requireIr(): void {
    if (isMir(this.subject.text)) throw new Error("This view is for LLVM IR, and the module is MIR.");
  }

  private once(purpose: unknown[], send: () => Promise<Result>): Promise<Result> {
    const key = JSON.stringify(purpose, (_, value) => value ?? null);
    let result = this.asked.get(key);
    if (!result) {
      result = send();
      result.catch(() => this.asked.delete(key));
      this.asked.set(key, result);
    }
    return result;
  }
}
