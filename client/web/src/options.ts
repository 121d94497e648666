// The request's fields as controls: the usual ones in a row, and the others behind "More".
import { byId, el, fill } from "./dom";
import type { Fields, Info, Target, Toolchain } from "./schema";
import { button, type Choice, checkbox, select, setChoices } from "./widgets/controls";
import { PassesInput } from "./widgets/passes-input";

type Name = keyof Fields;

const EMIT_LABELS: Record<string, string> = {
  ir: "LLVM IR",
  bitcode: "Bitcode",
  asm: "Assembly",
  obj: "Object",
  ptx: "PTX",
  hsaco: "AMD code object",
  cubin: "NVIDIA cubin",
  none: "None",
};

export function toolchainOf(info: Info, fields: Fields): Toolchain | undefined {
  return info.toolchains.find(({ llvm }) => llvm === (fields.llvm ?? info.default_llvm));
}

function architectureOf(triple: string): string | undefined {
  return triple
    .split("-")[0]
    ?.replace(/^arm64$/, "aarch64")
    .replace(/^i\d86$/, "x86")
    .replace(/^(arm|thumb)v.*/, "$1");
}

function cpusOf(targets: Target[], triple: string): string[] {
  return targets.find((target) => architectureOf(target.triple) === architectureOf(triple))?.cpus ?? [];
}

function plain(values: string[], unset: string): Choice[] {
  return [["", unset], ...values.map((value): Choice => [value, value])];
}

function labelled(label: string, control: HTMLElement, className = ""): HTMLElement {
  return el(control instanceof HTMLDivElement ? "div" : "label", `field ${className}`, el("span", {}, label), control);
}

export class Options {
  private readonly passes: PassesInput;
  private readonly selects = new Map<Name, HTMLSelectElement>();
  private readonly more = el("div", { className: "more-options", hidden: true });
  private readonly toggle: HTMLButtonElement;
  private fields: Fields = {};
  private listed = "";

  constructor(
    private readonly info: Info,
    private readonly onChange: (changes: Fields) => void,
  ) {
    this.passes = new PassesInput("Passes", (passes) => onChange({ passes }));
    this.toggle = button("More", () => this.toggleMore(), "opens");
    this.toggle.ariaExpanded = "false";
    const row = [
      labelled("Passes", this.passes.element, "passes"),
      this.choice("LLVM", "llvm"),
      this.choice("Target", "triple"),
      this.choice("CPU", "cpu"),
      this.choice("Output", "emit"),
    ];
    fill(byId("options"), el("div", "main-options", ...row, this.toggle), this.more);
  }

  /** For fields that come from elsewhere. */
  load(fields: Fields): void {
    this.fields = fields;
    this.passes.show(fields.passes ?? "");
    this.showMore();
  }

  /** The lists depend on the toolchain, and on the triple that is in force. */
  update(fields: Fields, triple: string | undefined): void {
    this.fields = fields;
    const hidden = Object.keys(fields).filter((name) => !["name", "passes", ...this.selects.keys()].includes(name));
    fill(this.toggle, "More", hidden.length > 0 && el("span", "badge", String(hidden.length)));
    const wanted = JSON.stringify([triple, ...Array.from(this.selects.keys(), (name) => fields[name])]);
    if (wanted !== this.listed) this.showLists(triple);
    this.listed = wanted;
  }

  private showLists(triple: string | undefined): void {
    const { targets = [], passes = [], emit = [], default_triple = "" } = toolchainOf(this.info, this.fields) ?? {};
    const forOneGpu = emit.filter((kind: string) => kind !== "fatbin");
    this.passes.passes = passes;
    const triples = [...new Set(targets.map((target) => target.triple))].sort();
    const lists: [Name, Choice[], string][] = [
      ["llvm", this.info.toolchains.map(({ llvm }) => [llvm, llvm]), this.info.default_llvm],
      ["triple", plain(triples, "The module's"), ""],
      ["cpu", plain(cpusOf(targets, triple ?? default_triple), "Default"), ""],
      ["emit", forOneGpu.map((kind) => [kind, EMIT_LABELS[kind] ?? kind]), "ir"],
    ];
    for (const [name, choices, unset] of lists) {
      const element = this.selects.get(name);
      if (element) setChoices(element, choices, String(this.fields[name] ?? unset));
    }
  }

  private choice(label: string, name: Name): HTMLElement {
    // One target's CPU and features mean nothing to another.
    const dropped = name === "triple" ? { cpu: undefined, features: undefined } : {};
    const element = select(label, (value) => {
      this.onChange({ [name]: value, ...dropped });
      this.showMore();
    });
    this.selects.set(name, element);
    return labelled(label, element, name);
  }

  private toggleMore(): void {
    this.more.hidden = !this.more.hidden;
    this.toggle.ariaExpanded = String(!this.more.hidden);
  }

  private showMore(): void {
    const { limits } = this.info;
    const words = (text: string): string[] => text.split(/\s+/).filter(Boolean);
    fill(
      this.more,
      this.text("Remarks of passes", "remarks", "a pattern, or .* for all"),
      this.text("Features", "features", "+avx2,+fma"),
      this.text("LLVM options", "llvm_args", "-inline-threshold=500", words),
      this.fixed("Code generation level", "codegen_opt_level", ["0", "1", "2", "3"]),
      this.fixed("Relocation model", "reloc", ["static", "pic", "dynamic-no-pic", "ropi", "rwpi", "ropi-rwpi"]),
      this.fixed("Code model", "code_model", ["tiny", "small", "kernel", "medium", "large"]),
      this.fixed("GPU math", "gpu_math", ["precise", "fast"]),
      this.fixed("Heap", "heap", ["system", "scribbled"]),
      this.text("PTX version", "ptx_version", "8.0"),
      this.number("Code object version", "code_object_version", ""),
      this.text("Data layout", "data_layout", "the module's"),
      this.text("Alias analyses", "aa_pipeline", "default"),
      this.number("Time limit (ms)", "timeout_ms", String(limits.default_timeout_ms)),
      this.number("Memory limit (MiB)", "memory_mb", String(limits.default_memory_mb)),
      labelled("Device libraries", this.libraries(), "wide"),
      labelled("Switches", this.switches(), "wide"),
    );
  }

  private text(
    label: string,
    name: Name,
    placeholder: string,
    parse = (text: string): unknown => text.trim(),
  ): HTMLElement {
    const value = [this.fields[name] ?? []].flat().join(" ");
    const input = el("input", { value, placeholder, spellcheck: false, autocapitalize: "off" });
    input.oninput = (): void => this.onChange({ [name]: parse(input.value) });
    return labelled(label, input);
  }

  private number(label: string, name: Name, placeholder: string): HTMLElement {
    const input = el("input", { type: "number", min: "1", value: String(this.fields[name] ?? ""), placeholder });
    input.oninput = (): void => this.onChange({ [name]: input.valueAsNumber });
    return labelled(label, input);
  }

  private fixed(label: string, name: Name, values: string[]): HTMLElement {
    const element = select(label, (value) => this.onChange({ [name]: value }));
    setChoices(element, plain(values, "Default"), String(this.fields[name] ?? ""));
    return labelled(label, element);
  }

  private libraries(): HTMLElement {
    const linked = (): string[] => this.fields.link ?? [];
    const names = new Set([...(toolchainOf(this.info, this.fields)?.libraries ?? []), ...linked()]);
    const boxes = Array.from(names, (name) =>
      checkbox(name, linked().includes(name), (checked) =>
        this.onChange({ link: checked ? [...linked(), name] : linked().filter((each) => each !== name) }),
      ),
    );
    return el("div", "checks", ...boxes, names.size === 0 && el("span", "muted", "The server has none for this LLVM"));
  }

  private switches(): HTMLElement {
    const box = (label: string, name: Name): HTMLElement =>
      checkbox(label, Boolean(this.fields[name]), (checked) => this.onChange({ [name]: checked }));
    const sections = [box("Function sections", "function_sections"), box("Data sections", "data_sections")];
    return el(
      "div",
      "checks",
      box("Verify each pass", "verify_each"),
      box("Retarget to this GPU", "retarget"),
      ...sections,
    );
  }
}
