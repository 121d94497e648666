// Starts and follows one reduction, and shows the case that it ends with, after a reload too.
import type { Api } from "../api";
import { flagsOf } from "../commands";
import { type Child, el, fill, Latest } from "../dom";
import { cleanFields } from "../fields";
import { save } from "../files";
import { count, formatBytes, formatTime, messageOf } from "../format";
import { pause } from "../http";
import { llvmIr } from "../languages";
import { explain } from "../messages";
import type { Run } from "../run";
import type { CompileRequest, Crash, Fields, ModuleSize, ReducedCase, Reduction } from "../schema";
import { Viewer } from "../widgets/code";
import { button, facts } from "../widgets/controls";
import { attempt } from "../widgets/dialogs";
import type { Host } from "./view";

const POLL_MS = 300;
const STORAGE_PREFIX = "irmill.reduction.";
const PHASES: Record<Reduction["phase"], string> = {
  confirm: "Confirming the failure",
  passes: "Dropping passes and options",
  module: "Shrinking the module",
  versions: "Trying every LLVM",
};
const ENDINGS: Record<string, string> = {
  done: "Reduced",
  cancelled: "Stopped",
  out_of_time: "Out of time",
  failed: "Could not reduce",
};

export function bundleButton(label: string, api: Api, crash: Crash): Child {
  if (!crash.url) return undefined;
  const element = button(label, async () => {
    element.disabled = true;
    await attempt("Could not make the bundle", async () =>
      save(`crash-${crash.id}.tar.gz`, await api.crashFile(crash.id, "bundle")),
    );
    element.disabled = false;
  });
  return element;
}

export function forgetReductions(): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(STORAGE_PREFIX)) sessionStorage.removeItem(key);
}

function describeSize({ lines, bytes }: ModuleSize): string {
  return lines ? count(lines, "line") : formatBytes(bytes);
}

function describeProgress({ original_size, size, tests, elapsed_ms }: Reduction): string {
  return `${describeSize(original_size)} → ${describeSize(size)} · ${count(tests, "test")} · ${formatTime(elapsed_ms)}`;
}

function describeVersion({ status, same_signature, message }: ReducedCase["versions"][number]): string {
  if (same_signature) return "fails with this signature";
  if (status === "ok") return "does not fail";
  return `${status === "error" ? "rejects it" : "fails otherwise"}${message ? `: ${message}` : ""}`;
}

function endingOf({ state, size, original_size: original }: Reduction): string | undefined {
  const hasShrunk = size.lines && original.lines ? size.lines < original.lines : size.bytes < original.bytes;
  return state === "done" && !hasShrunk ? "Could not make the module smaller" : ENDINGS[state];
}

export class ReductionPanel {
  readonly element = el("section", { className: "card", ariaLabel: "Reduction", hidden: true });
  readonly starter = button(
    "Reduce",
    () => void this.follow(() => this.host.api.startReduction(this.source)),
    "primary",
  );
  private readonly stopper = button("Stop", () => this.stop());
  private readonly viewer = new Viewer("Reduced module");
  private readonly latest = new Latest();
  private readonly storageKey: string;
  private source: CompileRequest | { crash: string } = {};
  /** The module and the signature. A reduction outlives edits that leave both the same. */
  private topic = "";
  private running?: string;
  /** A reduced case names its files only by their digests. */
  private files?: Fields["files"];

  constructor(
    private readonly host: Host,
    kind: string,
  ) {
    this.storageKey = STORAGE_PREFIX + kind;
    addEventListener("pagehide", () => this.abandon());
  }

  offer({ subject }: Run, crash: Crash, request: CompileRequest): void {
    this.source = subject.record?.result.crash === crash ? { crash: subject.record.id } : request;
    this.files = request.files;
    const topic = `${subject.id} ${crash.signature}`;
    if (topic === this.topic) return;
    this.topic = topic;
    this.abandon();
    this.latest.next();
    this.element.hidden = true;
    this.starter.disabled = false;
    const kept: { topic?: string; reduction: Reduction } = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "{}");
    if (kept.topic === topic) void this.follow(async () => kept.reduction);
  }

  /** The next poll carries it, so it waits like any other request for a server that is away or busy. */
  private stop(): void {
    this.stopper.disabled = true;
    fill(this.stopper, "Stopping…");
  }

  private abandon(): void {
    if (this.running) this.host.api.abandonReduction(this.running);
    this.running = undefined;
  }

  private keep(reduction: Reduction): void {
    try {
      sessionStorage.setItem(this.storageKey, JSON.stringify({ topic: this.topic, reduction }));
    } catch {
      // What was kept as it began leads a reload to the server's copy.
    }
  }

  private async follow(begin: () => Promise<Reduction>): Promise<void> {
    const { api } = this.host;
    const signal = this.latest.next();
    const [title, progress] = [el("h3", {}, PHASES.confirm), el("p", "muted")];
    fill(this.stopper, "Stop");
    fill(this.element, title, el("progress", { ariaLabel: "Reducing" }), progress, el("div", "actions", this.stopper));
    [this.starter.disabled, this.stopper.disabled, this.element.hidden] = [true, false, false];
    // A visitor's polls must leave most of the rate limit to the editor.
    const pollMs = Math.max(POLL_MS, Math.min(3000, 120_000 / (api.info.limits.requests_per_minute || Infinity)));
    try {
      let reduction = await begin();
      if (signal.aborted) return api.abandonReduction(reduction.url);
      this.running = reduction.url;
      this.keep(reduction);
      while (reduction.state === "running") {
        fill(title, PHASES[reduction.phase]);
        fill(progress, describeProgress(reduction));
        await pause(pollMs, signal);
        reduction = await api.reduction(reduction.url, signal, this.stopper.disabled ? "DELETE" : "GET");
      }
      this.keep(reduction);
      this.showEnd(reduction);
    } catch (error) {
      if (signal.aborted) return;
      fill(this.element, el("h3", {}, ENDINGS.failed), el("p", "sentence", messageOf(error)));
    }
    this.running = undefined;
    this.starter.disabled = false;
  }

  private showEnd(reduction: Reduction): void {
    const { url, failure, result } = reduction;
    const reason = failure && el("p", "sentence", explain(failure, this.host.api.info));
    const details = result ? this.describeCase(result) : [];
    fill(
      this.element,
      el("h3", {}, endingOf(reduction)),
      el("p", "muted", describeProgress(reduction)),
      reason,
      ...details,
    );
    if (result?.ir) this.viewer.show(result.ir, { topic: url }, llvmIr);
  }

  private describeCase({ ir, bitcode, request, crash, versions = [] }: ReducedCase): Child[] {
    const open = (): void => {
      const view = {
        ...this.host.state(),
        function: "",
        call_function: request.function,
        call_arguments: request.arguments,
      };
      this.host.open({ ...request, files: request.files && this.files, ir, bitcode, view });
    };
    return [
      ir && this.viewer.element,
      facts([
        ["Options", flagsOf(cleanFields(request)).join(" ")],
        ...versions.map((version): [string, string] => [`LLVM ${version.llvm_version}`, describeVersion(version)]),
      ]),
      el(
        "div",
        "actions",
        button("Open in the editor", open),
        bundleButton("Download reduced bundle", this.host.api, crash),
      ),
    ];
  }
}
