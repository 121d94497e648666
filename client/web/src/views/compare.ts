// The output beside that of another LLVM or another pipeline.
import { el } from "../dom";
import { LLVM_WITH_TYPED_POINTERS, OPAQUE_POINTERS, usesOpaquePointers, withOpaquePointers } from "../fields";
import { languageOf } from "../languages";
import { describeFailure, type Run } from "../run";
import type { Emit, Fields, Result } from "../schema";
import { type Choice, mount, Switcher, select, setChoices } from "../widgets/controls";
import { DiffPane, type Side } from "../widgets/diff-pane";
import { FunctionPicker } from "../widgets/function-picker";
import { PassesInput } from "../widgets/passes-input";
import { type Host, type View, whenTyped } from "./view";

const AS_TEXT: Partial<Record<Emit, Emit>> = { bitcode: "ir", none: "ir", obj: "asm", hsaco: "asm", cubin: "ptx" };
const WAYS: Choice[] = [
  ["llvm", "Another LLVM"],
  ["passes", "Another pipeline"],
];

/** A failure is an answer too, such as a crash that only one version has. But it is no text to compare. */
function textsOf(...sides: [title: string, result: Result][]): Side[] {
  const texts = sides.flatMap(([title, { output }]) =>
    output?.text === undefined ? [] : { title, text: output.text },
  );
  if (texts.length === sides.length) return texts;
  const digests = new Set(sides.map(([, { output }]) => output?.sha256));
  if (!digests.has(undefined))
    throw new Error(`The outputs ${digests.size > 1 ? "differ" : "are equal"}, but they are not UTF-8 text.`);
  const told = sides.map(([title, result]) => `${title}: ${result.output ? "It compiles" : describeFailure(result)}.`);
  throw new Error(`There is nothing to compare. ${told.join(" ")}`);
}

export class CompareView implements View {
  private readonly ways: Switcher;
  private readonly versions: HTMLSelectElement;
  private readonly passes: PassesInput;
  private readonly other = el("div", "grow");
  private readonly pane: DiffPane;
  private readonly functions: FunctionPicker;
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.ways = new Switcher("Compare with", (way) => host.change({ compare_by: way }));
    this.versions = select("Other LLVM", (llvm) => host.change({ compare_llvm: llvm }));
    const typed = whenTyped(host);
    this.passes = new PassesInput("Other pipeline", (passes) => typed({ compare_passes: passes }));
    this.functions = new FunctionPicker(host);
    this.pane = new DiffPane(host, this.functions.element);
    const bar = el("div", "bar", this.ways.element, this.other);
    this.element = el("div", "column", bar, el("div", "column content", this.pane.element));
  }

  async show(run: Run, signal: AbortSignal): Promise<void> {
    const changes = this.showControls(run.result.llvm);
    const needsSwitch = changes.llvm === LLVM_WITH_TYPED_POINTERS && usesOpaquePointers(run.subject.text);
    if (changes.llvm) Object.assign(changes, withOpaquePointers(run.request, needsSwitch));
    const kind = run.request.emit ?? "ir";
    const emit = AS_TEXT[kind] ?? kind;
    const place = { topic: run.subject.id, function: this.host.state().function };
    const [own, other] = await Promise.all([
      run.after(emit),
      run.variant({ emit, ...changes }),
      this.functions.show(run, place.function),
    ]);
    const title = (result: Result, { passes }: Fields): string =>
      changes.llvm ? `LLVM ${result.llvm_version}` : passes || "No passes";
    const otherTitle = title(other, changes) + (needsSwitch ? ` with ${OPAQUE_POINTERS}` : "");
    const [a, b] = textsOf([title(own, run.request), own], [otherTitle, other]) as [Side, Side];
    await this.pane.show(a, b, languageOf(emit), place, signal);
  }

  /** Returns the fields in which the other side differs. */
  private showControls(ownLlvm: string): Fields {
    const { toolchains } = this.host.api.info;
    const others = toolchains.map((each) => each.llvm).filter((llvm) => llvm !== ownLlvm);
    const { compare_by, compare_llvm, compare_passes } = this.host.state();
    const byVersion = compare_by === "llvm" && toolchains.length > 1;
    const llvm = others.includes(compare_llvm) ? compare_llvm : (others[0] ?? ownLlvm);
    this.ways.show(WAYS.slice(toolchains.length > 1 ? 0 : 1), byVersion ? "llvm" : "passes");
    setChoices(
      this.versions,
      others.map((each) => [each, `LLVM ${each}`]),
      llvm,
    );
    this.passes.passes = toolchains.find((each) => each.llvm === ownLlvm)?.passes ?? [];
    this.passes.show(compare_passes);
    mount(this.other, byVersion ? this.versions : this.passes.element);
    return byVersion ? { llvm } : { passes: compare_passes };
  }
}
