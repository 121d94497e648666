// Follows one reduction, and shows the case that it ends with.
import { type Api, pause, Refusal } from "../api";
import { flagsOf } from "../commands";
import { type Child, el, fill, Latest } from "../dom";
import { save } from "../files";
import { count, formatBytes, formatTime, messageOf } from "../format";
import { llvmIr } from "../languages";
import type { CompileRequest, Crash, ModuleSize, ReducedCase, Reduction } from "../schema";
import { Viewer } from "../widgets/code";
import { button, facts } from "../widgets/controls";
import { attempt } from "../widgets/dialogs";
import { cleanFields } from "../workspace";
import type { Host } from "./view";

const POLL_MS = 300;
const PHASES: Record<Reduction["phase"], string> = {
  confirm: "Confirming the crash",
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

export function bundleButton(label: string, api: Api, crash: Crash): HTMLElement {
  const element = button(label, async () => {
    element.disabled = true;
    await attempt("Could not make the bundle", async () =>
      save(`crash-${crash.id}.tar.gz`, await api.bundle(crash.id)),
    );
    element.disabled = false;
  });
  return element;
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

export class ReductionPanel {
  readonly element = el("section", { className: "card", ariaLabel: "Reduction", hidden: true });
  private readonly viewer = new Viewer("Reduced module");
  private readonly latest = new Latest();
  private running?: string;

  constructor(private readonly host: Host) {
    addEventListener("pagehide", () => this.cancel());
  }

  discard(): AbortSignal {
    this.cancel();
    this.running = undefined;
    this.element.hidden = true;
    return this.latest.next();
  }

  async start(request: CompileRequest): Promise<void> {
    const signal = this.discard();
    const [title, progress, bar] = [
      el("h3", {}, PHASES.confirm),
      el("p", "muted"),
      el("progress", { ariaLabel: "Reducing" }),
    ];
    fill(
      this.element,
      title,
      bar,
      progress,
      el(
        "div",
        "actions",
        button("Stop", () => this.cancel()),
      ),
    );
    this.element.hidden = false;
    try {
      let reduction = await this.host.api.startReduction(request);
      if (signal.aborted) await this.host.api.cancelReduction(reduction.url);
      signal.throwIfAborted();
      this.running = reduction.url;
      while (reduction.state === "running") {
        fill(title, PHASES[reduction.phase]);
        fill(progress, describeProgress(reduction));
        await pause(POLL_MS, signal);
        reduction = await this.host.api.reduction(reduction.url, signal);
      }
      this.showEnd(reduction);
    } catch (error) {
      if (!signal.aborted) fill(this.element, el("h3", {}, ENDINGS.failed), el("p", "sentence", messageOf(error)));
    }
    if (!signal.aborted) this.running = undefined;
  }

  /** If this is lost, the next poll shows that, or else the reduction's budget ends it. */
  private cancel(): void {
    if (this.running) this.host.api.cancelReduction(this.running).catch(() => undefined);
  }

  private showEnd(reduction: Reduction): void {
    const { state, failure, result } = reduction;
    const reason = failure && el("p", "sentence", new Refusal(failure).message);
    const details = result ? this.describeCase(result) : [];
    fill(this.element, el("h3", {}, ENDINGS[state]), el("p", "muted", describeProgress(reduction)), reason, ...details);
    if (result?.ir) this.viewer.show(result.ir, llvmIr);
  }

  private describeCase({ ir, bitcode, request, crash, versions }: ReducedCase): Child[] {
    const open = button("Open in the editor", () => this.host.open({ ...request, ir, bitcode }));
    return [
      ir && this.viewer.element,
      facts([
        ["Options", flagsOf(cleanFields(request)).join(" ")],
        ...versions.map((version): [string, string] => [`LLVM ${version.llvm_version}`, describeVersion(version)]),
      ]),
      el("div", "actions", open, crash.url && bundleButton("Download reduced bundle", this.host.api, crash)),
    ];
  }
}
