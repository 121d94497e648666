// One sheet of a diff in a CodeMirror: its colours, its line numbers, its folds and the change that is picked.
import type { Language } from "@codemirror/language";
import {
  EditorState,
  type Extension,
  type Range as Placed,
  StateEffect,
  StateField,
  type Text,
} from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, lineNumbers, ViewPlugin, WidgetType } from "@codemirror/view";
import { el } from "../dom";
import { count } from "../format";
import type { Range, Sheet } from "../workers/sheets";
import { lookExtensions, READ_ONLY } from "./code";

const CONTEXT_ROWS = 4;
const SHORTEST_FOLD = 8;
const CLASSES: Record<string, string> = { "-": "line-removed", "+": "line-added", "~": "line-padding" };
const WORD = Decoration.mark({ class: "word-changed" });
const MATCH = Decoration.mark({ class: "cm-searchMatch" });

/** Opens the fold that holds this row. */
export const unfold = StateEffect.define<number>();
/** The rows of the picked change, and the offsets of a search's current match. */
export const point = StateEffect.define<{ rows?: Range; match?: Range }>();

const pointed = StateField.define<{ rows?: Range; match?: Range }>({
  create: () => ({}),
  update: (value, { effects }) => effects.find((effect) => effect.is(point))?.value ?? value,
});

class Fold extends WidgetType {
  constructor(
    private readonly rows: number,
    private readonly open: () => void,
  ) {
    super();
  }

  override toDOM(): HTMLElement {
    return el("div", { className: "fold", role: "button", onclick: this.open }, count(this.rows, "unchanged line"));
  }

  override get estimatedHeight(): number {
    return 24;
  }
}

function foldsOf(doc: Text, changes: Range[], onUnfold: (row: number) => void): DecorationSet {
  const starts = [0, ...changes.map(([, end]) => end + CONTEXT_ROWS)];
  const folds = starts.flatMap((first, index) => {
    const end = (changes[index]?.[0] ?? doc.lines + CONTEXT_ROWS) - CONTEXT_ROWS;
    if (changes.length === 0 || end - first < SHORTEST_FOLD) return [];
    const widget = new Fold(end - first, () => onUnfold(first));
    return [Decoration.replace({ widget, block: true }).range(doc.line(first + 1).from, doc.line(end).to)];
  });
  return Decoration.set(folds);
}

function folding(changes: Range[], onUnfold: (row: number) => void): Extension {
  return StateField.define<DecorationSet>({
    create: ({ doc }) => foldsOf(doc, changes, onUnfold),
    update(folds, { effects, newDoc }): DecorationSet {
      const row = effects.find((effect) => effect.is(unfold))?.value;
      if (row === undefined) return folds;
      const { from: at } = newDoc.line(row + 1);
      return folds.update({ filter: (from, to) => at < from || at > to });
    },
    provide: (field) => EditorView.decorations.from(field),
  });
}

/** Only for what is in sight. */
function colours({ state, visibleRanges }: EditorView, { kinds, marks }: Sheet): DecorationSet {
  const { rows: [first, end] = [0, 0], match } = state.field(pointed);
  const all: Placed<Decoration>[] = match ? [MATCH.range(...match)] : [];
  for (const { from, to } of visibleRanges) {
    for (let row = state.doc.lineAt(from).number - 1; row < state.doc.lineAt(to).number; row++) {
      const kind = CLASSES[kinds.charAt(row)];
      const picked = row >= first && row < end ? " line-picked" : "";
      if (kind) all.push(Decoration.line({ class: kind + picked }).range(state.doc.line(row + 1).from));
    }
    for (const mark of marks)
      if (mark[1] >= from && mark[0] <= to) all.push(WORD.range(mark[0], Math.min(mark[1], state.doc.length)));
  }
  return Decoration.set(all, true);
}

export function sheetState(
  sheet: Sheet,
  changes: Range[],
  look: { label: string; language: Language; wraps: boolean },
  onUnfold: (row: number) => void,
): EditorState {
  const colouring = ViewPlugin.define(
    (view) => ({
      decorations: colours(view, sheet),
      update(): void {
        this.decorations = colours(view, sheet);
      },
    }),
    { decorations: (plugin) => plugin.decorations },
  );
  const formatNumber = (line: number): string =>
    String(line > sheet.numbers.length ? line : sheet.numbers[line - 1] || "");
  return EditorState.create({
    doc: sheet.text.slice(0, -1),
    extensions: [
      lookExtensions(look.label, look.language),
      READ_ONLY,
      look.wraps ? EditorView.lineWrapping : [],
      lineNumbers({ formatNumber }),
      pointed,
      colouring,
      folding(changes, onUnfold),
    ],
  });
}
