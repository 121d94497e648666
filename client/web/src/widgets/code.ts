// What every CodeMirror on the page shares, and the read-only viewer.
import { standardKeymap } from "@codemirror/commands";
import { type Language, syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { drawSelection, EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { el } from "../dom";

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

export function codeExtensions(label: string, language?: Language): Extension {
  return [
    basics(label),
    language ?? [],
    syntaxHighlighting(classHighlighter),
    lineNumbers(),
    drawSelection(),
    highlightSpecialChars(),
    search({ top: true }),
    keymap.of(searchKeymap),
  ];
}

export function viewerExtensions(label: string, language?: Language): Extension {
  return [
    codeExtensions(label, language),
    EditorState.readOnly.of(true),
    EditorState.tabSize.of(8),
    keymap.of(standardKeymap),
  ];
}

/** Shows text of any length, since only the lines in sight are drawn. */
export class Viewer {
  readonly element = el("div", "code");
  private readonly view = new EditorView({ parent: this.element });
  private text?: string;

  constructor(private readonly label: string) {}

  /** Keeps the scroll position, so that the reader sees an edit's effect in place. */
  show(text: string, language?: Language): void {
    if (text === this.text) return;
    this.text = text;
    const { scrollTop, scrollLeft } = this.view.scrollDOM;
    this.view.setState(EditorState.create({ doc: text, extensions: viewerExtensions(this.label, language) }));
    this.view.scrollDOM.scrollTo(scrollLeft, scrollTop);
  }
}
