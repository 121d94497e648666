// The IR before and after the passes. LLVM prints both, so comments and spacing do not count as changes.
import { el } from "../dom";
import { llvmIr } from "../languages";
import { type Run, succeeded } from "../run";
import { DiffPane } from "../widgets/diff-pane";
import { FunctionPicker } from "../widgets/function-picker";
import type { Host, View } from "./view";

export class DiffView implements View {
  private readonly functions: FunctionPicker;
  private readonly pane: DiffPane;
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.functions = new FunctionPicker(host);
    this.pane = new DiffPane(host, this.functions.element);
    this.element = el("div", "column content", this.pane.element);
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    run.requireValidInput();
    const place = { topic: run.subject.id, function: this.host.state().function };
    const [before, after] = await Promise.all([
      run.before("ir"),
      run.after("ir"),
      this.functions.show(run, place.function),
    ]);
    const input = { title: "Input", text: succeeded(before).output?.text ?? "" };
    const output = { title: "After the passes", text: succeeded(after).output?.text ?? "" };
    await this.pane.show(input, output, llvmIr, place, signal);
  }
}
