// Highlighting for LLVM IR, machine IR, PTX and assembly. It goes by a word's shape and place, so it needs no list
// of instructions and suits every LLVM and target.
import { type Language, StreamLanguage, type StringStream } from "@codemirror/language";
import { classHighlighter, highlightCode } from "@lezer/highlight";
import { el } from "./dom";
import { escapeRegExp } from "./format";

type Rule = [pattern: RegExp, token: string | null];

interface LineState {
  /** Whether the next plain word is an instruction. */
  atOperation: boolean;
}

const STRING: Rule = [/^c?"[^"]*"?/, "string"];
const NUMBER: Rule = [/^[$#]?[-+]?(?:0[xXfFdD][\dA-Fa-fKLMHR]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)\b/, "number"];

const IR_RULES: Rule[] = [
  [/^;.*/, "comment"],
  [/^# .*/, "comment"],
  [/^[%$](?:[-\w$.]+|"[^"]*")/, "variableName"],
  [/^@(?:[-\w$.]+|"[^"]*")/, "className"],
  [/^(?:![-\w$.]*|#\w+)/, "meta"],
  STRING,
  NUMBER,
  [/^(?:i\d+|void|ptr|half|bfloat|float|double|fp128|x86_fp80|ppc_fp128|label|token|metadata)\b/, "typeName"],
  [/^(?:true|false|null|none|undef|poison|zeroinitializer)\b/, "number"],
];

const ASSEMBLY_RULES: Rule[] = [
  [/^(?:\/\/|;|[#@](?=\s|$)|#[#-]).*/, "comment"],
  [/^(?:@!?)?%[\w.]+/, "variableName"],
  STRING,
  NUMBER,
  [/^(?:\.L|\$L)[\w.$]+/, "labelName"],
  [/^\.[a-z_][\w.]*/, "meta"],
  [/^(?:[vsaxwrqd]\d+|[vsa]\[\d+:\d+\]|vcc(?:_lo)?|exec(?:_lo)?|sp)(?!\w)/, "variableName"],
];

function define(name: string, rules: Rule[], comment: string): Language {
  return StreamLanguage.define<LineState>({
    name,
    languageData: { commentTokens: { line: comment } },
    startState: (): LineState => ({ atOperation: true }),
    token(stream: StringStream, state: LineState): string | null {
      if (stream.sol()) {
        state.atOperation = true;
        if (stream.match(/^(?:[-\w$.]+|"[^"]*"):/)) return "labelName";
      }
      if (stream.eatSpace()) return null;
      for (const [pattern, token] of rules) {
        if (!stream.match(pattern)) continue;
        if (token === "meta" || token === "typeName") state.atOperation = false;
        return token;
      }
      if (stream.match(/^(?:tail|musttail|notail)\b/)) return "keyword";
      if (stream.match(/^[A-Za-z_][\w.$]*/)) {
        const token = state.atOperation ? "keyword" : null;
        state.atOperation = false;
        return token;
      }
      state.atOperation = stream.next() === "=";
      return null;
    },
  });
}

export const llvmIr = define("llvm", IR_RULES, ";");
export const assembly = define("assembly", ASSEMBLY_RULES, "//");

export function languageOf(kind: string): Language {
  return kind === "ir" || kind === "mir" ? llvmIr : assembly;
}

/** For IR that is shown outside an editor. */
export function highlightIr(text: string): DocumentFragment {
  const nodes = new DocumentFragment();
  highlightCode(
    text,
    llvmIr.parser.parse(text),
    classHighlighter,
    (part, classes) => nodes.append(classes ? el("span", classes, part) : part),
    () => nodes.append("\n"),
  );
  return nodes;
}

/** MIR starts as a YAML document. */
export function isMir(text: string): boolean {
  return /^\s*(?:#.*\n\s*)*---/.test(text.slice(0, 4096));
}

/** The offset of the line that begins a function in IR, MIR, PTX or assembly, or -1. An unnamed one is `@0`. */
export function definitionIn(text: string, name: string): number {
  const word = escapeRegExp(name.replace(/^@/, ""));
  const starts = [`[ \\t]*define [^@\\n]*@"?${word}"?\\(`, `"?_?${word}"?:`, `.*\\.(?:entry|func) .*\\b${word}\\(`];
  return name ? text.search(new RegExp(`^(?:${starts.join("|")})`, "m")) : -1;
}
