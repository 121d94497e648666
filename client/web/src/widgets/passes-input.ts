// A field for a pipeline, which completes the names and parameters of the toolchain's passes.
import {
  acceptCompletion,
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { history, historyKeymap, standardKeymap } from "@codemirror/commands";
import { EditorState, Transaction } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { el } from "../dom";
import { unquoted } from "../fields";
import type { Pass } from "../schema";
import { basics } from "./code";

const ADAPTORS = ["module", "cgscc", "function", "loop", "loop-mssa"];

function nameCompletions(passes: Pass[]): Completion[] {
  const names = passes.flatMap(({ name, level, parameters, summary }): Completion[] => {
    // The standard pipelines mean nothing without their level.
    const needsLevel = level === "module" && parameters.includes("O2");
    const labels = needsLevel ? parameters.map((parameter) => `${name}<${parameter}>`) : [name];
    return labels.map((label) => ({ label, detail: level, info: summary }));
  });
  return [...names, ...ADAPTORS.map((name) => ({ label: `${name}(`, detail: "adaptor", boost: 99 }))];
}

/** Takes the place of the whole word, also where the cursor is in its middle. */
function replacingWord(completion: Completion): Completion {
  const text = typeof completion.apply === "string" ? completion.apply : completion.label;
  const apply = (view: EditorView, _: Completion, from: number, to: number): void => {
    const rest = text.endsWith("(") ? /^[\w-]*\(?/ : text.endsWith(">") ? /^[\w-]*(?:<[^<>]*>)?/ : /^[\w-]*/;
    const end = to + (rest.exec(view.state.sliceDoc(to))?.[0].length ?? 0);
    const selection = { anchor: from + text.length };
    view.dispatch({ changes: { from, to: end, insert: text }, selection, userEvent: "input.complete" });
  };
  return { ...completion, apply };
}

function complete(context: CompletionContext, passes: Pass[]): CompletionResult | null {
  const word = context.matchBefore(/[\w-]*/);
  // The list is asked for a moment after the typing, when the focus may have left; nothing would close it then.
  if (!word || !context.view?.hasFocus) return null;
  const owner = /([\w-]+)<(?:[^<>]*;)?$/.exec(context.state.sliceDoc(0, word.from))?.[1];
  if (!owner && word.from === word.to && !context.explicit) return null;
  const parameters = passes.find((pass) => pass.name === owner)?.parameters ?? [];
  const options = owner
    ? parameters.map((label) => ({ label, apply: label.replace(/=.*/, "=") }))
    : nameCompletions(passes);
  return { from: word.from, options: options.map(replacingWord), validFor: /^[\w-]*$/ };
}

export class PassesInput {
  readonly element = el("div", "passes-input");
  passes: Pass[] = [];
  private readonly view: EditorView;

  constructor(label: string, onChange: (value: string) => void) {
    const extensions = [
      basics(label),
      history(),
      placeholder("none; try default<O2>"),
      autocompletion({
        override: [(context): CompletionResult | null => complete(context, this.passes)],
        icons: false,
      }),
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        { key: "Enter", run: (): boolean => true },
        ...standardKeymap,
        ...historyKeymap,
      ]),
      EditorView.lineWrapping,
      EditorView.clipboardInputFilter.of((text) => text.replace(/\s*\n\s*/g, "")),
      EditorState.transactionFilter.of((change) => (change.newDoc.lines > 1 ? [] : change)),
      EditorView.updateListener.of(({ docChanged, state, transactions }) => {
        if (docChanged && !transactions[0]?.annotation(Transaction.remote)) onChange(unquoted(state.doc.toString()));
      }),
    ];
    this.view = new EditorView({ parent: this.element, extensions });
  }

  show(value: string): void {
    const { doc } = this.view.state;
    if (unquoted(doc.toString()) === value) return;
    const changes = { from: 0, to: doc.length, insert: value.replace(/[\r\n]/g, " ") };
    this.view.dispatch({ changes, annotations: Transaction.remote.of(true) });
  }
}
