// A crash with its stack, and the buttons that reduce it and fetch its bundle.
import { el, fill } from "../dom";
import { describeJobLimit } from "../messages";
import { FAILURES, type Run } from "../run";
import type { Crash } from "../schema";
import { button, facts } from "../widgets/controls";
import { bundleButton, ReductionPanel } from "./reduction";
import type { Host } from "./view";

export class CrashPanel {
  readonly element = el("div", { className: "page crash", tabIndex: 0 });
  private readonly reduction: ReductionPanel;
  private shown?: Crash;

  constructor(private readonly host: Host) {
    this.reduction = new ReductionPanel(host, "crash");
  }

  show(run: Run, crash: Crash): void {
    if (crash === this.shown) return;
    this.shown = crash;
    this.reduction.offer(run, crash, run.request);
    const traced = button("See the passes before it", () =>
      this.host.change({ tab: "pipeline", trace_step: -1, trace_filter: "", function: "" }),
    );
    const stack = crash.stack?.map((frame) => el("li", {}, frame)) ?? [];
    const limit = describeJobLimit(run.result.status, run.request, this.host.api.info);
    fill(
      this.element,
      el("h2", {}, FAILURES[run.result.status]),
      limit ? el("p", {}, limit) : crash.message && el("pre", "crash-message", crash.message),
      facts([
        ["Pass", crash.pass],
        ["Function", crash.function],
        ["Stage", crash.stage],
        ["Cause", crash.signal ?? crash.kind.replaceAll("_", " ")],
        ["LLVM", run.result.llvm_version],
      ]),
      el("div", "actions", this.reduction.starter, bundleButton("Download bundle", this.host.api, crash), traced),
      this.reduction.element,
      stack.length > 0 && el("h3", {}, "Stack"),
      el("ol", { className: "stack", start: 0 }, ...stack),
    );
  }
}
