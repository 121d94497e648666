// A diff as plain texts: one with the removed and the added lines, or two that are padded to the same rows.
// All lines are real text, so a search or a selection misses none.

export type Span = [fromA: number, toA: number, fromB: number, toB: number];
export type Range = [from: number, to: number];

/** Each ends in a newline, unless it is empty. */
export interface Texts {
  a: string;
  b: string;
  split: boolean;
}

export interface Sheet {
  text: string;
  /** By row: a space, `-`, `+`, or `~` for padding. */
  kinds: string;
  /** By row, the line's number in its own text. */
  numbers: number[];
  /** The words that changed, as offsets in `text`. */
  marks: Range[];
}

export interface Diff {
  sheets: Sheet[];
  /** In rows, counted from 0. */
  changes: Range[];
}

class Source {
  offset = 0;
  line = 1;

  constructor(readonly text: string) {}

  /** Moves on to `end`, and adds the lines up to there to the sheet, if there is one. */
  take(end: number, kind: string, sheet?: Sheet, words: Range[] = []): void {
    const part = this.text.slice(this.offset, end);
    const rows = part.split("\n").length - 1;
    if (sheet) {
      const shift = sheet.text.length - this.offset;
      for (const [from, to] of words) if (from < to) sheet.marks.push([from + shift, to + shift]);
      for (let row = 0; row < rows; row++) sheet.numbers.push(this.line + row);
      sheet.text += part;
      sheet.kinds += kind.repeat(rows);
    }
    this.offset = end;
    this.line += rows;
  }
}

function pad(sheet: Sheet, rows: number): void {
  while (sheet.numbers.length < rows) {
    sheet.numbers.push(0);
    sheet.text += "\n";
    sheet.kinds += "~";
  }
}

export function layOut({ a, b, split }: Texts, found: { span: Span; words: Span[] }[]): Diff {
  const newSheet = (): Sheet => ({ text: "", kinds: "", numbers: [], marks: [] });
  const right = newSheet();
  const left = split ? newSheet() : right;
  const [before, after] = [new Source(a), new Source(b)];
  const changes: Range[] = [];
  const keep = (endA: number, endB: number): void => {
    before.take(endA, " ", left === right ? undefined : left);
    after.take(endB, " ", right);
  };
  for (const { span, words } of found) {
    keep(span[0], span[2]);
    const first = right.numbers.length;
    before.take(
      span[1],
      "-",
      left,
      words.map(([from, to]) => [from, to]),
    );
    after.take(
      span[3],
      "+",
      right,
      words.map(([, , from, to]) => [from, to]),
    );
    const end = Math.max(left.numbers.length, right.numbers.length);
    pad(left, end);
    pad(right, end);
    const last = changes.at(-1);
    if (last?.[1] === first) last[1] = end;
    else changes.push([first, end]);
  }
  keep(a.length, b.length);
  return { sheets: split ? [left, right] : [right], changes };
}
