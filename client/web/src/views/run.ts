// What the program does in the server's interpreter: its output, or its undefined behaviour.
import { type Child, el, fill } from "../dom";
import { formatNumber, sentence } from "../format";
import { inPageTerms } from "../messages";
import { type Run, succeeded } from "../run";
import type { Diagnostic, RunReport } from "../schema";
import { Viewer } from "../widgets/code";
import { type Choice, facts, Switcher } from "../widgets/controls";
import { CallInputs, factsOfFault } from "./call";
import type { Host, View } from "./view";

const STAGES: Choice[] = [
  ["before", "As written"],
  ["after", "After passes"],
];
const OUTCOMES: Record<RunReport["outcome"], [title: string, kind: string]> = {
  finished: ["The program finished", "passed"],
  undefined_behaviour: ["Undefined behaviour", "failed"],
  deadlock: ["The program's threads wait for ever", "failed"],
  step_limit: ["The program did not finish within the interpreter's steps", "unsure"],
  unsupported: ["The interpreter cannot run this", "unsure"],
};

function textOf(value: unknown): Child {
  if (value === undefined || (Array.isArray(value) && value.length === 0)) return undefined;
  return [value]
    .flat()
    .map((each) => (typeof each === "object" ? JSON.stringify(each) : String(each)))
    .join("; ");
}

export class RunView implements View {
  private readonly call: CallInputs;
  private readonly stages: Switcher;
  private readonly page = el("div", "page verdict");
  private readonly printed = new Viewer("What the program printed");
  readonly element: HTMLElement;
  finding?: Diagnostic;

  constructor(private readonly host: Host) {
    this.call = new CallInputs(host, ["main", "Arguments, such as 12, i32[1, 2]"]);
    this.stages = new Switcher("Stage", (stage) => host.change({ run_stage: stage }));
    const heading = el("div", "side-heading", el("b", {}, "Printed"));
    const bar = el("div", "bar", ...this.call.elements, this.stages.element);
    this.element = el("div", "column", bar, el("div", "column content", this.page, heading, this.printed.element));
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const asWritten = this.host.state().run_stage !== "after";
    this.stages.show(STAGES, asWritten ? "before" : "after");
    const changes = { ...this.call.show(), emit: undefined, passes: asWritten ? undefined : run.request.passes };
    const report = succeeded(await run.variant(changes, "run")).reports.run;
    signal.throwIfAborted();
    if (!report) throw new Error("The server gave no report of the run.");
    const [title, kind] = OUTCOMES[report.outcome];
    // The passes leave nothing that could be found in the editor.
    const isInText = kind === "failed" && !changes.passes;
    this.finding = isInText ? run.locate(report) : undefined;
    fill(
      this.page,
      el("h2", kind, title),
      report.message && el("p", "sentence", sentence(inPageTerms(report.message))),
      facts([
        ["Returned", textOf(report.value)],
        ["Exit status", textOf(report.exit_status)],
        ["Memory at the end", textOf(report.memory)],
        ["Function", report.function],
        ...factsOfFault(this.host, report, this.finding),
        ["Depends on", textOf(report.depends_on)],
        ["Steps", report.steps !== undefined && formatNumber(report.steps)],
        ["Standard error", report.stderr && el("pre", "crash-message", report.stderr)],
      ]),
    );
    this.printed.show(report.stdout ?? "", { topic: run.subject.id });
  }
}
