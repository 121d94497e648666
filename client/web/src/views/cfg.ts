// A function's control flow before and after the passes, as the server's check-cfg reports it.
import { el, fill } from "../dom";
import { count } from "../format";
import type { Run } from "../run";
import type { Cfg } from "../schema";
import { checkbox, notice } from "../widgets/controls";
import { FunctionPicker } from "../widgets/function-picker";
import { type Graph, GraphPane, marksOf } from "../widgets/graph";
import type { Host, View } from "./view";

/** All functions at once, so that picking another runs nothing. */
async function cfgsOf(run: Run, stage: "before" | "after"): Promise<Map<string, Cfg>> {
  const { cfg = [] } = await run.analyse(stage, "function(check-cfg<instructions>)");
  return new Map(cfg.map((each) => [each.function, each]));
}

/** Without names, functions can be paired only while the passes leave their numbers alone. */
function unnamedIn(cfgs: Map<string, Cfg>): string {
  return [...cfgs.keys()].filter((name) => name.startsWith("@")).join();
}

function graphOf(cfg: Cfg, withInstructions: boolean): Graph {
  const marks = marksOf(
    [cfg.loops.map(({ header }) => header), "cyclic", "loop"],
    [cfg.irreducible_cycles.flatMap((cycle) => cycle.blocks), "warned", "irreducible"],
    [cfg.unreachable, "absent", "unreachable"],
  );
  const backEdges = new Set(cfg.back_edges.map(({ from, to }) => `${from}\0${to}`));
  return {
    nodes: cfg.blocks.map(({ name, text }) => ({
      name,
      mark: marks.get(name),
      text: withInstructions ? text?.replace(/^ {2}/gm, "").trimEnd() : undefined,
    })),
    edges: cfg.blocks.flatMap(({ name, successors }) =>
      Array.from(new Set(successors), (to) => ({ from: name, to, back: backEdges.has(`${name}\0${to}`) })),
    ),
  };
}

class CfgSide {
  private readonly summary = el("span", "muted");
  private readonly pane: GraphPane;
  private readonly missing: HTMLElement;
  readonly element: HTMLElement;

  constructor(title: string, whenMissing: string) {
    this.pane = new GraphPane(`CFG ${title.toLowerCase()}`);
    this.missing = notice(whenMissing);
    const heading = el("div", "side-heading", el("b", {}, title), this.summary);
    this.element = el("div", "column", heading, this.pane.element, this.missing);
  }

  async show(cfg: Cfg | undefined, withInstructions: boolean, topic: string, signal: AbortSignal): Promise<void> {
    this.pane.element.hidden = !cfg;
    this.missing.hidden = Boolean(cfg);
    if (cfg) await this.pane.show(graphOf(cfg, withInstructions), topic, signal);
    fill(this.summary, cfg && `${count(cfg.blocks.length, "block")} · ${count(cfg.back_edges.length, "back edge")}`);
  }
}

export class CfgView implements View {
  private readonly functions: FunctionPicker;
  private readonly note = el("span", "grow failed");
  private readonly instructions: HTMLLabelElement;
  private readonly before = new CfgSide("Before", "The passes made this function");
  private readonly after = new CfgSide("After", "The passes removed this function");
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.functions = new FunctionPicker(host);
    this.instructions = checkbox("Instructions", true, (checked) => host.change({ cfg_instructions: checked }));
    const bar = el(
      "div",
      "bar",
      this.functions.element,
      this.instructions,
      this.note,
      el("span", "legend", "back edge"),
    );
    this.element = el("div", "column content", bar, el("div", "sides", this.before.element, this.after.element));
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    run.requireValidInput();
    const [before, after] = await Promise.all([cfgsOf(run, "before"), cfgsOf(run, "after")]);
    signal.throwIfAborted();
    const names = [...new Set([...before.keys(), ...after.keys()])];
    const { function: wanted, cfg_instructions } = this.host.state();
    const name = names.includes(wanted) ? wanted : (names.find((each) => after.has(each)) ?? names[0]);
    if (name === undefined) throw new Error("The module defines no function");
    (this.instructions.control as HTMLInputElement).checked = cfg_instructions;
    const mayDiffer = name.startsWith("@") && unnamedIn(before) !== unnamedIn(after);
    fill(this.note, mayDiffer && "The passes renumbered the unnamed functions, so these two may not be the same one.");
    const topic = [run.subject.id, name, cfg_instructions].join();
    await Promise.all([
      this.functions.show(run, name, names),
      this.before.show(before.get(name), cfg_instructions, topic, signal),
      this.after.show(after.get(name), cfg_instructions, topic, signal),
    ]);
  }
}
