// Whether the compile changes what the program does: the verdict, the call that shows it, and the guilty pass's diff.
import { type Child, el, fill } from "../dom";
import { count, sentence } from "../format";
import { llvmIr } from "../languages";
import { inPageTerms } from "../messages";
import { type Run, succeeded } from "../run";
import type { CheckReport, Diagnostic } from "../schema";
import { facts } from "../widgets/controls";
import { DiffPane } from "../widgets/diff-pane";
import { CallInputs, factsOfFault } from "./call";
import { bundleButton, ReductionPanel } from "./reduction";
import type { Host, View } from "./view";

const MOST_LISTED = 200;
const VERDICTS: Record<CheckReport["verdict"], [title: string, kind: string]> = {
  same: ["No difference was found, which is no proof", "passed"],
  miscompile: ["Miscompiled", "failed"],
  undefined_behaviour: ["The input has undefined behaviour", "failed"],
  inconclusive: ["The check cannot tell", "unsure"],
};

function code(text?: string): Child {
  return text !== undefined && el("code", {}, text);
}

function factsOfVerdict(report: CheckReport): [string, Child][] {
  const { function: name, pass, pass_function, why_no_pass } = report;
  return [
    ["Call", name && code(`@${name}(${report.arguments ?? ""})`)],
    ["Expected", code(report.expected)],
    ["Got", code(report.got)],
    ["Stage", report.stage],
    ["Guilty pass", pass ? `${pass}${pass_function ? ` on @${pass_function}` : ""}` : why_no_pass],
    ["Coverage", report.coverage?.summary],
  ];
}

function listNotCompared({ coverage }: CheckReport): Child {
  const all = coverage?.not_compared ?? [];
  const rows = all.slice(0, MOST_LISTED).map((each): [string, Child] => [`@${each.function}`, each.reason]);
  const summary = `Not compared: ${count(all.length, "case")}${rows.length < all.length ? `, of which these are the first` : ""}`;
  return all.length > 0 && el("details", {}, el("summary", {}, summary), facts(rows));
}

export class CheckView implements View {
  private readonly call: CallInputs;
  private readonly page = el("div", "page verdict");
  private readonly reduction: ReductionPanel;
  private readonly pane: DiffPane;
  readonly element: HTMLElement;
  finding?: Diagnostic;

  constructor(private readonly host: Host) {
    this.call = new CallInputs(host, ["main, or else all", "Arguments; made up if you give none"]);
    this.reduction = new ReductionPanel(host, "miscompile");
    this.pane = new DiffPane(host);
    const bar = el("div", "bar", ...this.call.elements);
    this.element = el("div", "column", bar, el("div", "column content", this.page, this.pane.element));
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const call = this.call.show();
    const { record } = run.subject;
    const isRecorded =
      record?.result.reports.check &&
      record.request.function === call.function &&
      record.request.arguments === call.arguments;
    const { reports, crash } = succeeded(isRecorded ? record.result : await run.variant(call, "check"));
    signal.throwIfAborted();
    const report = reports.check;
    if (!report) throw new Error("The server gave no report of the check.");
    const [title, kind] = VERDICTS[report.verdict];
    this.finding = report.verdict === "undefined_behaviour" ? run.locate(report) : undefined;
    if (crash) this.reduction.offer(run, crash, { ...run.request, ...call, miscompile: true });
    fill(
      this.page,
      el("h2", kind, title),
      report.message && el("p", "sentence", sentence(inPageTerms(report.message))),
      facts([...factsOfVerdict(report), ...factsOfFault(this.host, report, this.finding)]),
      listNotCompared(report),
      crash && el("div", "actions", this.reduction.starter, bundleButton("Download bundle", this.host.api, crash)),
      crash && this.reduction.element,
    );
    const { before, after, pass } = report;
    this.pane.element.hidden = before === undefined || after === undefined;
    if (before === undefined || after === undefined) return;
    const sides = [
      { title: `Before ${pass}`, text: before },
      { title: "After", text: after },
    ] as const;
    await this.pane.show(...sides, llvmIr, { topic: run.subject.id }, signal);
  }
}
