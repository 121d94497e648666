// Ties the page together: every edit leads to one compile, whose result goes to the list, the status and the open view.
import { type Api, pause, Refusal } from "./api";
import { DiagnosticList } from "./diagnostics";
import { byId, el, fill, Latest } from "./dom";
import { Editor } from "./editor";
import { formatTime, messageOf } from "./format";
import { Options, toolchainOf } from "./options";
import { FAILURES, Run, tripleOf } from "./run";
import type { CompileRequest, Diagnostic, Fields, Info, Link, Result } from "./schema";
import { Tabs } from "./views/tabs";
import type { Host } from "./views/view";
import { cleanFields, linkOf, saveDraft, type ViewState, type Workspace, workspaceOf } from "./workspace";

const TYPING_PAUSE_MS = 200;
const SAVING_PAUSE_MS = 1000;

function showStatus(kind: string, text: string, ...details: string[]): void {
  const element = byId("status");
  element.className = kind;
  fill(element, el("b", {}, text), ...details.map((detail) => el("span", {}, detail)));
}

function showResultStatus({ status, cached, llvm_version, timings_ms }: Result, elapsedMs: number): void {
  const text = `${FAILURES[status] ?? "Compiled"} ${status === "ok" ? "in" : "·"} ${formatTime(elapsedMs)}`;
  showStatus(status === "ok" ? "ok" : "bad", text, cached ? "cache hit" : "cache miss", `LLVM ${llvm_version}`);
  byId("status").title = Object.entries(timings_ms)
    .map(([stage, ms]) => `${stage}: ${formatTime(ms)}`)
    .join("\n");
}

export class Playground implements Host {
  private current = workspaceOf({});
  private readonly editor = new Editor(byId("editor"), () => this.onEdit());
  private readonly diagnostics: DiagnosticList;
  private readonly options: Options;
  private readonly tabs: Tabs;
  private readonly latest = new Latest();
  private run?: Run | Error;
  private unsaved = false;
  private savingTimer = 0;

  constructor(
    readonly api: Api,
    readonly info: Info,
  ) {
    this.diagnostics = new DiagnosticList(
      (diagnostic) => this.editor.reveal(diagnostic),
      (pass) => this.change({ remark_pass: pass }),
    );
    this.options = new Options(info, (changes) => this.onOptions(changes));
    this.tabs = new Tabs(this);
    addEventListener("pagehide", () => this.save());
    addEventListener("beforeunload", (event) => {
      if (!this.save()) event.preventDefault();
    });
  }

  /** Bitcode is sent as it came until its text is edited. */
  get workspace(): Workspace {
    return { ...this.current, module: this.current.module.bitcode ? this.current.module : { ir: this.editor.text } };
  }

  state(): ViewState {
    return this.current.view;
  }

  change(changes: Partial<ViewState>): void {
    Object.assign(this.current.view, changes);
    // Looking around in a shared link does not replace the visitor's own draft.
    if (!location.search) this.touch();
    void this.tabs.show(this.run);
  }

  open(link: Link): void {
    this.restore(link);
    this.touch();
  }

  /** As `open`, for what is already stored somewhere. */
  restore(link: Link): void {
    this.current = workspaceOf(link);
    this.editor.replace(this.current.module.ir ?? "");
    this.options.load(this.current.fields);
    this.tabs.forget();
    this.showDiagnostics([]);
    void this.compile(0);
  }

  private onEdit(): void {
    this.current.module = {};
    this.touch();
    void this.compile(TYPING_PAUSE_MS);
  }

  private onOptions(changes: Fields): void {
    this.current.fields = cleanFields({ ...this.current.fields, ...changes });
    this.options.update(this.current.fields, tripleOf(this.current.fields, this.editor.text));
    this.touch();
    void this.compile(TYPING_PAUSE_MS);
  }

  /** The address no longer stands for what is on the page, so a reload must find the draft. */
  private touch(): void {
    if (location.search) history.replaceState(null, "", location.pathname);
    this.unsaved = true;
    clearTimeout(this.savingTimer);
    this.savingTimer = setTimeout(() => this.save(), SAVING_PAUSE_MS);
  }

  private save(): boolean {
    if (this.unsaved) this.unsaved = !saveDraft(linkOf(this.workspace));
    fill(byId("draft-note"), this.unsaved && "Too large to keep over a reload");
    return !this.unsaved;
  }

  private async compile(delayMs: number): Promise<void> {
    const signal = this.latest.next();
    this.run = undefined;
    void this.tabs.show(undefined);
    byId("status").className = "working";
    try {
      await pause(delayMs, signal);
      showStatus("working", "Compiling…");
      this.run = await this.send(signal);
    } catch (error) {
      if (signal.aborted) return;
      const problem = error instanceof Refusal ? error.problem : { message: messageOf(error) };
      const empty = !this.current.module.bitcode && !this.editor.text;
      this.showDiagnostics(empty ? [] : [{ ...problem, severity: "error" }]);
      showStatus(empty ? "" : "bad", empty ? "Nothing to compile" : "The request was refused");
      this.run = new Error(empty ? "Type some LLVM IR, open a file or pick an example" : messageOf(error));
    }
    await this.tabs.show(this.run);
  }

  private async send(signal: AbortSignal): Promise<Run> {
    const { module, fields, view } = this.workspace;
    fill(byId("file-name"), fields.name ?? "Module");
    fill(byId("file-note"), module.bitcode && "bitcode, shown as text");
    if (module.bitcode && !this.editor.text)
      await this.disassemble({ ...module, llvm: fields.llvm, name: fields.name }, signal);
    const triple = tripleOf(fields, module.ir ?? this.editor.text);
    this.options.update(fields, triple);
    if (!module.bitcode && !module.ir) throw new Error("there is no module");
    const request = { ...module, ...fields };
    const start = performance.now();
    const trace = (view.tab === "pipeline" && request.emit !== "cubin") || undefined;
    const result = await this.api.compile({ ...request, trace }, signal);
    signal.throwIfAborted();
    showResultStatus(result, performance.now() - start);
    const isOther = (file?: string): boolean => Boolean(fields.files && file && file !== (fields.name ?? "<stdin>"));
    this.showDiagnostics(result.diagnostics.map((each) => ({ ...each, elsewhere: isOther(each.file) })));
    return new Run(this.api, request, result, triple, toolchainOf(this.info, fields), signal);
  }

  /** If this fails, so does the compile that follows, which says why. */
  private async disassemble(request: CompileRequest, signal: AbortSignal): Promise<void> {
    const { output } = await this.api.compile(request, signal);
    signal.throwIfAborted();
    this.editor.replace(output?.text ?? "");
  }

  private showDiagnostics(diagnostics: Diagnostic[]): void {
    this.diagnostics.show(diagnostics, this.current.view.remark_pass);
    this.editor.underline(diagnostics);
  }
}
