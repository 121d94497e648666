// The right half: the tabs, and the one view that is open. Closed views ask the server for nothing.
import { byId, el, fill, Latest } from "../dom";
import { messageOf } from "../format";
import type { Run } from "../run";
import type { Diagnostic } from "../schema";
import { button, Switcher } from "../widgets/controls";
import { CfgView } from "./cfg";
import { CheckView } from "./check";
import { CompareView } from "./compare";
import { DiffView } from "./diff";
import { KernelsView } from "./kernels";
import { OutputView } from "./output";
import { PipelineView } from "./pipeline";
import { RunView } from "./run";
import type { Host, View } from "./view";

const TABS: [id: string, label: string, view: new (host: Host) => View][] = [
  ["output", "Output", OutputView],
  ["diff", "Diff", DiffView],
  ["pipeline", "Pipeline", PipelineView],
  ["cfg", "CFG", CfgView],
  ["kernels", "Kernels", KernelsView],
  ["compare", "Compare", CompareView],
  ["run", "Run", RunView],
  ["check", "Check", CheckView],
];

export class Tabs {
  private readonly element = byId("views");
  private readonly tabs: Switcher;
  private readonly widen: HTMLButtonElement;
  private readonly problem = el("div", { className: "view-problem", role: "status" });
  private readonly panel = el("div", { className: "view", role: "tabpanel" });
  private readonly views: Map<string, View>;
  /** The views that hold something of this module, which is better than nothing while it has errors. */
  private readonly filled = new Set<View>();
  private readonly latest = new Latest();

  constructor(private readonly host: Host) {
    this.tabs = new Switcher("Views", (tab) => host.change({ tab }), "tab");
    this.widen = button("", () => host.change({ editor_hidden: !host.state().editor_hidden }), "quiet");
    this.views = new Map(TABS.map(([id, , view]) => [id, new view(host)]));
    this.panel.append(this.problem, ...Array.from(this.views.values(), (view) => view.element));
    fill(this.element, el("div", "pane-heading", this.tabs.element, this.widen), this.panel);
  }

  /** For when another module is opened. */
  forget(): void {
    this.filled.clear();
  }

  /**
   * Shows a run, the reason why there is none, or with nothing that one is on its way.
   * Gives what the view has found, unless another call has taken over.
   */
  async show(run: Run | Error | undefined): Promise<Diagnostic[] | undefined> {
    const signal = this.latest.next();
    const view = this.select();
    this.element.ariaBusy = "true";
    this.panel.classList.toggle("blank", !this.filled.has(view));
    if (!this.filled.has(view)) fill(this.problem);
    if (!run) return undefined;
    const findings: Diagnostic[] = [];
    try {
      if (run instanceof Error) throw run;
      await view.show(run, signal);
      signal.throwIfAborted();
      this.filled.add(view);
      if (view.finding) findings.push(view.finding);
      this.panel.classList.remove("blank");
      fill(this.problem);
    } catch (error) {
      if (signal.aborted) return undefined;
      fill(
        this.problem,
        el("span", "sentence", messageOf(error)),
        this.filled.has(view) && el("small", {}, "Below is an earlier result."),
      );
    }
    this.element.ariaBusy = "false";
    return findings;
  }

  private select(): View {
    const { tab, editor_hidden } = this.host.state();
    const open = this.views.has(tab) ? tab : "output";
    this.tabs.show(
      TABS.map(([id, label]) => [id, label]),
      open,
    );
    this.panel.ariaLabel = TABS.find(([id]) => id === open)?.[1] ?? "";
    fill(this.widen, editor_hidden ? "Show editor" : "Hide editor");
    byId("panes").classList.toggle("editor-hidden", editor_hidden);
    const home = editor_hidden ? this.element : byId("source");
    if (byId("diagnostics").parentElement !== home) home.append(byId("diagnostics"));
    for (const [id, view] of this.views) view.element.hidden = id !== open;
    return this.views.get(open) as View;
  }
}
