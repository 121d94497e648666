// The choice of function, which all views share. It searches the demangled names and the mangled ones.
import { type Child, el, fill } from "../dom";
import { count, messageOf, searchFor } from "../format";
import type { Run } from "../run";
import type { FunctionName } from "../schema";
import type { Host } from "../views/view";
import { dropDown } from "./controls";
import { Listbox } from "./listbox";

const ALL = "All functions";

export function labelOf({ name, demangled }: FunctionName): string {
  return demangled ?? (name ? `@${name.replace(/^@/, "")}` : ALL);
}

/** Looks names up only if one of them is mangled, since that takes a job. */
export async function demangle(run: Run, names: string[]): Promise<FunctionName[]> {
  const known = names.some((name) => name.startsWith("_Z")) ? await run.functions().catch(() => []) : [];
  const byName = new Map(known.map((each) => [each.name, each]));
  return names.map((name) => byName.get(name) ?? { name });
}

function render(item: FunctionName): Child[] {
  return [
    el("span", { className: "step-pass", title: labelOf(item) }, labelOf(item)),
    el("span", {}),
    el("span", "step-function", item.demangled && item.name),
  ];
}

export class FunctionPicker {
  readonly element: HTMLElement;
  private readonly opener = el("button", { ariaLabel: "Function", ariaHasPopup: "listbox" }, ALL);
  private readonly search = el("input", { type: "search", ariaLabel: "Find a function", autofocus: true });
  private readonly note = el("small", {});
  private readonly list: Listbox<FunctionName>;
  private readonly popover: HTMLElement;
  private load = async (): Promise<FunctionName[]> => [];
  private items: FunctionName[] = [];
  private chosen = "";

  constructor(private readonly host: Host) {
    this.list = new Listbox("Functions", render, (item, byClick) => byClick && this.choose(item));
    this.popover = el("div", { className: "menu picker", popover: "auto" }, this.search, this.list.element, this.note);
    this.element = dropDown(this.opener, this.popover);
    this.search.placeholder = this.search.ariaLabel ?? "";
    this.search.oninput = (): void => this.filter();
    this.search.onkeydown = (event): void => {
      if (/^(Arrow|Page)(Up|Down)$/.test(event.key)) this.list.onKey(event);
    };
    this.popover.onkeydown = (event): void => {
      if (event.key !== "Enter" || !this.list.picked) return;
      event.preventDefault();
      this.choose(this.list.picked);
    };
    this.popover.addEventListener("beforetoggle", () => {
      if (!this.popover.matches(":popover-open")) void this.onOpen();
    });
  }

  /** A view that shows one function at a time gives those that it has. Any other can show them all. */
  async show(run: Run, chosen: string, names?: string[]): Promise<void> {
    this.chosen = chosen;
    this.load = async (): Promise<FunctionName[]> =>
      names ? demangle(run, names) : [{ name: "" }, ...(await run.functions())];
    const [item = { name: chosen }] = await demangle(run, [chosen]);
    if (chosen !== this.chosen) return;
    this.opener.title = labelOf(item);
    fill(this.opener, labelOf(item));
  }

  private async onOpen(): Promise<void> {
    this.search.value = "";
    this.items = [];
    this.list.show([], 0);
    try {
      this.items = await this.load();
      this.filter();
    } catch (error) {
      fill(this.note, messageOf(error));
    }
  }

  private filter(): void {
    const query = this.search.value.trim();
    const matches = searchFor(query);
    const found = this.items.filter((item) => (item.name ? matches(`${labelOf(item)} @${item.name}`) : !query));
    const chosen = query ? 0 : found.findIndex(({ name }) => name === this.chosen);
    this.list.show(found, Math.max(chosen, 0));
    fill(this.note, count(found.filter(({ name }) => name).length, "function"));
  }

  private choose({ name }: FunctionName): void {
    this.popover.hidePopover();
    this.host.change({ function: name });
  }
}
