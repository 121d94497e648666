// The output beside that of another LLVM or another pipeline.
import { el, fill } from "../dom";
import { languageOf } from "../languages";
import { describeFailure, type Run } from "../run";
import type { Emit, Fields, Result } from "../schema";
import { type Choice, Switcher, select, setChoices } from "../widgets/controls";
import { DiffPane, type Side } from "../widgets/diff-pane";
import { PassesInput } from "../widgets/passes-input";
import type { Host, View } from "./view";

const TYPING_PAUSE_MS = 300;
const AS_TEXT: Partial<Record<Emit, Emit>> = { bitcode: "ir", none: "ir", obj: "asm", hsaco: "asm", cubin: "ptx" };
const WAYS: Choice[] = [
  ["llvm", "Another LLVM"],
  ["passes", "Another pipeline"],
];

/** A failure is an answer too, such as a crash that only one version has. */
function sideOf(title: string, result: Result): Side {
  return { title, text: result.output?.text ?? `; ${describeFailure(result)}\n` };
}

export class CompareView implements View {
  private readonly ways: Switcher;
  private readonly versions: HTMLSelectElement;
  private readonly passes: PassesInput;
  private readonly other = el("div", "grow");
  private readonly pane: DiffPane;
  private timer = 0;
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.ways = new Switcher("Compare with", (way) => host.change({ compare_by: way }));
    this.versions = select("Other LLVM", (llvm) => host.change({ compare_llvm: llvm }));
    this.passes = new PassesInput("Other pipeline", (passes) => {
      host.state().compare_passes = passes;
      clearTimeout(this.timer);
      this.timer = setTimeout(() => host.change({}), TYPING_PAUSE_MS);
    });
    this.pane = new DiffPane(host);
    const bar = el("div", "bar", this.ways.element, this.other);
    this.element = el("div", "column", bar, el("div", "column content", this.pane.element));
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const changes = this.showControls(run.result.llvm);
    const kind = run.request.emit ?? "ir";
    const emit = AS_TEXT[kind] ?? kind;
    const [own, other] = await Promise.all([
      emit === kind ? run.result : run.variant({ emit }),
      run.variant({ emit, ...changes }),
    ]);
    if (own.status === "error" && other.status === "error") throw new Error(describeFailure(own));
    const title = (result: Result, { passes }: Fields): string =>
      changes.llvm ? `LLVM ${result.llvm_version}` : passes || "No passes";
    await this.pane.show(
      sideOf(title(own, run.request), own),
      sideOf(title(other, changes), other),
      languageOf(emit),
      signal,
    );
  }

  /** Returns the fields in which the other side differs. */
  private showControls(ownLlvm: string): Fields {
    const { toolchains } = this.host.info;
    const { compare_by, compare_llvm, compare_passes } = this.host.state();
    const byVersion = compare_by === "llvm" && toolchains.length > 1;
    const llvm = compare_llvm || toolchains.find((each) => each.llvm !== ownLlvm)?.llvm || ownLlvm;
    this.ways.show(WAYS.slice(toolchains.length > 1 ? 0 : 1), byVersion ? "llvm" : "passes");
    setChoices(
      this.versions,
      toolchains.map((each) => [each.llvm, `LLVM ${each.llvm}`]),
      llvm,
    );
    this.passes.passes = toolchains.find((each) => each.llvm === ownLlvm)?.passes ?? [];
    this.passes.show(compare_passes);
    const control = byVersion ? this.versions : this.passes.element;
    if (control.parentElement !== this.other) fill(this.other, control);
    return byVersion ? { llvm } : { passes: compare_passes };
  }
}
