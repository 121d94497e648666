// Two texts and their differences, side by side or unified. A web worker finds the differences.
import type { Language } from "@codemirror/language";
import { Change, goToNextChunk, goToPreviousChunk, MergeView, unifiedMergeView } from "@codemirror/merge";
import { EditorView } from "@codemirror/view";
import { breathe, el, fill } from "../dom";
import type { Host } from "../views/view";
import { Background } from "../workers/background";
import type { Span } from "../workers/diff";
import { viewerExtensions } from "./code";
import { button, Switcher } from "./controls";

const SPLIT_FROM_PIXELS = 820;
const differ = new Background<[string, string], Span[]>("diff.js", "Comparing");

export interface Side {
  title: string;
  text: string;
}

/** Line endings become the editor's, so that offsets agree. LLVM's padding after a label would wrap in half a pane. */
function tidy(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(/: {3,}; preds = /g, ":  ; preds = ");
}

export class DiffPane {
  private readonly titles = el("div", "diff-titles");
  private readonly body = el("div", "code diff");
  private readonly layouts: Switcher;
  readonly element: HTMLElement;
  private editor?: EditorView;
  private destroy?: () => void;
  private shown: unknown[] = [];

  constructor(private readonly host: Host) {
    this.layouts = new Switcher("Layout", (layout) => host.change({ diff_layout: layout }));
    const steps = [goToPreviousChunk, goToNextChunk].map((go, forth) => {
      const step = button(forth ? "↓" : "↑", () => this.editor && go(this.editor), "quiet");
      step.title = step.ariaLabel = forth ? "Next change" : "Previous change";
      return step;
    });
    this.element = el("div", "column", el("div", "bar", this.titles, ...steps, this.layouts.element), this.body);
  }

  async show(a: Side, b: Side, language: Language, signal: AbortSignal): Promise<void> {
    const layout =
      this.host.state().diff_layout || (this.element.clientWidth >= SPLIT_FROM_PIXELS ? "split" : "unified");
    const wanted = [a.text, b.text, layout];
    if (wanted.some((part, index) => part !== this.shown[index])) {
      const [was, is] = [tidy(a.text), tidy(b.text)];
      const spans = await differ.run([was, is], signal);
      await breathe(signal);
      this.mount(was, is, spans, layout, language);
      this.shown = wanted;
    }
    const same = a.text === b.text && el("span", "muted", "No differences");
    fill(this.titles, el("span", "removed", a.title), el("span", "added", b.title), same);
    this.layouts.show(
      [
        ["unified", "Unified"],
        ["split", "Split"],
      ],
      layout,
    );
  }

  private mount(was: string, is: string, spans: Span[], layout: string, language: Language): void {
    this.destroy?.();
    const options = {
      diffConfig: { override: (): Change[] => spans.map((span) => new Change(...span)) },
      collapseUnchanged: spans.length > 0 ? { margin: 4, minSize: 8 } : undefined,
    };
    const before = [viewerExtensions("Before", language), EditorView.lineWrapping];
    const after = [viewerExtensions("After", language), EditorView.lineWrapping];
    if (layout === "split") {
      const sides = { a: { doc: was, extensions: before }, b: { doc: is, extensions: after } };
      const merge = new MergeView({ ...options, ...sides, parent: this.body });
      this.editor = merge.b;
      this.destroy = (): void => merge.destroy();
    } else {
      const unified = unifiedMergeView({ ...options, original: was, mergeControls: false });
      const editor = new EditorView({ doc: is, extensions: [after, unified], parent: this.body });
      this.editor = editor;
      this.destroy = (): void => editor.destroy();
    }
  }
}
