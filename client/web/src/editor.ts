// The editor, which holds the module's text and underlines what is wrong with it.
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { setDiagnostics, type Diagnostic as Underline } from "@codemirror/lint";
import { highlightSelectionMatches } from "@codemirror/search";
import { type Text, Transaction } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightActiveLineGutter, keymap, placeholder } from "@codemirror/view";
import { llvmIr } from "./languages";
import type { Diagnostic } from "./schema";
import { codeExtensions } from "./widgets/code";

interface Range {
  from: number;
  to: number;
}

/** Later stages give positions in the source that the debug info names, or in inline assembly. */
export function isInModule({ stage, line, elsewhere }: Diagnostic): boolean {
  return Boolean(line) && !elsewhere && (stage === "parse" || stage === "verify");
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
  let from = 0;
  for (const line of doc.iterLines()) {
    const defines = /^\s*define\b/.test(line) && (line.includes(`@${name}(`) || line.includes(`@"${name}"(`));
    if (defines) return { from, to: from + line.length };
    from += line.length + 1;
  }
  return undefined;
}

export class Editor {
  private readonly view: EditorView;

  constructor(parent: HTMLElement, onEdit: () => void) {
    const extensions = [
      codeExtensions("LLVM IR", llvmIr),
      history(),
      bracketMatching(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      highlightSelectionMatches(),
      placeholder("Type LLVM IR, or drop a .ll or .bc file here"),
      // Tab is left alone, so that it moves the focus.
      keymap.of([...defaultKeymap, ...historyKeymap]),
      // A dropped file replaces the module, which is for the page to do.
      EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
      EditorView.updateListener.of(({ docChanged, transactions }) => {
        if (docChanged && !transactions[0]?.annotation(Transaction.remote)) onEdit();
      }),
    ];
    this.view = new EditorView({ parent, extensions });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** Undo brings back what was there, if anything. */
  replace(text: string): void {
    const { length } = this.view.state.doc;
    this.view.dispatch({
      changes: { from: 0, to: length, insert: text },
      selection: { anchor: 0 },
      scrollIntoView: true,
      annotations: [Transaction.remote.of(true), Transaction.addToHistory.of(length > 0), isolateHistory.of("full")],
    });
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
