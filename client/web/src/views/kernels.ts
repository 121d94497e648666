// A table of the GPU kernels and their resources, and the launch bounds and call graph of one.
import { type Child, el, fill } from "../dom";
import { count, formatNumber } from "../format";
import type { Run } from "../run";
import type { FunctionName, Kernel } from "../schema";
import { button, type Choice, facts, mount, notice, Switcher } from "../widgets/controls";
import { demangle, FunctionPicker, labelOf } from "../widgets/function-picker";
import { type Graph, GraphPane, marksOf } from "../widgets/graph";
import { countResources, type Resources } from "./resources";
import type { Host, View } from "./view";

const STAGES: Choice[] = [
  ["before", "Before"],
  ["after", "After passes"],
];
const RESOURCES: Record<string, string> = {
  sgprs: "SGPRs",
  vgprs: "VGPRs",
  agprs: "AGPRs",
  lds_bytes: "LDS bytes",
  scratch_bytes: "Scratch bytes",
  sgpr_spills: "SGPR spills",
  vgpr_spills: "VGPR spills",
  wavefront_size: "Wave size",
  occupancy: "Occupancy",
  registers: "Registers",
  shared_bytes: "Shared bytes",
  stack_bytes: "Stack bytes",
  spill_store_bytes: "Spill store bytes",
  spill_load_bytes: "Spill load bytes",
};

function graphOf({ name, calls = [], recursion = [], indirect_calls = [], undefined_callees = [] }: Kernel): Graph {
  const marks = marksOf(
    [[name], "root", "kernel"],
    [undefined_callees, "absent", "undefined"],
    [indirect_calls, "warned", "calls a pointer"],
    [recursion, "cyclic", "recursive"],
  );
  const names = new Set([name, ...calls.flatMap(({ caller, callee }) => [caller, callee])]);
  return {
    nodes: Array.from(names, (each) => ({ name: each, mark: marks.get(each) })),
    edges: calls.map(({ caller, callee }) => ({ from: caller, to: callee, back: false })),
  };
}

function factsOf(kernel: Kernel, unreached?: string[]): HTMLElement {
  const bounds = Object.entries(kernel.launch_bounds ?? {}).map(
    ([name, value]) => `${name.replaceAll("_", " ")} ${[value].flat().join(", ")}`,
  );
  return facts([
    ["Marked by", kernel.marked_by],
    ["Launch bounds", bounds.join("; ") || "none"],
    ["No kernel reaches", unreached?.join(", ")],
  ]);
}

export class KernelsView implements View {
  private readonly functions: FunctionPicker;
  private readonly stages: Switcher;
  private readonly summary = el("span", "grow muted");
  private readonly table = el("div", "kernel-table");
  private readonly details = el("div", "kernel-details");
  private readonly pane = new GraphPane("Call graph");
  private readonly heading = el("div", "side-heading", el("b", {}, "Call graph"));
  private readonly whole = el("div", "column", this.table, this.details, this.heading, this.pane.element);
  private readonly body = el("div", "column content");
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.functions = new FunctionPicker(host);
    this.functions.element.classList.add("content");
    this.summary.classList.add("content");
    this.stages = new Switcher("Stage", (stage) => host.change({ kernel_stage: stage }));
    this.element = el(
      "div",
      "column",
      el("div", "bar", this.functions.element, this.summary, this.stages.element),
      this.body,
    );
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const { function: wanted, kernel_stage } = this.host.state();
    const stage = kernel_stage === "before" ? "before" : "after";
    this.stages.show(STAGES, stage);
    const { kernels = [], unreached_functions } = await run.analyse(stage, "list-kernels");
    signal.throwIfAborted();
    const kernel = kernels.find(({ name }) => name === wanted) ?? kernels[0];
    fill(this.summary, count(kernels.length, "kernel"));
    this.functions.element.hidden = !kernel;
    if (!kernel) return mount(this.body, notice(`The module has no GPU kernel ${stage} the passes`));
    const names = kernels.map(({ name }) => name);
    const [resources, labels] = await Promise.all([
      countResources(run, stage),
      demangle(run, names),
      this.functions.show(run, kernel.name, names),
    ]);
    signal.throwIfAborted();
    mount(this.body, this.whole);
    this.showTable(labels, resources, kernel.name);
    fill(this.details, this.noteOn(resources, stage), factsOf(kernel, unreached_functions));
    await this.pane.show(graphOf(kernel), [run.subject.id, stage, kernel.name].join(), signal);
  }

  private noteOn({ note, failed }: Resources, stage: string): Child {
    const showFailure = (): void => {
      this.host.setFields({ emit: failed });
      this.host.change({ tab: "output" });
    };
    const text = el("span", failed ? "failed" : "muted", note);
    return el("p", "actions", text, failed && stage === "after" && button("Show the failure", showFailure));
  }

  /** `kernel_order` names a column, with a minus in front for the largest first. */
  private showTable(kernels: FunctionName[], { byKernel }: Resources, chosen: string): void {
    const order = this.host.state().kernel_order;
    const [sign, by] = order.startsWith("-") ? [-1, order.slice(1)] : [1, order];
    const amount = ({ name }: FunctionName, key: string): number | undefined => byKernel.get(name)?.[key];
    const compare = (a: FunctionName, b: FunctionName): number =>
      by === "name" ? labelOf(a).localeCompare(labelOf(b)) : (amount(a, by) ?? 0) - (amount(b, by) ?? 0);
    const columns = Object.entries(RESOURCES).filter(([key]) =>
      kernels.some((each) => amount(each, key) !== undefined),
    );
    const heads = [["name", "Kernel"] as const, ...columns].map(([key, label]) => {
      const [first, second] = key === "name" ? [key, `-${key}`] : [`-${key}`, key];
      const sort = button(label, () => this.host.change({ kernel_order: order === first ? second : first }));
      return el("th", { ariaSort: key === by ? (sign > 0 ? "ascending" : "descending") : null }, sort);
    });
    const rows = kernels
      .toSorted((a, b) => sign * compare(a, b))
      .map((each) => {
        const cells = columns.map(([key]) => {
          const value = amount(each, key);
          return el("td", {}, value !== undefined && formatNumber(value));
        });
        const onclick = (): void => this.host.change({ function: each.name });
        const name = el("td", { title: labelOf(each) }, labelOf(each));
        return el("tr", { onclick, ariaSelected: String(each.name === chosen) }, name, ...cells);
      });
    const hadFocus = this.table.contains(document.activeElement);
    fill(
      this.table,
      el("table", { ariaLabel: "Kernels" }, el("thead", {}, el("tr", {}, ...heads)), el("tbody", {}, ...rows)),
    );
    if (hadFocus) this.table.querySelector<HTMLElement>("[aria-sort] button")?.focus();
  }
}
