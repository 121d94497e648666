// All of the page's HTTP: routing, tokens, and waiting for a server that is away or busy.
import { fromBase64 } from "./files";
import type { CompileRequest, Info, Link, Module, Problem, Reduction, Result, TraceStep } from "./schema";

const TOKEN_KEY = "irmill.token";
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 8000;
const BUSY_CODES = ["queue_full", "overloaded"];

/** A request that gave no result. */
export class Refusal extends Error {
  constructor(
    readonly problem: Problem,
    readonly status = 0,
    readonly retryAfterMs = 0,
  ) {
    super(problem.hint ? `${problem.message} (${problem.hint})` : problem.message);
  }
}

export type Trouble = "away" | "busy";

export interface Listener {
  /** Called when a request starts to wait, and with nothing when none waits any more. */
  onTrouble(trouble?: Trouble): void;
  /** Resolves to nothing if the user declines. */
  askForToken(reason: string): Promise<string | undefined>;
}

interface Call {
  method?: string;
  body?: object;
  route?: string;
  signal?: AbortSignal;
  keepalive?: boolean;
}

export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    setTimeout(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    }, ms);
  });
}

/** An id starts with the name of the node that holds it, which a proxy finds in the path. */
function pathOf(collection: string, id: string): string {
  const node = id.slice(0, Math.max(id.lastIndexOf("."), 0));
  return `${node && `/nodes/${encodeURIComponent(node)}`}/v1/${collection}/${encodeURIComponent(id)}`;
}

/** Browsers offer SHA-256 only to HTTPS and loopback. Without it a proxy picks any node. */
async function routeOf(module: Module): Promise<string | undefined> {
  if (!crypto.subtle) return undefined;
  const bytes = module.bitcode ? fromBase64(module.bitcode) : new TextEncoder().encode(module.ir);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function refusalOf(response: Response): Promise<Refusal> {
  const body: { error?: Problem } | null = await response.json().catch(() => null);
  const code = response.status >= 502 && response.status <= 504 ? "no_answer" : "unexpected_reply";
  const problem = body?.error ?? { code, message: `the server answered with status ${response.status}` };
  return new Refusal(problem, response.status, 1000 * (Number(response.headers.get("Retry-After")) || 0));
}

function troubleOf(error: unknown): Trouble | undefined {
  if (!(error instanceof Refusal)) return undefined;
  if (error.status === 429 || BUSY_CODES.includes(error.problem.code)) return "busy";
  return ["no_answer", "shutting_down"].includes(error.problem.code) ? "away" : undefined;
}

export class Api {
  private waiting = 0;
  private tokenPrompt?: Promise<string | undefined>;

  constructor(private readonly listener: Listener) {}

  get token(): string | null {
    return sessionStorage.getItem(TOKEN_KEY);
  }

  info(signal: AbortSignal): Promise<Info> {
    return this.patiently("/v1/info", { signal });
  }

  async compile(request: CompileRequest, signal: AbortSignal): Promise<Result> {
    return this.patiently("/v1/compile", { method: "POST", body: request, route: await routeOf(request), signal });
  }

  traceStep(result: Result, step: number, signal: AbortSignal): Promise<TraceStep> {
    return this.patiently(`${result.url}/trace/${step}`, { signal });
  }

  createLink(link: Link): Promise<{ id: string }> {
    return this.json("/v1/links", { method: "POST", body: link });
  }

  link(id: string, signal: AbortSignal): Promise<Link> {
    return this.patiently(pathOf("links", id), { signal });
  }

  async bundle(crashId: string): Promise<Blob> {
    return (await this.send(`${pathOf("crashes", crashId)}/bundle`, {})).blob();
  }

  async startReduction(request: CompileRequest): Promise<Reduction> {
    return this.json("/v1/reductions", { method: "POST", body: request, route: await routeOf(request) });
  }

  reduction(url: string, signal: AbortSignal): Promise<Reduction> {
    return this.patiently(url, { signal });
  }

  /** It is sent even while the page closes. */
  cancelReduction(url: string): Promise<Reduction> {
    return this.json(url, { method: "DELETE", keepalive: true });
  }

  /** Sends the call again, ever less often, until the server takes it or the call is dropped. */
  private async patiently<T>(path: string, call: Call & { signal: AbortSignal }): Promise<T> {
    let waited = false;
    try {
      for (let wait = FIRST_WAIT_MS; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
        try {
          return await this.json<T>(path, call);
        } catch (error) {
          const trouble = troubleOf(error);
          if (!trouble) throw error;
          if (!waited) this.waiting++;
          waited = true;
          this.listener.onTrouble(trouble);
          await pause(Math.max(wait, (error as Refusal).retryAfterMs), call.signal);
        }
      }
    } finally {
      if (waited && --this.waiting === 0) this.listener.onTrouble();
    }
  }

  private async json<T>(path: string, call: Call): Promise<T> {
    const response = await this.send(path, call);
    return response.json().catch(() => this.lost(call));
  }

  private async send(path: string, call: Call): Promise<Response> {
    const { body, route, ...options } = call;
    for (;;) {
      const token = this.token;
      const headers = new Headers();
      if (body) headers.set("Content-Type", "application/json");
      if (route) headers.set("Irmill-Route", route);
      if (token) headers.set("Authorization", `Bearer ${token}`);
      const response = await fetch(path, { ...options, headers, body: JSON.stringify(body) }).catch(() =>
        this.lost(call),
      );
      // 422 is a result too, of a job that failed.
      if (response.ok || (response.status === 422 && path === "/v1/compile")) return response;
      const refusal = await refusalOf(response);
      if (response.status !== 401 || !(await this.replaceToken(token, refusal.problem.message))) throw refusal;
    }
  }

  private lost(call: Call): never {
    call.signal?.throwIfAborted();
    throw new Refusal({ code: "no_answer", message: "the server does not answer" });
  }

  /** Requests that are refused together share one question. */
  private async replaceToken(rejected: string | null, reason: string): Promise<boolean> {
    if (this.token !== rejected) return true;
    this.tokenPrompt ??= this.listener.askForToken(rejected ? "the server did not accept that token" : reason);
    const token = await this.tokenPrompt;
    this.tokenPrompt = undefined;
    if (token) sessionStorage.setItem(TOKEN_KEY, token);
    return Boolean(token);
  }
}
