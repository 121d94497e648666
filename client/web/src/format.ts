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

/** A message may start with a name, such as llvm-reduce, whose case matters. So only known words get a capital. */
export function sentence(text: string): string {
  const plain =
    /^(?:an?|add|as|choose|compile|each|every|for|give|if|in|its?|leave|line|name|no|nothing|one|only|put|set|that|the|there|this|too?|try|unknown|use|with|without|you) /;
  const start = plain.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  return /[.?!]$/.test(start) ? start : `${start}.`;
}

export function formatDate(time: string | number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The test of whether a text has all the words of a query, in any case. */
export function searchFor(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(" ");
  return (text): boolean => words.every((word) => text.toLowerCase().includes(word));
}
