// The editor, which holds the module's text and underlines what is wrong with it.
import { defaultKeymap, history, redo, undo, undoDepth } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { setDiagnostics, type Diagnostic as Underline } from "@codemirror/lint";
import { highlightSelectionMatches } from "@codemirror/search";
import { EditorState, type Extension, type Text } from "@codemirror/state";
import {
  type Command,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  keymap,
  placeholder,
  type ViewUpdate,
} from "@codemirror/view";
import { definitionIn, llvmIr } from "./languages";
import type { Diagnostic } from "./schema";
import { codeExtensions } from "./widgets/code";

interface Range {
  from: number;
  to: number;
}

/** Later stages give positions in the source that the debug info names, or in inline assembly. */
export function isInModule({ stage, line, elsewhere, located }: Diagnostic): boolean {
  return Boolean(line) && !elsewhere && (located || stage === "parse" || stage === "verify");
}

function rangeOf(doc: Text, { line: number = 1, column }: Diagnostic): Range {
  const line = doc.line(Math.min(number, doc.lines));
  if (!column) return { from: line.to - line.text.trimStart().length, to: line.to };
  // LLVM counts columns in bytes.
  const start = new TextDecoder().decode(new TextEncoder().encode(line.text).subarray(0, column - 1)).length;
  const token = /^[%@!#$]?(?:"[^"]*"|[-\w$.]+)|^./.exec(line.text.slice(start))?.[0] ?? "";
  return { from: line.from + start, to: line.from + start + token.length };
}

function definitionOf(doc: Text, name: string): Range | undefined {
  const from = definitionIn(doc.toString(), name);
  return from < 0 ? undefined : doc.lineAt(from);
}

/** Less than this is a slip of the keys, and no module. */
const SHORTEST_MODULE = 20;

export interface EditorListener {
  /** `replaced` is the former text, if the edit has left little of it, or undo has taken back all edits. */
  onEdit(replaced?: string): void;
  /** Undo has nothing left to take back, or redo nothing to repeat. */
  onEndOfHistory(direction: "back" | "forth"): void;
}

/** Whether the edit has left less than a quarter of the text. */
function replacesMost({ changes, startState: { doc } }: ViewUpdate): boolean {
  let kept = 0;
  changes.iterGaps((_, __, size) => {
    kept += size;
  });
  return doc.length >= SHORTEST_MODULE && 4 * kept < doc.length;
}

export class Editor {
  private readonly view: EditorView;
  private readonly extensions: Extension;
  private beforeUndoing?: Text;

  constructor(parent: HTMLElement, listener: EditorListener) {
    const step =
      (command: Command, direction: "back" | "forth") =>
      (view: EditorView): boolean => {
        if (!command(view)) listener.onEndOfHistory(direction);
        return true;
      };
    this.extensions = [
      codeExtensions("LLVM IR", llvmIr),
      history(),
      bracketMatching(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      highlightSelectionMatches(),
      placeholder("Type LLVM IR, or drop a .ll, .bc or .mir file here"),
      // Tab is left alone, so that it moves the focus.
      keymap.of([
        { key: "Mod-z", run: step(undo, "back"), shift: step(redo, "forth") },
        { key: "Mod-y", run: step(redo, "forth") },
        ...defaultKeymap,
      ]),
      // A dropped file replaces the module, which is for the page to do.
      EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) listener.onEdit(this.replacedText(update));
      }),
    ];
    this.view = new EditorView({ parent, extensions: this.extensions });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** The text with its own history of edits. */
  get state(): EditorState {
    return this.view.state;
  }

  show(content: string | EditorState): void {
    this.beforeUndoing = undefined;
    const isText = typeof content === "string";
    this.view.setState(isText ? EditorState.create({ doc: content, extensions: this.extensions }) : content);
    this.view.dispatch({ scrollIntoView: true });
  }

  private replacedText(update: ViewUpdate): string | undefined {
    const { startState, state, transactions } = update;
    const isUndo = transactions.some((each) => each.isUserEvent("undo"));
    this.beforeUndoing = isUndo ? (this.beforeUndoing ?? startState.doc) : undefined;
    if (isUndo) return undoDepth(state) === 0 ? this.beforeUndoing?.toString() : undefined;
    return replacesMost(update) ? startState.doc.toString() : undefined;
  }

  underline(diagnostics: Diagnostic[]): void {
    const { state } = this.view;
    const underlines = diagnostics.filter(isInModule).map(
      (diagnostic): Underline => ({
        ...rangeOf(state.doc, diagnostic),
        severity: diagnostic.severity === "error" ? "error" : "warning",
        message: diagnostic.message,
      }),
    );
    this.view.dispatch(setDiagnostics(state, underlines));
  }

  /** Goes to the diagnostic's position, or else to its function. */
  reveal(diagnostic: Diagnostic): void {
    const { doc } = this.view.state;
    const range = isInModule(diagnostic) ? rangeOf(doc, diagnostic) : definitionOf(doc, diagnostic.function ?? "");
    if (!range) return;
    const effects = EditorView.scrollIntoView(range.from, { y: "center" });
    this.view.dispatch({ selection: { anchor: range.from, head: range.to }, effects });
    this.view.focus();
  }
}
