// Small controls, all of them native elements or operated like them.
import { type Child, el, fill } from "../dom";

export type Choice = [value: string, label: string];

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return el("button", { type: "button", className, onclick }, label);
}

/** A button, and the hidden input that it opens. */
export function fileButton(
  label: string,
  kind: { accept?: string; multiple?: boolean },
  onPick: (files: File[]) => void,
  className = "",
): HTMLElement[] {
  const picker = el("input", { type: "file", hidden: true, ...kind });
  picker.onchange = (): void => {
    onPick([...(picker.files ?? [])]);
    picker.value = "";
  };
  return [button(label, () => picker.click(), className), picker];
}

/** Leaves an element in place if it is there, since moving it would cost its focus and its scroll position. */
export function mount(parent: HTMLElement, element: HTMLElement): void {
  if (element.parentElement !== parent) fill(parent, element);
}

export function checkbox(label: string, checked: boolean, onChange: (checked: boolean) => void): HTMLLabelElement {
  const input = el("input", { type: "checkbox", checked, onchange: () => onChange(input.checked) });
  return el("label", "check", input, label);
}

export function select(label: string, onChange: (value: string) => void): HTMLSelectElement {
  const element = el("select", { ariaLabel: label, onchange: () => onChange(element.value) });
  return element;
}

/** A value that is not among the choices is added, so that nothing is in force unseen. */
export function setChoices(element: HTMLSelectElement, choices: Choice[], value: string): void {
  const all: Choice[] = choices.some(([each]) => each === value) ? choices : [...choices, [value, value]];
  element.replaceChildren();
  for (const [each, label] of all) element.add(new Option(label, each));
  element.value = value;
}

/** Moves the focus among a container's buttons with the arrow keys, Home and End. */
export function arrowKeys(container: HTMLElement, [back, forth]: [string, string], activate: boolean): void {
  container.addEventListener("keydown", (event) => {
    const items = [...container.querySelectorAll("button")];
    const at = items.indexOf(document.activeElement as HTMLButtonElement);
    const to = { [back]: at - 1, [forth]: (at + 1) % items.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    items.at(to)?.focus();
    if (activate) items.at(to)?.click();
  });
}

/** A row of buttons of which one is chosen: tabs, or radio buttons. */
export class Switcher {
  readonly element: HTMLElement;
  private shown = "";

  constructor(
    label: string,
    private readonly onChange: (value: string) => void,
    private readonly role: "tab" | "radio" = "radio",
  ) {
    const kind =
      role === "tab" ? { role: "tablist", className: "tabs" } : { role: "radiogroup", className: "switcher" };
    this.element = el("div", { ...kind, ariaLabel: label });
    arrowKeys(this.element, ["ArrowLeft", "ArrowRight"], true);
  }

  show(choices: Choice[], value: string): void {
    // The buttons stay where they can, since one of them may have the focus.
    if (this.shown !== String(choices)) {
      this.shown = String(choices);
      const items = choices.map(([each, label]) =>
        el("button", { type: "button", role: this.role, value: each, onclick: () => this.onChange(each) }, label),
      );
      fill(this.element, ...items);
    }
    for (const item of this.element.querySelectorAll("button")) {
      item[this.role === "tab" ? "ariaSelected" : "ariaChecked"] = String(item.value === value);
      item.tabIndex = item.value === value ? 0 : -1;
    }
  }
}

export interface MenuItem {
  group?: string;
  label: string;
  detail?: string;
  action(): void;
}

export function menu(label: string, items: MenuItem[]): HTMLElement {
  const list = el("div", { className: "menu", role: "menu", popover: "auto", ariaLabel: label });
  items.forEach((item, index) => {
    if (item.group !== items[index - 1]?.group) list.append(el("div", "menu-group", item.group));
    const onclick = (): void => {
      list.hidePopover();
      item.action();
    };
    const detail = item.detail && el("small", {}, item.detail);
    list.append(
      el("button", { type: "button", role: "menuitem", autofocus: index === 0, onclick }, item.label, detail),
    );
  });
  arrowKeys(list, ["ArrowUp", "ArrowDown"], false);
  return dropDown(el("button", { ariaHasPopup: "menu" }, label), list);
}

/** `list` is a popover, which opens under `opener`. */
export function dropDown(opener: HTMLButtonElement, list: HTMLElement): HTMLElement {
  opener.classList.add("opens");
  opener.popoverTargetElement = list;
  list.addEventListener("beforetoggle", () => {
    const { left, right, bottom } = opener.getBoundingClientRect();
    const fromLeft = left < innerWidth / 2;
    list.style.setProperty("--top", `${bottom + 4}px`);
    list.style.setProperty("--side", `${fromLeft ? left : innerWidth - right}px`);
    list.classList.toggle("from-right", !fromLeft);
  });
  return el("div", "drop-down", opener, list);
}

export function notice(title: string, ...details: Child[]): HTMLElement {
  return el("div", "notice", el("strong", {}, title), ...details);
}

/** Names and values, leaving out those without a value. */
export function facts(rows: [string, Child][]): HTMLElement {
  return el(
    "dl",
    "facts",
    ...rows.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])),
  );
}
