// The server's routes, and what it says of itself.
import { fromBase64 } from "./files";
import { Http, type Listener } from "./http";
import { explain } from "./messages";
import type {
  CompileRequest,
  CrashGroup,
  CrashRecord,
  Info,
  Link,
  Module,
  Reduction,
  Result,
  TraceStep,
} from "./schema";

export type Action = "compile" | "run" | "check";

function nodePath(node: string): string {
  return node && `/nodes/${encodeURIComponent(node)}`;
}

/** An id starts with the name of the node that holds it, which a proxy finds in the path. */
function nodePathOf(id: string): string {
  return nodePath(id.slice(0, Math.max(id.lastIndexOf("."), 0)));
}

function pathOf(collection: string, id: string): string {
  return `${nodePathOf(id)}/v1/${collection}/${encodeURIComponent(id)}`;
}

/** Browsers offer SHA-256 only to HTTPS and loopback. Without it a proxy picks any node. */
async function routeOf(module: Module): Promise<string | undefined> {
  if (!crypto.subtle) return undefined;
  const bytes = module.bitcode ? fromBase64(module.bitcode) : new TextEncoder().encode(module.ir);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Api {
  readonly http: Http;
  private known?: Info;

  constructor(listener: Omit<Listener, "explain">) {
    this.http = new Http({ ...listener, explain: (problem): string => explain(problem, this.known) });
  }

  /** Its limits are the caller's, so it is fetched again when the token changes. */
  get info(): Info {
    if (!this.known) throw new Error("the server has not described itself");
    return this.known;
  }

  get knownInfo(): Info | undefined {
    return this.known;
  }

  async fetchInfo(signal: AbortSignal): Promise<void> {
    this.known = await this.http.patiently("/v1/info", { signal });
  }

  async compile(request: CompileRequest, signal: AbortSignal, action: Action = "compile"): Promise<Result> {
    const clock: { sentAt?: number } = {};
    const call = { method: "POST", body: request, route: await routeOf(request), signal, clock };
    const result = await this.http.patiently<Result>(`/v1/${action}`, call);
    return { ...result, elapsed_ms: clock.sentAt && performance.now() - clock.sentAt };
  }

  traceStep(result: Result, step: number, signal: AbortSignal): Promise<TraceStep> {
    return this.http.patiently(`${result.url}/trace/${step}`, { signal });
  }

  createLink(link: Link): Promise<{ id: string }> {
    return this.http.json("/v1/links", { method: "POST", body: link });
  }

  link(id: string, signal: AbortSignal): Promise<Link> {
    return this.http.patiently(pathOf("links", id), { signal });
  }

  nodes(): Promise<{ nodes: { name: string; state: string }[] }> {
    return this.http.json("/v1/nodes", {});
  }

  crashGroups(node: string, after: string): Promise<{ groups: CrashGroup[]; next?: string }> {
    const query = new URLSearchParams({ limit: "1000", include: "miscompiles", after });
    return this.http.json(`${nodePath(node)}/v1/crashes?${query}`, {});
  }

  crash(id: string, signal: AbortSignal): Promise<CrashRecord> {
    return this.http.patiently(pathOf("crashes", id), { signal });
  }

  /** `part` is `input`, `bundle` or `files/SHA256`. */
  async crashFile(id: string, part: string): Promise<Blob> {
    return (await this.http.send(`${pathOf("crashes", id)}/${part}`, {})).blob();
  }

  async startReduction(source: CompileRequest | { crash: string }): Promise<Reduction> {
    const call = { method: "POST", body: source };
    if ("crash" in source) return this.http.json(`${nodePathOf(source.crash)}/v1/reductions`, call);
    return this.http.json("/v1/reductions", { ...call, route: await routeOf(source) });
  }

  reduction(url: string, signal: AbortSignal, method: "GET" | "DELETE"): Promise<Reduction> {
    return this.http.patiently(url, { method, signal });
  }

  /** It is sent even while the page closes. If it is lost, the reduction's budget ends that. */
  abandonReduction(url: string): void {
    this.http.send(url, { method: "DELETE", keepalive: true }).catch(() => undefined);
  }
}
