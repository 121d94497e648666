// The passes that ran, and the diff of the one that is picked.

import { type Child, el, fill } from "../dom";
import { count, formatNumber, formatTime, searchFor } from "../format";
import { Refusal } from "../http";
import { llvmIr } from "../languages";
import { describeFailure, FAILURES, type Run, tracing } from "../run";
import type { Result, TraceStep } from "../schema";
import { Viewer } from "../widgets/code";
import { checkbox, mount, notice } from "../widgets/controls";
import { DiffPane } from "../widgets/diff-pane";
import { FunctionPicker } from "../widgets/function-picker";
import { Listbox } from "../widgets/listbox";
import type { Host, View } from "./view";

/** A trace gives no name for a function that has none. */
function subjectOf(step: TraceStep, hasUnnamed: boolean): string {
  return step.function || (hasUnnamed ? "the module or an unnamed function" : "the module");
}

function renderStep(step: TraceStep, hasUnnamed: boolean): Child[] {
  const kind = step.unfinished ? "failed" : step.changed ? "" : "muted";
  return [
    el("span", { className: `step-pass ${kind}`, title: step.pass }, step.pass),
    el("span", "step-note", step.unfinished ? "unfinished" : formatTime(step.time_ms)),
    el("span", "step-function", subjectOf(step, hasUnnamed)),
    el("span", "step-note", step.stage === "codegen" && "codegen"),
  ];
}

function searchedText({ pass, function: name, stage }: TraceStep): string {
  return `${pass} ${name ? `@${name}` : ""} ${stage === "codegen" ? stage : ""}`;
}

/** A job that meets a limit, or that crashes by chance, need not end in the same place twice. */
function describeSecondJob(first: Result, traced: Result): string | undefined {
  const agree = first.status === "crash" && first.crash?.signature === traced.crash?.signature;
  if (first === traced || !first.crash || agree) return undefined;
  const ending = traced.status === "ok" ? "It finished" : describeFailure(traced);
  return `These steps are from a second job, with tracing. The first job: ${describeFailure(first)}. The second: ${ending}.`;
}

export class PipelineView implements View {
  private readonly filter = el("input", {
    type: "search",
    className: "grow",
    placeholder: "Pass or function",
  });
  private readonly unchanged: HTMLLabelElement;
  private readonly functions: FunctionPicker;
  private readonly secondJob = el("p", "caveat");
  private readonly summary = el("span", "muted");
  private readonly list: Listbox<TraceStep>;
  private readonly heading = el("div", "step-heading");
  private readonly detail = el("div", "column");
  private readonly pane: DiffPane;
  private readonly viewer = new Viewer("What the pass was given");
  readonly element: HTMLElement;
  private hasUnnamed = false;

  constructor(private readonly host: Host) {
    this.filter.ariaLabel = "Filter by pass or function";
    this.filter.oninput = (): void => {
      const { trace_filter, trace_step } = host.state();
      // The step that a filter led to stays when the filter goes.
      const stays = trace_filter.startsWith(this.filter.value) ? this.list.picked?.step : undefined;
      host.change({ trace_filter: this.filter.value, trace_step: stays ?? trace_step });
    };
    this.functions = new FunctionPicker(host);
    this.unchanged = checkbox("Unchanged too", false, (checked) => host.change({ trace_unchanged: checked }));
    this.list = new Listbox(
      "Steps",
      (step) => renderStep(step, this.hasUnnamed),
      ({ step }) => host.change({ trace_step: step }),
    );
    this.pane = new DiffPane(host);
    const bar = el("div", "bar", this.functions.element, this.filter, this.unchanged, this.summary);
    const body = el("div", "pipeline", this.list.element, el("div", "column", this.heading, this.detail));
    this.element = el("div", "column content", bar, this.secondJob, body);
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const traced = run.result.trace ? run.result : await run.variant(tracing(run.request));
    signal.throwIfAborted();
    const trace = traced.trace ?? [];
    if (trace.length === 0 && traced.status !== "ok") throw new Error(describeFailure(traced));
    this.hasUnnamed = /^\s*define [^@\n]*@\d+\(/m.test(run.subject.text);
    void this.functions.show(run, this.host.state().function);
    fill(this.secondJob, describeSecondJob(run.result, traced));
    const [step, hidden] = this.showList(trace);
    fill(
      this.heading,
      ...(step
        ? [el("b", {}, step.pass), ` on ${subjectOf(step, this.hasUnnamed)} · step ${formatNumber(step.step)}`]
        : []),
    );
    if (!step) return mount(this.detail, this.explainEmpty(trace, hidden));
    if (!step.changed && !step.unfinished) return mount(this.detail, notice("This pass changed nothing"));
    const { before = "", after = "" } = await this.fetchStep(run, traced, step.step, signal);
    const place = { topic: `${run.subject.id},${step.step}` };
    if (step.unfinished) {
      this.heading.append(el("div", "failed", `${FAILURES[traced.status]} here. This is what the pass was given.`));
      mount(this.detail, this.viewer.element);
      this.viewer.show(before, place, llvmIr);
    } else {
      mount(this.detail, this.pane.element);
      await this.pane.show({ title: "Before", text: before }, { title: "After", text: after }, llvmIr, place, signal);
    }
  }

  /** Returns the step that is picked, and how many match but are hidden as unchanged. */
  private showList(trace: TraceStep[]): [TraceStep | undefined, number] {
    const { trace_filter, trace_unchanged, trace_step, function: only } = this.host.state();
    if (this.filter.value !== trace_filter) this.filter.value = trace_filter;
    (this.unchanged.control as HTMLInputElement).checked = trace_unchanged;
    const matches = searchFor(trace_filter);
    const isChosen = ({ function: name = "" }: TraceStep): boolean =>
      !only || name === (only.startsWith("@") ? "" : only);
    const matching = trace.filter((step) => isChosen(step) && matches(searchedText(step)));
    const steps = matching.filter((step) => trace_unchanged || step.changed || step.unfinished);
    const hidden = matching.length - steps.length;
    const picked = steps.findIndex(({ step, unfinished }) => (trace_step < 0 ? unfinished : step >= trace_step));
    const index = Math.max(picked, 0);
    const changes = trace.filter((step) => step.changed).length;
    fill(
      this.summary,
      `${count(changes, "change")} in ${count(trace.length, "step")}`,
      hidden > 0 && `, ${formatNumber(hidden)} unchanged hidden`,
    );
    this.list.show(steps, index);
    return [steps[index], hidden];
  }

  private explainEmpty(trace: TraceStep[], hidden: number): HTMLElement {
    if (trace.length === 0) return notice("No pass ran", el("p", {}, "Name some passes, or ask for assembly."));
    if (hidden === 0) return notice("No step matches the filter and the function");
    return notice("No such step changed anything", el("p", {}, `“Unchanged too” shows ${count(hidden, "step")}.`));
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
}
