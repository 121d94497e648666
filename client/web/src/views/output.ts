// The output, or the crash in its place, and whatever else the job printed or reported.
import { el, fill } from "../dom";
import { fromBase64, outputName, save } from "../files";
import { formatBytes } from "../format";
import { languageOf } from "../languages";
import { describeFailure, type Run } from "../run";
import type { Output, Result } from "../schema";
import { Viewer } from "../widgets/code";
import { button, type Choice, notice, Switcher } from "../widgets/controls";
import { copy } from "../widgets/dialogs";
import { CrashPanel } from "./crash";
import type { Host, View } from "./view";

function extrasOf({ stderr, stdout, reports }: Result): [part: string, label: string, text: () => string][] {
  const all: ReturnType<typeof extrasOf> = [];
  if (stdout) all.push(["stdout", "stdout", (): string => stdout]);
  if (stderr) all.push(["stderr", "stderr", (): string => stderr]);
  if (Object.keys(reports).length > 0) all.push(["reports", "Reports", (): string => JSON.stringify(reports, null, 2)]);
  return all;
}

export class OutputView implements View {
  private readonly parts: Switcher;
  private readonly summary = el("span", "grow muted");
  private readonly actions = el("div", "actions");
  private readonly body = el("div", "column");
  private readonly viewer = new Viewer("Output");
  private readonly crash: CrashPanel;
  readonly element: HTMLElement;

  constructor(private readonly host: Host) {
    this.crash = new CrashPanel(host);
    this.parts = new Switcher("Part", (part) => host.change({ output_part: part }));
    this.element = el(
      "div",
      "column content",
      el("div", "bar", this.parts.element, this.summary, this.actions),
      this.body,
    );
  }

  async show(run: Run): Promise<void> {
    const { output, crash } = run.result;
    const extras = extrasOf(run.result);
    if (!output && !crash && extras.length === 0) throw new Error(describeFailure(run.result));
    const extra = extras.find(([part]) => part === this.host.state().output_part);
    const choices = extras.map(([part, label]): Choice => [part, label]);
    this.parts.show([["output", crash ? "Crash" : "Output"], ...choices], extra?.[0] ?? "output");
    this.parts.element.hidden = extras.length === 0;
    fill(this.summary);
    fill(this.actions);
    if (extra) {
      this.mount(this.viewer.element);
      this.viewer.show(extra[2]());
    } else if (crash) {
      this.mount(this.crash.element);
      fill(this.summary, crash.signature);
      this.crash.show(run, crash);
    } else if (output) {
      this.showOutput(output, outputName(run.request.name, output.kind));
    } else {
      this.mount(notice(describeFailure(run.result)));
    }
  }

  private mount(element: HTMLElement): void {
    if (element.parentElement !== this.body) fill(this.body, element);
  }

  private showOutput({ kind, size, sha256, text, base64 }: Output, name: string): void {
    if (kind === "none") {
      this.mount(notice("The passes ran", el("p", {}, "No output was asked for.")));
      return;
    }
    const download = button("Download", () => save(name, text ?? fromBase64(base64 ?? "")));
    fill(this.summary, `${name} · ${formatBytes(size)}`);
    fill(this.actions, text !== undefined && button("Copy", () => void copy("Output", text)), download);
    if (text === undefined) {
      const digest = el("p", {}, "SHA-256 ", el("code", {}, sha256));
      this.mount(notice(`A binary file of ${formatBytes(size)}`, digest));
    } else {
      this.mount(this.viewer.element);
      this.viewer.show(text, languageOf(kind));
    }
  }
}
