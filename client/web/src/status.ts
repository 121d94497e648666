// The line at the foot of the page.
import { byId, el, fill } from "./dom";
import { formatDate, formatTime } from "./format";
import { FAILURES } from "./run";
import type { CrashRecord, Result } from "./schema";

export function showStatus(kind: string, text: string, ...details: string[]): void {
  const element = byId("status");
  element.className = kind;
  element.title = "";
  fill(element, el("b", {}, text), ...details.map((detail) => el("span", {}, detail)));
}

export function showResultStatus(result: Result, record?: CrashRecord): void {
  const { status, cached, llvm_version, timings_ms = {}, elapsed_ms } = result;
  const time = elapsed_ms === undefined ? "" : ` ${status === "ok" ? "in" : "·"} ${formatTime(elapsed_ms)}`;
  const source = record?.result === result ? `recorded ${formatDate(record.time)}` : `cache ${cached ? "hit" : "miss"}`;
  showStatus(
    status === "ok" ? "ok" : "bad",
    `${FAILURES[status] ?? "Compiled"}${time}`,
    source,
    `LLVM ${llvm_version}`,
  );
  byId("status").title = Object.entries(timings_ms)
    .map(([stage, ms]) => `${stage}: ${formatTime(ms)}`)
    .join("\n");
}
