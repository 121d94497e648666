// Two texts and their differences, side by side or unified, with ways to the next change and to any text.
import type { Language } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { breathe, el, fill } from "../dom";
import { count, escapeRegExp, formatNumber } from "../format";
import { definitionIn } from "../languages";
import type { Host } from "../views/view";
import { Background } from "../workers/background";
import type { Diff, Range, Texts } from "../workers/sheets";
import { isSamePlace, type Place, replaceInPlace } from "./code";
import { button, type Choice, Switcher } from "./controls";
import { point, sheetState, unfold } from "./diff-sheet";

const SPLIT_FROM_PIXELS = 820;
const LAYOUTS: Choice[] = [
  ["unified", "Unified"],
  ["split", "Split"],
];
const differ = new Background<Texts, Diff>("diff.js", "Comparing");

export interface Side {
  title: string;
  text: string;
}

interface Match {
  view: EditorView;
  row: number;
  range: Range;
}

/** Line endings become the editor's, so that offsets agree. LLVM's padding after a label would waste half a pane. */
function tidy(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/: {3,}; preds = /g, ":  ; preds = ")
    .replace(/[^\n]$/, "$&\n");
}

/** A position in a list, with the buttons that move it round. */
class Stepper {
  readonly element: HTMLElement;
  private readonly position = el("span", { className: "muted", role: "status" });
  private index = -1;
  private size = 0;

  constructor(
    private readonly nouns: [one: string, many: string],
    private readonly onStep: (index: number) => void,
  ) {
    const steps = [-1, 1].map((by) => {
      const step = button(by > 0 ? "↓" : "↑", () => this.step(by), "quiet");
      step.title = step.ariaLabel = `${by > 0 ? "Next" : "Previous"} ${nouns[0]}`;
      return step;
    });
    this.element = el("div", "stepper", this.position, ...steps);
  }

  reset(size: number): void {
    [this.index, this.size] = [-1, size];
    fill(this.position, count(size, ...this.nouns));
  }

  step(by: number): void {
    if (this.size === 0) return;
    this.index = (Math.max(this.index, by > 0 ? -1 : 0) + by + this.size) % this.size;
    fill(this.position, `${formatNumber(this.index + 1)} of ${formatNumber(this.size)}`);
    this.onStep(this.index);
  }
}

export class DiffPane {
  private readonly titles = el("div", "diff-titles");
  private readonly body = el("div", "code diff");
  private readonly both = [new EditorView({ parent: this.body }), new EditorView({ parent: this.body })];
  private readonly layouts: Switcher;
  private readonly changes = new Stepper(["change", "changes"], (index) => this.goToChange(index));
  private readonly found = new Stepper(["match", "matches"], (index) => this.goToMatch(index));
  private readonly query = el("input", { type: "search", className: "grow", ariaLabel: "Find", placeholder: "Find" });
  private readonly finder = el("div", { className: "bar", hidden: true }, this.query, this.found.element);
  readonly element: HTMLElement;
  private diff: Diff = { sheets: [], changes: [] };
  private matches: Match[] = [];
  private shown: unknown[] = [];
  private place?: Place;
  private sharedTop = 0;

  constructor(
    private readonly host: Host,
    lead?: HTMLElement,
  ) {
    this.layouts = new Switcher("Layout", (layout) => host.change({ diff_layout: layout }));
    const bar = el("div", "bar", lead, this.titles, this.changes.element, this.layouts.element);
    this.element = el("div", "column", bar, this.finder, this.body);
    this.element.onkeydown = (event): void => this.onKey(event);
    this.query.oninput = (): void => {
      this.search();
      this.found.step(1);
    };
    for (const view of this.both) view.scrollDOM.addEventListener("scroll", () => this.follow(view));
  }

  private get views(): EditorView[] {
    return this.both.slice(-this.diff.sheets.length);
  }

  async show(a: Side, b: Side, language: Language, place: Place, signal: AbortSignal): Promise<void> {
    const layout =
      this.host.state().diff_layout || (this.element.clientWidth >= SPLIT_FROM_PIXELS ? "split" : "unified");
    const wanted = [a.text, b.text, layout];
    if (wanted.some((part, index) => part !== this.shown[index])) {
      const diff = await differ.run({ a: tidy(a.text), b: tidy(b.text), split: layout === "split" }, signal);
      await breathe(signal);
      this.mount(diff, language);
      this.shown = wanted;
    }
    if (!isSamePlace(this.place, place)) this.goToFunction(place.function ?? "");
    this.place = place;
    const same = a.text === b.text && el("span", "muted", "No differences");
    fill(this.titles, el("span", "removed", a.title), el("span", "added", b.title), same);
    this.layouts.show(LAYOUTS, layout);
  }

  private mount(diff: Diff, language: Language): void {
    this.diff = diff;
    const wraps = diff.sheets.length === 1;
    this.body.classList.toggle("unified", wraps);
    this.views.forEach((view, index) => {
      const look = { label: view === this.both[0] ? "Before" : "After", language, wraps };
      const sheet = diff.sheets[index];
      if (sheet)
        replaceInPlace(
          view,
          sheetState(sheet, diff.changes, look, (row) => this.unfold(row)),
          this.both[1],
        );
    });
    this.changes.reset(diff.changes.length);
    this.search();
  }

  /** Scroll events come late, so a side that has not moved since would pull the other back from a jump. */
  private follow(leader: EditorView): void {
    const { scrollTop } = leader.scrollDOM;
    if (!this.views.includes(leader) || scrollTop === this.sharedTop) return;
    this.sharedTop = scrollTop;
    for (const { scrollDOM } of this.views)
      if (Math.abs(scrollDOM.scrollTop - scrollTop) >= 1) scrollDOM.scrollTop = scrollTop;
  }

  private unfold(row: number): void {
    for (const view of this.views) view.dispatch({ effects: unfold.of(row) });
  }

  private goToRow(row: number, y: "start" | "center", mark: { rows?: Range; match?: Match } = {}): void {
    for (const view of this.views) {
      const match = mark.match?.view === view ? mark.match.range : undefined;
      const anchor = match?.[0] ?? view.state.doc.line(row + 1).from;
      const effects = [unfold.of(row), point.of({ rows: mark.rows, match }), EditorView.scrollIntoView(anchor, { y })];
      view.dispatch({ selection: { anchor }, effects });
    }
  }

  private goToFunction(name: string): void {
    const rows = this.views.flatMap(({ state: { doc } }) => {
      const offset = definitionIn(doc.toString(), name);
      return offset < 0 ? [] : [doc.lineAt(offset).number - 1];
    });
    if (rows[0] !== undefined) this.goToRow(rows[0], "start");
    else for (const view of this.views) view.dispatch({ effects: EditorView.scrollIntoView(0) });
  }

  private goToChange(index: number): void {
    const rows = this.diff.changes[index];
    if (rows) this.goToRow(rows[0], "center", { rows });
  }

  private goToMatch(index: number): void {
    const match = this.matches[index];
    if (match) this.goToRow(match.row, "center", { match });
  }

  /** A line that both sides have counts once. */
  private search(): void {
    const pattern = new RegExp(escapeRegExp(this.query.value), "gi");
    const matches = (this.query.value ? this.diff.sheets : []).flatMap(({ text, kinds }, index) => {
      const view = this.views[index] as EditorView;
      return Array.from(text.matchAll(pattern), ({ index: from, 0: found }): Match => {
        return { view, row: view.state.doc.lineAt(from).number - 1, range: [from, from + found.length] };
      }).filter(({ row }) => view === this.both[1] || kinds[row] === "-");
    });
    this.matches = matches.sort((a, b) => a.row - b.row);
    this.found.reset(matches.length);
  }

  private onKey(event: KeyboardEvent): void {
    if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
      this.finder.hidden = false;
      this.query.focus();
      this.query.select();
    } else if (event.target === this.query && event.key === "Enter") {
      this.found.step(event.shiftKey ? -1 : 1);
    } else if (event.target === this.query && event.key === "Escape") {
      this.finder.hidden = true;
      this.both[1]?.focus();
    } else {
      return;
    }
    event.preventDefault();
  }
}
