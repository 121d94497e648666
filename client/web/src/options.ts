// The request's fields as controls: the usual ones in a row, and the others behind "More".
import type { Api } from "./api";
import { byId, el, fill } from "./dom";
import { LABELS, textOfWords, unquoted, wordsOf } from "./fields";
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

function labelOf(name: Name): string {
  return LABELS[name] ?? name;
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
    private readonly api: Api,
    private readonly onChange: (changes: Fields) => void,
  ) {
    this.passes = new PassesInput("Passes", (passes) => onChange({ passes }));
    this.toggle = button("More", () => this.toggleMore(), "opens");
    this.toggle.ariaExpanded = "false";
    const row = [
      labelled("Passes", this.passes.element, "passes"),
      this.choice("llvm"),
      this.choice("triple"),
      this.choice("cpu"),
      this.choice("emit"),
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
    const hidden = (Object.keys(fields) as Name[]).filter(
      (name) =>
        LABELS[name] &&
        name !== "passes" &&
        (name !== "link" || fields.link?.some((each) => !fields.files?.[each])) &&
        !this.selects.has(name),
    );
    fill(this.toggle, "More", hidden.length > 0 && el("span", "badge", String(hidden.length)));
    const wanted = JSON.stringify([triple, ...Array.from(this.selects.keys(), (name) => fields[name])]);
    if (wanted !== this.listed) this.showLists(triple);
    this.listed = wanted;
  }

  private showLists(triple: string | undefined): void {
    const { targets = [], passes = [], emit = [], default_triple = "" } = toolchainOf(this.api.info, this.fields) ?? {};
    const forOneGpu = emit.filter((kind: string) => kind !== "fatbin");
    this.passes.passes = passes;
    const triples = [...new Set(targets.map((target) => target.triple))].sort();
    const lists: [Name, Choice[], string][] = [
      ["llvm", this.api.info.toolchains.map(({ llvm }) => [llvm, llvm]), this.api.info.default_llvm],
      ["triple", plain(triples, "The module's"), ""],
      ["cpu", plain(cpusOf(targets, triple ?? default_triple), "Default"), ""],
      ["emit", forOneGpu.map((kind) => [kind, EMIT_LABELS[kind] ?? kind]), "ir"],
    ];
    for (const [name, choices, unset] of lists) {
      const element = this.selects.get(name);
      if (element) setChoices(element, choices, String(this.fields[name] ?? unset));
    }
  }

  private choice(name: Name): HTMLElement {
    // One target's CPU and features mean nothing to another.
    const dropped = name === "triple" ? { cpu: undefined, features: undefined } : {};
    const element = select(labelOf(name), (value) => {
      this.onChange({ [name]: value, ...dropped });
      this.showMore();
    });
    this.selects.set(name, element);
    return labelled(labelOf(name), element, name);
  }

  private toggleMore(): void {
    this.more.hidden = !this.more.hidden;
    this.toggle.ariaExpanded = String(!this.more.hidden);
  }

  private showMore(): void {
    const { limits } = this.api.info;
    fill(
      this.more,
      this.text("remarks", "a pattern, or .* for all"),
      this.text("features", "+avx2,+fma"),
      this.text("llvm_args", "-inline-threshold=500", wordsOf),
      this.text("kernel_attributes", "amdgpu-waves-per-eu=2", wordsOf),
      this.fields.cc1 && this.text("cc1", "", wordsOf),
      this.fixed("codegen_opt_level", ["0", "1", "2", "3"]),
      this.fixed("reloc", ["static", "pic", "dynamic-no-pic", "ropi", "rwpi", "ropi-rwpi"]),
      this.fixed("code_model", ["tiny", "small", "kernel", "medium", "large"]),
      this.fixed("gpu_math", ["precise", "fast"]),
      this.fixed("heap", ["system", "scribbled"]),
      this.text("ptx_version", "8.0"),
      this.number("code_object_version", ""),
      this.text("data_layout", "the module's"),
      this.text("aa_pipeline", "default"),
      this.number("timeout_ms", String(limits.default_timeout_ms)),
      this.number("memory_mb", String(limits.default_memory_mb)),
      labelled(labelOf("link"), this.libraries(), "wide"),
      labelled("Switches", this.switches(), "wide"),
    );
  }

  private text(name: Name, placeholder: string, parse: (text: string) => unknown = unquoted): HTMLElement {
    const given = this.fields[name] ?? "";
    const value = Array.isArray(given) ? textOfWords(given) : String(given);
    const input = el("input", { value, placeholder, spellcheck: false, autocapitalize: "off" });
    input.oninput = (): void => this.onChange({ [name]: parse(input.value) });
    return labelled(labelOf(name), input);
  }

  private number(name: Name, placeholder: string): HTMLElement {
    const input = el("input", { type: "number", min: "1", value: String(this.fields[name] ?? ""), placeholder });
    input.oninput = (): void => this.onChange({ [name]: input.valueAsNumber });
    return labelled(labelOf(name), input);
  }

  private fixed(name: Name, values: string[]): HTMLElement {
    const element = select(labelOf(name), (value) => this.onChange({ [name]: value }));
    setChoices(element, plain(values, "Default"), String(this.fields[name] ?? ""));
    return labelled(labelOf(name), element);
  }

  private libraries(): HTMLElement {
    const linked = (): string[] => this.fields.link ?? [];
    const names = new Set([...(toolchainOf(this.api.info, this.fields)?.libraries ?? []), ...linked()]);
    for (const file of Object.keys(this.fields.files ?? {})) names.delete(file);
    const boxes = Array.from(names, (name) =>
      checkbox(name, linked().includes(name), (checked) =>
        this.onChange({ link: checked ? [...linked(), name] : linked().filter((each) => each !== name) }),
      ),
    );
    return el("div", "checks", ...boxes, names.size === 0 && el("span", "muted", "The server has none for this LLVM"));
  }

  private switches(): HTMLElement {
    const box = (name: Name): HTMLElement =>
      checkbox(labelOf(name), Boolean(this.fields[name]), (checked) => this.onChange({ [name]: checked }));
    const sections = [box("function_sections"), box("data_sections")];
    return el(
      "div",
      "checks",
      box("verify_each"),
      box("retarget"),
      ...sections,
      box("split"),
      this.fields.drop_in && box("drop_in"),
    );
  }
}
