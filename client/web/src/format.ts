// Numbers and messages as the page writes them.

const NUMBERS = new Intl.NumberFormat("en-US");

export function formatNumber(value: number): string {
  return NUMBERS.format(value);
}

export function count(value: number, one: string, many = `${one}s`): string {
  return `${formatNumber(value)} ${value === 1 ? one : many}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1024) return count(bytes, "byte");
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export function formatTime(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return ms >= 1 ? `${ms.toFixed(ms >= 10 ? 0 : 1)} ms` : `${Math.round(ms * 1000)} µs`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
