// Runs a web worker's one function. A job that is dropped or late ends its worker, so none can pile up.

const LIMIT_S = 60;

export class Background<Input, Output> {
  private readonly idle: Worker[] = [];

  constructor(
    private readonly script: string,
    private readonly job: string,
  ) {}

  async run(input: Input, signal: AbortSignal): Promise<Output> {
    signal.throwIfAborted();
    const worker = this.idle.pop() ?? new Worker(`/assets/${this.script}`);
    const ended = new AbortController();
    let timer = 0;
    try {
      const output = await new Promise<Output>((resolve, reject) => {
        timer = setTimeout(() => reject(new Error(`${this.job} takes more than ${LIMIT_S} s`)), LIMIT_S * 1000);
        signal.addEventListener("abort", () => reject(signal.reason), { signal: ended.signal });
        worker.onmessage = ({ data }: MessageEvent<Output>): void => resolve(data);
        worker.onerror = (event): void => reject(new Error(`${this.job} failed: ${event.message ?? "no script"}`));
        worker.postMessage(input);
      });
      this.idle.push(worker);
      return output;
    } catch (error) {
      worker.terminate();
      throw error;
    } finally {
      clearTimeout(timer);
      ended.abort();
    }
  }
}
