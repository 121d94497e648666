// The GPU kernels, each with its launch bounds, resources and call graph.
import { el, fill } from "../dom";
import { count, formatNumber } from "../format";
import type { Run } from "../run";
import type { Kernel } from "../schema";
import { type Choice, facts, Switcher, select, setChoices } from "../widgets/controls";
import { type Graph, type GraphNode, GraphPane } from "../widgets/graph";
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
  const marks = new Map<string, GraphNode["mark"]>([[name, ["root", "kernel"]]]);
  for (const each of undefined_callees) marks.set(each, ["absent", "undefined"]);
  for (const each of indirect_calls) marks.set(each, ["warned", "calls a pointer"]);
  for (const each of recursion) marks.set(each, ["cyclic", "recursive"]);
  const names = new Set([name, ...calls.flatMap(({ caller, callee }) => [caller, callee])]);
  return {
    nodes: Array.from(names, (each) => ({ name: each, mark: marks.get(each) })),
    edges: calls.map(({ caller, callee }) => ({ from: caller, to: callee, back: false })),
  };
}

function resourceTiles(resources: Record<string, number>): HTMLElement {
  const tiles = Object.entries(RESOURCES).map(([key, label]) => {
    const value = resources[key];
    return value !== undefined && el("div", {}, el("dt", {}, label), el("dd", {}, formatNumber(value)));
  });
  return el("dl", "tiles", ...tiles);
}

/** Only AMDGPU's code generator counts resources, so it is run for them if the output did not need it. */
async function kernelsWithResources(run: Run): Promise<Kernel[]> {
  const generated = !["ir", "bitcode", "none"].includes(run.request.emit ?? "ir");
  const result = generated || !run.triple?.startsWith("amdgcn") ? run.result : await run.variant({ emit: "asm" });
  return result.reports.kernels ?? [];
}

export class KernelsView implements View {
  private readonly kernels: HTMLSelectElement;
  private readonly stages: Switcher;
  private readonly summary = el("span", "grow muted");
  private readonly details = el("div", "kernel-details");
  private readonly pane = new GraphPane("Call graph");
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.kernels = select("Kernel", (kernel) => host.change({ kernel }));
    this.stages = new Switcher("Stage", (stage) => host.change({ kernel_stage: stage }));
    const bar = el("div", "bar", this.kernels, this.summary, this.stages.element);
    const heading = el("div", "side-heading", el("b", {}, "Call graph"));
    this.element = el("div", "column content", bar, this.details, heading, this.pane.element);
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    run.requireValidInput();
    const { kernel: wanted, kernel_stage } = this.host.state();
    const stage = kernel_stage === "before" ? "before" : "after";
    const [{ reports }, counted] = await Promise.all([run[stage]("none", "list-kernels"), kernelsWithResources(run)]);
    signal.throwIfAborted();
    const kernels = reports.kernels ?? [];
    const kernel = kernels.find(({ name }) => name === wanted) ?? kernels[0];
    this.stages.show(STAGES, stage);
    if (!kernel) throw new Error("The module has no GPU kernel");
    setChoices(
      this.kernels,
      kernels.map(({ name }) => [name, `@${name}`]),
      kernel.name,
    );
    fill(this.summary, count(kernels.length, "kernel"));
    const resources = counted.find(({ name }) => name === kernel.name)?.resources;
    const bounds = Object.entries(kernel.launch_bounds ?? {}).map(
      ([name, value]) => `${name.replaceAll("_", " ")} ${[value].flat().join(", ")}`,
    );
    fill(
      this.details,
      resources && resourceTiles(resources),
      facts([
        ["Marked by", kernel.marked_by],
        ["Launch bounds", bounds.join("; ") || "none"],
        ["Resources", !resources && "known only when code is generated for AMDGPU, or a cubin is made"],
        ["No kernel reaches", reports.unreached_functions?.join(", ")],
      ]),
    );
    await this.pane.show(graphOf(kernel), signal);
  }
}
