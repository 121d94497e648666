// The web worker that compares two texts: function by function, then by lines, then within the changed lines.
import { diff, presentableDiff } from "@codemirror/merge";
import { layOut, type Span, type Texts } from "./sheets";

/** Past it, what is left is compared coarsely. The diff stays right, but marks more than changed. */
const BUDGET_MS = 3000;
const REFINED_CHARACTERS = 2000;
const FUNCTION_START = /^(?:define [^@\n]*(@[^(\n]+)|.*-- Begin function (\S+))/gm;

function functionStarts(text: string): Map<string | undefined, number> {
  return new Map(Array.from(text.matchAll(FUNCTION_START), (match) => [match[1] ?? match[2], match.index]));
}

/** Cuts both texts where the same function starts, which keeps the work near linear. */
function sections(a: string, b: string): Span[] {
  const startsInB = functionStarts(b);
  const spans: Span[] = [];
  let [fromA, fromB] = [0, 0];
  for (const [name, toA] of functionStarts(a)) {
    const toB = startsInB.get(name);
    if (toB === undefined || toA < fromA || toB < fromB) continue;
    spans.push([fromA, toA, fromB, toB]);
    [fromA, fromB] = [toA, toB];
  }
  return [...spans, [fromA, a.length, fromB, b.length]];
}

/** One character for each line, and for each position among them the offset in the text. */
function encodeLines(text: string, from: number, to: number, codes: Map<string, string>): [string, number[]] {
  let encoded = "";
  const offsets: number[] = [];
  let offset = from;
  for (const line of text.slice(from, to).match(/[^\n]*\n|[^\n]+/g) ?? []) {
    const code = codes.get(line) ?? String.fromCodePoint(codes.size < 0xd800 ? codes.size : codes.size + 0x800);
    codes.set(line, code);
    encoded += code;
    while (offsets.length < encoded.length) offsets.push(offset);
    offset += line.length;
  }
  return [encoded, offsets];
}

function changedLines(a: string, b: string, [fromA, toA, fromB, toB]: Span, timeout: number): Span[] {
  const codes = new Map<string, string>();
  const [linesA, inA] = encodeLines(a, fromA, toA, codes);
  const [linesB, inB] = encodeLines(b, fromB, toB, codes);
  return diff(linesA, linesB, { timeout }).map((change) => [
    inA[change.fromA] ?? toA,
    inA[change.toA] ?? toA,
    inB[change.fromB] ?? toB,
    inB[change.toB] ?? toB,
  ]);
}

/** Lines that were rewritten one for one get their words marked. In other changes that would only be noise. */
function refine(a: string, b: string, span: Span): Span[] {
  const [fromA, toA, fromB, toB] = span;
  const [was, is] = [a.slice(fromA, toA), b.slice(fromB, toB)];
  if (was.length + is.length > REFINED_CHARACTERS || was.split("\n").length !== is.split("\n").length) return [];
  return presentableDiff(was, is).map((part) => [
    fromA + part.fromA,
    fromA + part.toA,
    fromB + part.fromB,
    fromB + part.toB,
  ]);
}

self.onmessage = ({ data }: MessageEvent<Texts>): void => {
  const { a, b } = data;
  const deadline = performance.now() + BUDGET_MS;
  const lines = sections(a, b).flatMap((span) => changedLines(a, b, span, Math.max(deadline - performance.now(), 5)));
  const changes = lines.map((span) => ({ span, words: performance.now() < deadline ? refine(a, b, span) : [] }));
  postMessage(layOut(data, changes));
};
