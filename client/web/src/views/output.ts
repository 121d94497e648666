// The output, or the crash in its place, and whatever else the job printed or reported.
import { el, fill } from "../dom";
import { fromBase64, outputName, save } from "../files";
import { formatBytes } from "../format";
import { isMir, languageOf } from "../languages";
import { describeFailure, type Run } from "../run";
import type { Output, Result } from "../schema";
import { Viewer } from "../widgets/code";
import { button, type Choice, mount, notice, Switcher } from "../widgets/controls";
import { copy } from "../widgets/dialogs";
import { FunctionPicker } from "../widgets/function-picker";
import { CrashPanel } from "./crash";
import type { Host, View } from "./view";

function extrasOf({ stderr, stdout, reports, artifacts }: Result): Choice[] {
  const all: [unknown, Choice][] = [
    [stdout, ["stdout", "stdout"]],
    [stderr, ["stderr", "stderr"]],
    [Object.keys(reports).length, ["reports", "Reports"]],
    [artifacts?.length, ["artifacts", "Files"]],
  ];
  return all.flatMap(([isThere, choice]) => (isThere ? [choice] : []));
}

function listArtifacts({ artifacts = [] }: Result): HTMLElement {
  const rows = artifacts.map(({ name, size, base64 }) => {
    const download = button("Download", () => save(name.replace(/^.*\//, ""), fromBase64(base64)));
    download.ariaLabel = `Download ${name}`;
    return el("li", {}, el("span", "grow", name), el("span", "muted", formatBytes(size)), download);
  });
  return el("ul", { className: "rows page", ariaLabel: "Files that the job wrote" }, ...rows);
}

export class OutputView implements View {
  private readonly parts: Switcher;
  private readonly summary = el("span", "grow muted");
  private readonly actions = el("div", "actions");
  private readonly body = el("div", "column");
  private readonly viewer = new Viewer("Output");
  private readonly functions: FunctionPicker;
  private readonly crash: CrashPanel;
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.functions = new FunctionPicker(host);
    this.crash = new CrashPanel(host);
    this.parts = new Switcher("Part", (part) => host.change({ output_part: part }));
    this.element = el(
      "div",
      "column content",
      el("div", "bar", this.parts.element, this.functions.element, this.summary, this.actions),
      this.body,
    );
  }

  async show(run: Run): Promise<void> {
    const { output, crash } = run.result;
    const extras = extrasOf(run.result);
    if (!output && !crash && extras.length === 0) throw new Error(describeFailure(run.result));
    const part = extras.find(([name]) => name === this.host.state().output_part)?.[0] ?? "output";
    this.parts.show([["output", crash ? "Crash" : "Output"], ...extras], part);
    this.parts.element.hidden = extras.length === 0;
    this.functions.element.hidden = part !== "output" || !output?.text || isMir(run.subject.text);
    fill(this.summary);
    fill(this.actions);
    if (part === "artifacts") {
      mount(this.body, listArtifacts(run.result));
    } else if (part === "reports") {
      this.showText(run, "reports.json", JSON.stringify(run.result.reports, null, 2));
    } else if (part === "stdout" || part === "stderr") {
      this.showText(run, `${part}.txt`, run.result[part] ?? "");
    } else if (crash) {
      mount(this.body, this.crash.element);
      fill(this.summary, crash.signature);
      this.crash.show(run, crash);
    } else if (output) {
      await this.showOutput(run, output);
    } else {
      mount(this.body, notice(describeFailure(run.result)));
    }
  }

  private showText(run: Run, name: string, text: string, kind?: string): void {
    fill(
      this.actions,
      button("Copy", () => void copy("Output", text)),
      button("Download", () => save(name, text)),
    );
    mount(this.body, this.viewer.element);
    const place = { topic: `${run.subject.id},${name}`, function: kind && this.host.state().function };
    this.viewer.show(text, place, kind ? languageOf(kind) : undefined);
  }

  private async showOutput(run: Run, { kind: asked, size, sha256, text, base64 = "" }: Output): Promise<void> {
    if (asked === "none") return mount(this.body, notice("The passes ran", el("p", {}, "No output was asked for.")));
    const kind = isMir(text ?? "") ? "mir" : asked;
    const name = outputName(run.request.name, kind);
    fill(this.summary, `${name} · ${formatBytes(size)}`);
    if (text === undefined) {
      fill(
        this.actions,
        button("Download", () => save(name, fromBase64(base64))),
      );
      const digest = el("p", {}, "SHA-256 ", el("code", {}, sha256));
      return mount(this.body, notice(`A binary file of ${formatBytes(size)}`, digest));
    }
    this.showText(run, name, text, kind);
    if (kind === "mir") this.actions.prepend(button("Continue from here", () => this.openMir(run, name, text)));
    await this.functions.show(run, this.host.state().function);
  }

  /** Code generation goes on where it was told to stop. */
  private openMir({ request }: Run, name: string, ir: string): void {
    const others = request.llvm_args?.filter((word) => !/^--?(start-|run-pass)/.test(word));
    const llvm_args = others?.map((word) => word.replace(/^--?stop-/, "-start-"));
    this.host.open({ ...request, name, ir, bitcode: undefined, passes: undefined, emit: "asm", llvm_args });
  }
}
