// A function's control flow before and after the passes, as the server's check-cfg reports it.
import { el, fill } from "../dom";
import { count } from "../format";
import type { Run } from "../run";
import type { Cfg, Result } from "../schema";
import { checkbox, notice, select, setChoices } from "../widgets/controls";
import { type Graph, type GraphNode, GraphPane } from "../widgets/graph";
import type { Host, View } from "./view";

/** The user's own pipeline may report too. Ours comes last, and so wins. */
function cfgsOf(result: Result): Map<string, Cfg> {
  return new Map(result.reports.cfg?.map((cfg) => [cfg.function, cfg]));
}

function graphOf(cfg: Cfg, withInstructions: boolean): Graph {
  const marks = new Map<string, GraphNode["mark"]>();
  for (const name of cfg.irreducible_cycles.flatMap((cycle) => cycle.blocks))
    marks.set(name, ["warned", "irreducible"]);
  for (const { header } of cfg.loops) marks.set(header, ["cyclic", "loop"]);
  for (const name of cfg.unreachable) marks.set(name, ["absent", "unreachable"]);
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

  async show(cfg: Cfg | undefined, withInstructions: boolean, signal: AbortSignal): Promise<void> {
    this.pane.element.hidden = !cfg;
    this.missing.hidden = Boolean(cfg);
    if (cfg) await this.pane.show(graphOf(cfg, withInstructions), signal);
    fill(this.summary, cfg && `${count(cfg.blocks.length, "block")} · ${count(cfg.back_edges.length, "back edge")}`);
  }
}

export class CfgView implements View {
  private readonly functions: HTMLSelectElement;
  private readonly instructions: HTMLLabelElement;
  private readonly before = new CfgSide("Before", "The passes made this function");
  private readonly after = new CfgSide("After", "The passes removed this function");
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.functions = select("Function", (name) => host.change({ cfg_function: name }));
    this.instructions = checkbox("Instructions", true, (checked) => host.change({ cfg_instructions: checked }));
    const bar = el(
      "div",
      "bar",
      this.functions,
      this.instructions,
      el("span", "grow"),
      el("span", "legend", "back edge"),
    );
    this.element = el("div", "column content", bar, el("div", "sides", this.before.element, this.after.element));
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    // All functions at once, so that picking another does not run the pipeline again.
    const results = await run.beforeAndAfter("none", "function(check-cfg<instructions>)");
    signal.throwIfAborted();
    const [before, after] = [cfgsOf(results[0]), cfgsOf(results[1])];
    const names = [...new Set([...before.keys(), ...after.keys()])];
    const { cfg_function, cfg_instructions } = this.host.state();
    const name = names.includes(cfg_function) ? cfg_function : (names.find((each) => after.has(each)) ?? names[0]);
    if (name === undefined) throw new Error("The module defines no function");
    setChoices(
      this.functions,
      names.map((each) => [each, `@${each}`]),
      name,
    );
    (this.instructions.control as HTMLInputElement).checked = cfg_instructions;
    await Promise.all([
      this.before.show(before.get(name), cfg_instructions, signal),
      this.after.show(after.get(name), cfg_instructions, signal),
    ]);
  }
}
