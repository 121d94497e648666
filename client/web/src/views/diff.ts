// The IR before and after the passes. LLVM prints both, so comments and spacing do not count as changes.
import { el } from "../dom";
import { llvmIr } from "../languages";
import type { Run } from "../run";
import { DiffPane } from "../widgets/diff-pane";
import type { Host, View } from "./view";

export class DiffView implements View {
  private readonly pane: DiffPane;
  readonly element: HTMLElement;

  constructor(host: Host) {
    this.pane = new DiffPane(host);
    this.element = el("div", "column content", this.pane.element);
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const [before, after] = await run.beforeAndAfter("ir");
    const input = { title: "Input", text: before.output?.text ?? "" };
    await this.pane.show(input, { title: "After the passes", text: after.output?.text ?? "" }, llvmIr, signal);
  }
}
