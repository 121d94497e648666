// The list under the editor. It grows as it is scrolled, since a module can have thousands of remarks.
import { byId, type Child, el, fill } from "./dom";
import { isInModule } from "./editor";
import { count, formatNumber } from "./format";
import { inPageTerms } from "./messages";
import type { Diagnostic } from "./schema";
import { arrowKeys, type Choice, select, setChoices } from "./widgets/controls";

const BATCH = 50;
const SEVERITIES = ["error", "warning", "note", "remark"];

function placeOf(diagnostic: Diagnostic): string {
  const { file, line, column, pass } = diagnostic;
  const position = line && [isInModule(diagnostic) ? "" : file, line, column].filter(Boolean).join(":");
  return [position, diagnostic.function && `@${diagnostic.function.replace(/^@/, "")}`, pass]
    .filter(Boolean)
    .join(" · ");
}

function tally(names: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

export class DiagnosticList {
  private readonly summary = el("span", "grow muted");
  private readonly remedies = el("div", "actions");
  private readonly filter: HTMLSelectElement;
  private readonly list = el("ul", "diagnostic-list");
  private rest: Diagnostic[] = [];
  private all: Diagnostic[] = [];

  constructor(
    private readonly onPick: (diagnostic: Diagnostic) => void,
    onFilter: (pass: string) => void,
  ) {
    this.filter = select("Remarks of", (pass) => {
      onFilter(pass);
      this.show(this.all, pass);
    });
    this.filter.hidden = true;
    this.list.onscroll = (): void => {
      if (this.list.scrollTop + 3 * this.list.clientHeight > this.list.scrollHeight) this.extend();
    };
    // The list is one stop for Tab, and the arrows move within it.
    arrowKeys(this.list, ["ArrowUp", "ArrowDown"], false);
    this.list.addEventListener("focusin", ({ target }) => this.setTabStop(target));
    const bar = el("div", "bar", el("b", {}, "Diagnostics"), this.summary, this.remedies, this.filter);
    fill(byId("diagnostics"), bar, this.list);
  }

  /** Buttons that would mend the errors. */
  offer(...remedies: Child[]): void {
    fill(this.remedies, ...remedies);
  }

  private setTabStop(stop: EventTarget | null): void {
    for (const each of this.list.querySelectorAll("button")) each.tabIndex = each === stop ? 0 : -1;
  }

  show(diagnostics: Diagnostic[], remarkPass: string): void {
    this.all = diagnostics;
    const passes = tally(diagnostics.flatMap(({ severity, pass }) => (severity === "remark" && pass ? [pass] : [])));
    const chosen = passes.has(remarkPass) ? remarkPass : "";
    const choices = [...passes].sort().map(([pass, n]): Choice => [pass, `${pass} (${formatNumber(n)})`]);
    setChoices(this.filter, [["", "Remarks of all passes"], ...choices], chosen);
    this.filter.hidden = passes.size === 0;
    const severities = tally(diagnostics.map(({ severity }) => severity));
    const counts = SEVERITIES.filter((name) => severities.has(name)).map((name) =>
      count(severities.get(name) ?? 0, name),
    );
    fill(this.summary, counts.join(", ") || "none");
    const remarks = diagnostics.filter(({ severity, pass }) => severity === "remark" && (!chosen || pass === chosen));
    this.rest = [...diagnostics.filter(({ severity }) => severity !== "remark"), ...remarks];
    fill(this.list);
    this.extend();
    this.setTabStop(this.list.querySelector("button"));
  }

  private extend(): void {
    this.list.append(...this.rest.splice(0, BATCH).map((diagnostic) => this.row(diagnostic)));
  }

  private row(diagnostic: Diagnostic): HTMLElement {
    const { severity, remark_kind, message, hint } = diagnostic;
    const text = el(
      "span",
      "message",
      message,
      hint && el("small", {}, inPageTerms(hint)),
      el("small", "place", placeOf(diagnostic)),
    );
    const label = el("span", `severity ${severity} ${remark_kind ?? ""}`, remark_kind ?? severity);
    const onclick = (): void => this.onPick(diagnostic);
    const leads = isInModule(diagnostic) || diagnostic.function;
    return el(
      "li",
      {},
      leads ? el("button", { type: "button", tabIndex: -1, onclick }, label, text) : el("div", {}, label, text),
    );
  }
}
