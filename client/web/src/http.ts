// Sending requests: tokens, and waiting for a server that is away, silent or busy.
import type { Problem } from "./schema";

const TOKEN_KEY = "irmill.token";
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 8000;
const SILENCE_MS = 2500;
/** A job that is lost again and again, as when its toolchain does not start, is not worth waiting for. */
const MOST_LOST_JOBS = 3;

export type Trouble = "away" | "busy" | "lost" | "rate";

const TROUBLES: Record<string, Trouble> = {
  no_answer: "away",
  node_down: "away",
  shutting_down: "away",
  job_lost: "lost",
  overloaded: "busy",
  queue_full: "busy",
  rate_limited: "rate",
};

/** A request that gave no result. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: string,
    readonly status = 0,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

export interface Listener {
  /** Called when a request starts to wait, and with nothing when none waits any more. */
  onTrouble(trouble?: Trouble): void;
  /** Resolves to nothing if the user declines. */
  askForToken(reason: string): Promise<string | undefined>;
  onTokenChange(): void;
  explain(problem: Problem): string;
}

export interface Call {
  method?: string;
  body?: object;
  route?: string;
  signal?: AbortSignal;
  keepalive?: boolean;
  /** Gets the time of the last try, and loses it if the server falls silent. */
  clock?: { sentAt?: number };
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

export class Http {
  private readonly troubles = new Map<object, Trouble>();
  private tokenPrompt?: Promise<string | undefined>;

  constructor(private readonly listener: Listener) {}

  get token(): string | null {
    return sessionStorage.getItem(TOKEN_KEY);
  }

  /** Requests that are refused together share one question. */
  async signIn(reason: string): Promise<boolean> {
    this.tokenPrompt ??= this.listener.askForToken(reason).then((token) => {
      this.tokenPrompt = undefined;
      if (token) sessionStorage.setItem(TOKEN_KEY, token);
      if (token) this.listener.onTokenChange();
      return token;
    });
    return Boolean(await this.tokenPrompt);
  }

  forgetToken(): void {
    sessionStorage.removeItem(TOKEN_KEY);
  }

  /** Sends the call again, ever less often, until the server takes it or the call is dropped. */
  async patiently<T>(path: string, call: Call & { signal: AbortSignal }): Promise<T> {
    let lostJobs = 0;
    try {
      for (let wait = FIRST_WAIT_MS; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
        try {
          return await this.json<T>(path, call);
        } catch (error) {
          if (!(error instanceof Refusal && TROUBLES[error.code])) throw error;
          if (error.code === "job_lost" && ++lostJobs > MOST_LOST_JOBS) throw error;
          this.note(call, TROUBLES[error.code]);
          await pause(Math.max(wait, error.retryAfterMs), call.signal);
        }
      }
    } finally {
      this.note(call);
    }
  }

  async json<T>(path: string, call: Call): Promise<T> {
    const response = await this.send(path, call);
    return response.json().catch(() => this.lost(call));
  }

  async send(path: string, call: Call): Promise<Response> {
    for (let mayAsk = true; ; mayAsk = Boolean(this.token)) {
      const token = this.token;
      const response = await this.sendOnce(path, call, token);
      // 422 is a result too, of a job that failed.
      if (response.ok || response.status === 422) return response;
      const problem = await problemOf(response);
      if (response.status === 401 && mayAsk && (await this.replaceToken(token, problem))) continue;
      const retryAfterMs = 1000 * (Number(response.headers.get("Retry-After")) || 0);
      throw new Refusal(this.listener.explain(problem), problem.code, response.status, retryAfterMs);
    }
  }

  private async sendOnce(path: string, call: Call, token: string | null): Promise<Response> {
    const { body, route, clock = {}, ...options } = call;
    const headers = new Headers();
    if (body) headers.set("Content-Type", "application/json");
    if (route) headers.set("Irmill-Route", route);
    if (token) headers.set("Authorization", `Bearer ${token}`);
    const answered = new AbortController();
    this.watch(clock, answered.signal).catch(() => this.note(answered.signal));
    clock.sentAt = performance.now();
    try {
      return await fetch(path, { ...options, headers, body: JSON.stringify(body) });
    } catch {
      return this.lost(call);
    } finally {
      answered.abort();
    }
  }

  /** A long job and a hung server look alike, until the server is asked something easy. */
  private async watch(clock: { sentAt?: number }, answered: AbortSignal): Promise<void> {
    for (;;) {
      await pause(SILENCE_MS, answered);
      const signal = AbortSignal.any([answered, AbortSignal.timeout(SILENCE_MS)]);
      const reply = await fetch("/healthz", { signal, cache: "no-store" }).catch(() => undefined);
      answered.throwIfAborted();
      if (!reply) clock.sentAt = undefined;
      this.note(answered, reply ? undefined : "away");
    }
  }

  private note(waiter: object, trouble?: Trouble): void {
    if (trouble) this.troubles.set(waiter, trouble);
    else if (!this.troubles.delete(waiter)) return;
    this.listener.onTrouble(trouble ?? [...this.troubles.values()].at(-1));
  }

  private lost(call: Call): never {
    call.signal?.throwIfAborted();
    throw new Refusal("The server does not answer.", "no_answer");
  }

  /** Whether another try may fare better. A public server answers again once a wrong token is gone. */
  private async replaceToken(sent: string | null, problem: Problem): Promise<boolean> {
    if (this.token !== sent) {
      // Another request was refused first, and the user may still be typing.
      await this.tokenPrompt;
      return true;
    }
    // Only a server that has tokens tells how to send one.
    if (!sent) return Boolean(problem.hint) && this.signIn(problem.message);
    this.forgetToken();
    if (!(await this.signIn("the server did not accept that token"))) this.listener.onTokenChange();
    return true;
  }
}

async function problemOf(response: Response): Promise<Problem> {
  const body: { error?: Problem } | null = await response.json().catch(() => null);
  const { status } = response;
  const code = status === 429 ? "overloaded" : status >= 502 && status <= 504 ? "no_answer" : "unexpected_reply";
  return body?.error ?? { code, message: `the server answered with status ${status}` };
}
