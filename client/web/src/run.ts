// One compile of what the user has set up, and the variants of it that the views ask for.
import type { Api } from "./api";
import type { CompileRequest, Emit, Fields, Pass, Result, Toolchain } from "./schema";

const TRIPLE_OF_KIND: Partial<Record<Emit, string>> = {
  ptx: "nvptx64-nvidia-cuda",
  cubin: "nvptx64-nvidia-cuda",
  hsaco: "amdgcn-amd-amdhsa",
};

/** What to change in a request to trace it. A cubin's passes are those of its PTX. */
export function tracing({ emit }: Fields): Fields {
  return { trace: true, emit: emit === "cubin" ? "ptx" : emit };
}
const ADAPTOR_LEVELS: Record<string, string> = { loop: "function", "loop-mssa": "function", devirt: "cgscc" };

export const FAILURES: Record<string, string> = {
  error: "The input has errors",
  crash: "The compiler crashed",
  timeout: "The compiler ran out of time",
  memory: "The compiler ran out of memory",
};

/** The triple that the server will settle on, if not its own. */
export function tripleOf(fields: Fields, text: string): string | undefined {
  return fields.triple ?? /^target triple\s*=\s*"([^"]+)"/m.exec(text)?.[1] ?? TRIPLE_OF_KIND[fields.emit ?? "ir"];
}

/** The first pass of a list sets its level. Naming that level lets passes of any level follow. */
function atModuleLevel(pipeline: string, passes: Pass[]): string {
  const first = /^[^,(<]*/.exec(pipeline)?.[0] ?? "";
  const whole = /^[^,(]*/.exec(pipeline)?.[0];
  const known = passes.find((pass) => pass.name === whole) ?? passes.find((pass) => pass.name === first);
  const level = ADAPTOR_LEVELS[first] ?? known?.level ?? "module";
  if (level === "loop") return `function(${/^ln?icm$/.test(first) ? "loop-mssa" : "loop"}(${pipeline}))`;
  return `${level}(${pipeline})`;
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

export class Run {
  private readonly variants = new Map<string, Promise<Result>>();

  constructor(
    private readonly api: Api,
    readonly request: CompileRequest,
    readonly result: Result,
    readonly triple: string | undefined,
    private readonly toolchain: Toolchain | undefined,
    private readonly signal: AbortSignal,
  ) {}

  /** The same request with some fields replaced. Each is sent once, and dropped with the run. */
  variant(changes: Fields): Promise<Result> {
    const key = JSON.stringify(changes, (_, value) => value ?? null);
    let result = this.variants.get(key);
    if (!result) {
      // Another output kind must not lose the triple that this one implies.
      const triple = TRIPLE_OF_KIND[this.request.emit ?? "ir"] ? this.triple : this.request.triple;
      result = this.api.compile({ ...this.request, triple, remarks: undefined, ...changes }, this.signal);
      result.catch(() => this.variants.delete(key));
      this.variants.set(key, result);
    }
    return result;
  }

  /** Runs `passes` on the module as it was given. */
  async before(emit: Emit, passes?: string): Promise<Result> {
    return succeeded(await this.variant({ emit, passes, link: undefined }));
  }

  /** Runs `passes`, which are of module level, on what the user's pipeline leaves. */
  async after(emit: Emit, passes?: string): Promise<Result> {
    const own = this.request.passes;
    if (!passes) return succeeded(emit === (this.request.emit ?? "ir") ? this.result : await this.variant({ emit }));
    const whole = own ? `${atModuleLevel(own, this.toolchain?.passes ?? [])},${passes}` : passes;
    return succeeded(await this.variant({ emit, passes: whole }));
  }

  /** Both of the above, unless the module itself is at fault, which needs no second asking. */
  beforeAndAfter(emit: Emit, passes?: string): Promise<[Result, Result]> {
    this.requireValidInput();
    return Promise.all([this.before(emit, passes), this.after(emit, passes)]);
  }

  /** A failure in code generation leaves the IR worth looking at. */
  requireValidInput(): void {
    const { crash, diagnostics } = this.result;
    const stage = crash?.stage ?? diagnostics.find((diagnostic) => diagnostic.severity === "error")?.stage;
    if (stage !== "codegen" && stage !== "output") succeeded(this.result);
  }
}
