// Ties the page together: every edit leads to one compile, whose result goes to the list, the status and the open view.
import type { Api } from "./api";
import { Attachments } from "./attachments";
import { Desk } from "./desk";
import { DiagnosticList } from "./diagnostics";
import { byId, type Child, fill, Latest } from "./dom";
import {
  cleanFields,
  isOpaquePointers,
  LLVM_WITH_TYPED_POINTERS,
  OPAQUE_POINTERS,
  usesOpaquePointers,
  withOpaquePointers,
} from "./fields";
import { messageOf } from "./format";
import { pause } from "./http";
import { Options } from "./options";
import { Run, type Subject, tripleOf } from "./run";
import type { Diagnostic, Fields, Link, Result } from "./schema";
import { showResultStatus, showStatus } from "./status";
import { Tabs } from "./views/tabs";
import { type Host, TYPING_PAUSE_MS } from "./views/view";
import { button } from "./widgets/controls";
import type { ViewState } from "./workspace";

export class Playground implements Host {
  readonly desk = new Desk({
    onEdit: (): void => void this.compile(TYPING_PAUSE_MS),
    onOpen: (): void => this.onOpen(),
  });
  private readonly diagnostics: DiagnosticList;
  private readonly options: Options;
  private readonly attachments: Attachments;
  private readonly tabs: Tabs;
  private readonly latest = new Latest();
  private run?: Run | Error;
  private ofCompile: Diagnostic[] = [];
  private hasFindings = false;

  constructor(readonly api: Api) {
    this.diagnostics = new DiagnosticList(
      (diagnostic) => this.reveal(diagnostic),
      (pass) => this.change({ remark_pass: pass }),
    );
    this.options = new Options(api, (changes) => this.onOptions(changes));
    this.attachments = new Attachments(this);
    this.tabs = new Tabs(this);
    const again = button("Compile again", () => this.compileAgain(), "quiet");
    again.title = "Run the job again, even if its result is cached";
    fill(byId("again"), again);
  }

  state(): ViewState {
    return this.desk.current.view;
  }

  change(changes: Partial<ViewState>): void {
    Object.assign(this.state(), changes);
    this.desk.noteLook();
    void this.showView();
  }

  open(link: Link): void {
    void this.desk.open(link);
  }

  setFields(changes: Fields): void {
    this.onOptions(changes);
    this.options.load(this.desk.current.fields);
  }

  reveal(diagnostic: Diagnostic): void {
    if (this.state().editor_hidden) this.change({ editor_hidden: false });
    this.desk.editor.reveal(diagnostic);
  }

  /** Another caller has other limits, and cannot reach the results and records of the last. */
  onCaller(): void {
    this.desk.current.record = undefined;
    this.showFields();
    void this.compile(0);
  }

  private onOpen(): void {
    this.showFields();
    this.tabs.forget();
    this.showDiagnostics([]);
    void this.compile(0);
  }

  private showFields(): void {
    this.options.load(this.desk.current.fields);
    this.attachments.show(this.desk.current.fields);
  }

  private onOptions(changes: Fields): void {
    const { current, editor } = this.desk;
    const leavesTypedPointers = "llvm" in changes && changes.llvm !== LLVM_WITH_TYPED_POINTERS;
    const dropped = leavesTypedPointers && withOpaquePointers(current.fields, false);
    current.fields = cleanFields({ ...current.fields, ...dropped, ...changes });
    this.options.update(current.fields, tripleOf(current.fields, editor.text));
    this.attachments.show(current.fields);
    this.desk.noteEdit();
    void this.compile(TYPING_PAUSE_MS);
  }

  private compileAgain(): void {
    this.desk.current.record = undefined;
    void this.compile(0, true);
  }

  private async compile(delayMs: number, afresh = false): Promise<void> {
    const signal = this.latest.next();
    this.run = undefined;
    void this.tabs.show(undefined);
    byId("status").className = "working";
    try {
      await pause(delayMs, signal);
      showStatus("working", "Compiling…");
      this.run = await this.send(await this.subject(afresh, signal), signal);
    } catch (error) {
      if (signal.aborted) return;
      const empty = !this.desk.current.module.bitcode && !this.desk.editor.text;
      this.showDiagnostics(empty ? [] : [{ message: messageOf(error), severity: "error" }]);
      showStatus(empty ? "" : "bad", empty ? "Nothing to compile" : "The request was refused");
      this.run = new Error(empty ? "Type some LLVM IR, open a file or pick an example" : messageOf(error));
    }
    await this.showView();
  }

  private async subject(afresh: boolean, signal: AbortSignal): Promise<Subject> {
    const { editor, current } = this.desk;
    const { module, fields } = this.desk.workspace;
    fill(byId("file-name"), fields.name ?? "Module");
    fill(byId("file-note"), module.bitcode && "bitcode, shown as text");
    if (module.bitcode && !editor.text) {
      // If this fails, so does the compile that follows, which says why.
      const llvm_args = fields.llvm_args?.filter(isOpaquePointers);
      const { output } = await this.api.compile({ ...module, llvm: fields.llvm, name: fields.name, llvm_args }, signal);
      signal.throwIfAborted();
      editor.show(output?.text ?? "");
    }
    const text = module.ir ?? editor.text;
    this.options.update(fields, tripleOf(fields, text));
    if (!module.bitcode && !text) throw new Error("there is no module");
    // Limits are no part of a result's key, so a hit would say nothing of them.
    const cache = afresh || fields.timeout_ms || fields.memory_mb ? "refresh" : undefined;
    return { id: current.draft.id, request: { ...module, ...fields }, text, record: current.record, cache };
  }

  private async send(subject: Subject, signal: AbortSignal): Promise<Run> {
    const { request, record, cache } = subject;
    const isOneJob = request.emit !== "cubin" && request.emit !== "fatbin" && !request.split;
    const trace = (this.state().tab === "pipeline" && isOneJob) || undefined;
    // A miscompile's record holds the result of a check, which is for the Check view.
    const recorded = record?.result.status === "ok" ? undefined : record?.result;
    const result = recorded ?? (await this.api.compile({ ...request, trace, cache }, signal));
    signal.throwIfAborted();
    showResultStatus(result, record);
    const isOther = (file?: string): boolean => Boolean(request.files && file && file !== (request.name ?? "<stdin>"));
    const diagnostics = result.diagnostics.map((each) => ({ ...each, elsewhere: isOther(each.file) }));
    this.showDiagnostics(diagnostics, this.remedyFor(subject, result));
    return new Run(this.api, subject, result, signal);
  }

  private remedyFor({ request, text }: Subject, { llvm, status }: Result): Child {
    const lacksSwitch = llvm === LLVM_WITH_TYPED_POINTERS && !request.llvm_args?.some(isOpaquePointers);
    if (status !== "error" || !lacksSwitch || !usesOpaquePointers(text)) return undefined;
    return button(`Apply ${OPAQUE_POINTERS}`, () => this.setFields(withOpaquePointers(request, true)), "primary");
  }

  private async showView(): Promise<void> {
    const findings = await this.tabs.show(this.run);
    if (!findings || (findings.length === 0 && !this.hasFindings)) return;
    this.list([...findings, ...this.ofCompile]);
    this.hasFindings = findings.length > 0;
  }

  private showDiagnostics(diagnostics: Diagnostic[], remedy?: Child): void {
    this.ofCompile = diagnostics;
    this.diagnostics.offer(remedy);
    this.list(diagnostics);
  }

  private list(diagnostics: Diagnostic[]): void {
    this.diagnostics.show(diagnostics, this.state().remark_pass);
    this.desk.editor.underline(diagnostics);
  }
}
