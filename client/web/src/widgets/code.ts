// What every CodeMirror on the page shares, and the read-only viewer.
import { standardKeymap } from "@codemirror/commands";
import { type Language, syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { drawSelection, EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { el } from "../dom";
import { definitionIn } from "../languages";

/** Chromium would carry the old text's colour over in a style attribute, which the page's policy forbids. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  const { state } = view;
  if (inputType !== "insertText" || !data || state.selection.main.empty || state.readOnly) return false;
  view.dispatch(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

export function basics(label: string): Extension {
  return [
    EditorView.cspNonce.of(document.querySelector("script")?.nonce ?? ""),
    EditorView.contentAttributes.of({ "aria-label": label }),
    EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
  ];
}

export function lookExtensions(label: string, language?: Language): Extension {
  return [
    basics(label),
    language ?? [],
    syntaxHighlighting(classHighlighter),
    drawSelection(),
    highlightSpecialChars(),
  ];
}

export function codeExtensions(label: string, language?: Language): Extension {
  return [lookExtensions(label, language), lineNumbers(), search({ top: true }), keymap.of(searchKeymap)];
}

export const READ_ONLY: Extension = [
  EditorState.readOnly.of(true),
  EditorState.tabSize.of(8),
  keymap.of(standardKeymap),
];

/** While `topic` stays, so does the scroll position, and an edit's effect shows in place. Another opens at `function`. */
export interface Place {
  topic: string;
  function?: string;
}

export function isSamePlace(a: Place | undefined, b: Place): boolean {
  return a?.topic === b.topic && a.function === b.function;
}

/** Replaces the text, and shows the line that was at the top of `guide`. */
export function replaceInPlace(view: EditorView, state: EditorState, guide = view): void {
  const [{ scrollTop }, { scrollLeft }] = [guide.scrollDOM, view.scrollDOM];
  const top = guide.lineBlockAtHeight(scrollTop);
  const { number } = guide.state.doc.lineAt(top.from);
  view.setState(state);
  const { from } = state.doc.line(Math.min(number, state.doc.lines));
  const yMargin = top.top + guide.documentPadding.top - scrollTop;
  view.dispatch({ effects: EditorView.scrollIntoView(from, { y: "start", yMargin, xMargin: -scrollLeft }) });
}

/** Shows text of any length, since only the lines in sight are drawn. */
export class Viewer {
  readonly element = el("div", "code");
  private readonly view = new EditorView({ parent: this.element });
  private text?: string;
  private place?: Place;

  constructor(private readonly label: string) {}

  show(text: string, place: Place, language?: Language): void {
    const { view } = this;
    if (text !== this.text)
      replaceInPlace(
        view,
        EditorState.create({ doc: text, extensions: [codeExtensions(this.label, language), READ_ONLY] }),
      );
    if (!isSamePlace(this.place, place)) {
      const anchor = Math.max(definitionIn(view.state.doc.toString(), place.function ?? ""), 0);
      view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "start" }) });
    }
    this.text = text;
    this.place = place;
  }
}
