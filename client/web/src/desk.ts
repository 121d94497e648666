// The module that is open, those that undo and redo lead to, and keeping it in the browser.
import type { EditorState } from "@codemirror/state";
import { byId, fill } from "./dom";
import { Draft } from "./drafts";
import { Editor } from "./editor";
import type { CrashRecord, Link } from "./schema";
import { confirm } from "./widgets/dialogs";
import { linkOf, type Workspace, workspaceOf } from "./workspace";

const SAVING_PAUSE_MS = 1000;
const MOST_EARLIER = 20;
const RISKS = {
  reload: "Too large to keep over a reload",
  closing: "No room to keep this once the tab closes. Delete some Drafts",
};

interface Opened extends Workspace {
  draft: Draft;
  record?: CrashRecord;
  editorState?: EditorState;
}

export class Desk {
  readonly editor: Editor;
  current: Opened = { ...workspaceOf({}), draft: new Draft() };
  private readonly others: Record<"back" | "forth", Opened[]> = { back: [], forth: [] };
  private unsaved = false;
  private savingTimer = 0;

  constructor(private readonly listener: { onEdit(): void; onOpen(): void }) {
    this.editor = new Editor(byId("editor"), {
      onEdit: (replaced): void => this.onEdit(replaced),
      onEndOfHistory: (direction): void => void this.step(direction),
    });
    addEventListener("pagehide", () => this.save());
    addEventListener("beforeunload", (event) => {
      this.save();
      if (this.current.draft.risk) event.preventDefault();
    });
  }

  /** Bitcode is sent as it came until its text is edited. */
  get workspace(): Workspace {
    const { module, fields, view } = this.current;
    return { module: module.bitcode ? module : { ir: this.editor.text }, fields, view };
  }

  /** For what the page starts on. The tab claims it, unless the address already stands for it. */
  start(link: Link, draft: Draft, record?: CrashRecord): void {
    this.show({ ...workspaceOf(link), draft, record });
    if (!location.search) this.touch();
  }

  async open(link: Link): Promise<void> {
    if (!(await this.leave("back"))) return;
    this.others.forth = [];
    this.show({ ...workspaceOf(link), draft: new Draft() });
    this.touch();
  }

  /** The module or an option has changed, so the work is now the user's own. */
  noteEdit(): void {
    this.current.record = undefined;
    this.current.draft.noteEdit();
    this.touch();
  }

  /** Looking around in a link leaves the address standing. */
  noteLook(): void {
    if (!location.search) this.touch();
  }

  save(link = linkOf(this.workspace)): void {
    const { draft } = this.current;
    if (this.unsaved) draft.save(link);
    this.unsaved = Boolean(draft.risk);
    fill(byId("draft-note"), draft.risk && RISKS[draft.risk]);
  }

  private onEdit(replaced?: string): void {
    // Pasting another module over this one must not cost this one.
    if (replaced !== undefined) {
      this.unsaved ||= this.current.draft.isEdited;
      this.save({ ...linkOf(this.workspace), ...(this.current.module.bitcode ? {} : { ir: replaced }) });
      this.current.draft.fork();
    }
    this.current.module = {};
    this.noteEdit();
    this.listener.onEdit();
  }

  private async step(direction: "back" | "forth"): Promise<void> {
    const next = this.others[direction].at(-1);
    if (!next || !(await this.leave(direction === "back" ? "forth" : "back"))) return;
    this.others[direction].pop();
    this.show(next);
    this.touch();
  }

  private async leave(pile: "back" | "forth"): Promise<boolean> {
    this.save();
    const { draft } = this.current;
    const warning = "The browser has no room to keep it. Undo brings it back only while this page stays open.";
    if (draft.risk && draft.isEdited && !(await confirm("Leave this module?", "Leave it", warning))) return false;
    this.others[pile] = [...this.others[pile], { ...this.current, editorState: this.editor.state }].slice(
      -MOST_EARLIER,
    );
    return true;
  }

  private show(opened: Opened): void {
    this.current = opened;
    this.editor.show(opened.editorState ?? opened.module.ir ?? "");
    this.listener.onOpen();
  }

  /** The address no longer stands for what is on the page, so a reload must find the draft. */
  private touch(): void {
    if (location.search) history.replaceState(null, "", location.pathname);
    this.unsaved = true;
    clearTimeout(this.savingTimer);
    this.savingTimer = setTimeout(() => this.save(), SAVING_PAUSE_MS);
  }
}
