// The passes that ran, and the diff of the one that is picked.
import { Refusal } from "../api";
import { type Child, el, fill } from "../dom";
import { count, formatNumber, formatTime } from "../format";
import { llvmIr } from "../languages";
import { describeFailure, FAILURES, type Run, tracing } from "../run";
import type { Result, TraceStep } from "../schema";
import { Viewer } from "../widgets/code";
import { checkbox, notice } from "../widgets/controls";
import { DiffPane } from "../widgets/diff-pane";
import { Listbox } from "../widgets/listbox";
import type { Host, View } from "./view";

function subjectOf(step: TraceStep): string {
  return step.function ?? "the module";
}

function renderStep(step: TraceStep): Child[] {
  const kind = step.unfinished ? "failed" : step.changed ? "" : "muted";
  return [
    el("span", { className: `step-pass ${kind}`, title: step.pass }, step.pass),
    el("span", "step-note", step.unfinished ? "unfinished" : formatTime(step.time_ms)),
    el("span", "step-function", subjectOf(step)),
    el("span", "step-note", step.stage === "codegen" && "codegen"),
  ];
}

export class PipelineView implements View {
  private readonly filter = el("input", {
    type: "search",
    className: "grow",
    placeholder: "Filter by pass or function",
  });
  private readonly unchanged: HTMLLabelElement;
  private readonly summary = el("span", "muted");
  private readonly list: Listbox<TraceStep>;
  private readonly heading = el("div", "step-heading");
  private readonly detail = el("div", "column");
  private readonly pane: DiffPane;
  private readonly viewer = new Viewer("What the pass was given");
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.filter.ariaLabel = this.filter.placeholder;
    this.filter.oninput = (): void => host.change({ trace_filter: this.filter.value });
    this.unchanged = checkbox("Unchanged too", false, (checked) => host.change({ trace_unchanged: checked }));
    this.list = new Listbox("Steps", renderStep, ({ step }) => host.change({ trace_step: step }));
    this.pane = new DiffPane(host);
    const bar = el("div", "bar", this.filter, this.unchanged, this.summary);
    const body = el("div", "pipeline", this.list.element, el("div", "column", this.heading, this.detail));
    this.element = el("div", "column content", bar, body);
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const traced = run.result.trace ? run.result : await run.variant(tracing(run.request));
    signal.throwIfAborted();
    const trace = traced.trace ?? [];
    if (trace.length === 0 && traced.status !== "ok") throw new Error(describeFailure(traced));
    const step = this.showList(trace);
    fill(
      this.heading,
      ...(step ? [el("b", {}, step.pass), ` on ${subjectOf(step)} · step ${formatNumber(step.step)}`] : []),
    );
    if (!step) return this.mount(this.explainEmpty(trace));
    if (!step.changed && !step.unfinished) return this.mount(notice("This pass changed nothing"));
    const { before = "", after = "" } = await this.fetchStep(run, traced, step.step, signal);
    if (step.unfinished) {
      this.heading.append(el("div", "failed", `${FAILURES[traced.status]} here. This is what the pass was given.`));
      this.mount(this.viewer.element);
      this.viewer.show(before, llvmIr);
    } else {
      this.mount(this.pane.element);
      await this.pane.show({ title: "Before", text: before }, { title: "After", text: after }, llvmIr, signal);
    }
  }

  /** Returns the step that is picked. */
  private showList(trace: TraceStep[]): TraceStep | undefined {
    const { trace_filter, trace_unchanged, trace_step } = this.host.state();
    this.filter.value = trace_filter;
    (this.unchanged.control as HTMLInputElement).checked = trace_unchanged;
    const words = trace_filter.toLowerCase().split(" ").filter(Boolean);
    const steps = trace.filter(
      (step) =>
        (trace_unchanged || step.changed || step.unfinished) &&
        words.every((word) => `${step.pass} ${step.function ?? ""}`.toLowerCase().includes(word)),
    );
    const picked = steps.findIndex(({ step, unfinished }) => (trace_step < 0 ? unfinished : step >= trace_step));
    const index = Math.max(picked, 0);
    const changes = trace.filter((step) => step.changed).length;
    fill(this.summary, `${count(changes, "change")} in ${count(trace.length, "step")}`);
    this.list.show(steps, index);
    return steps[index];
  }

  private explainEmpty(trace: TraceStep[]): HTMLElement {
    if (trace.length === 0) return notice("No pass ran", el("p", {}, "Name some passes, or ask for assembly."));
    return notice(this.host.state().trace_filter ? "No step matches the filter" : "No pass changed anything");
  }

  /** The cache may have dropped the trace since, and then compiling again brings it back. */
  private async fetchStep(run: Run, traced: Result, step: number, signal: AbortSignal): Promise<TraceStep> {
    const { api } = this.host;
    try {
      return await api.traceStep(traced, step, signal);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      Object.assign(traced, { url: (await api.compile({ ...run.request, ...tracing(run.request) }, signal)).url });
      return api.traceStep(traced, step, signal);
    }
  }

  private mount(element: HTMLElement): void {
    if (element.parentElement !== this.detail) fill(this.detail, element);
  }
}
