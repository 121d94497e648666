// A list to pick from, of any length: only the rows in sight exist.
import { type Child, el, fill } from "../dom";

const ROW_HEIGHT = 42;
const SPARE_ROWS = 6;
let made = 0;

export class Listbox<Item> {
  readonly element: HTMLElement;
  private readonly rows = el("div", "listbox-rows");
  private items: Item[] = [];
  private selected = -1;

  constructor(
    label: string,
    private readonly render: (item: Item) => Child[],
    private readonly onPick: (item: Item, byClick: boolean) => void,
  ) {
    const id = `listbox-${made++}`;
    this.element = el("div", { id, className: "listbox", role: "listbox", ariaLabel: label, tabIndex: 0 }, this.rows);
    this.element.onscroll = (): void => this.draw();
    this.element.onkeydown = (event): void => this.onKey(event);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  show(items: Item[], selected: number): void {
    this.items = items;
    this.selected = selected;
    this.rows.style.height = `${items.length * ROW_HEIGHT}px`;
    const { scrollTop, clientHeight } = this.element;
    const top = selected * ROW_HEIGHT;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    this.element.setAttribute("aria-activedescendant", `${this.element.id}-${selected}`);
    this.draw();
  }

  get picked(): Item | undefined {
    return this.items[this.selected];
  }

  private pick(index: number, byClick = false): void {
    const item = this.items[index];
    if (item === undefined) return;
    this.show(this.items, index);
    this.onPick(item, byClick);
  }

  onKey(event: KeyboardEvent): void {
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT);
    const all = this.items.length;
    const move = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -all, End: all }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    this.pick(Math.max(0, Math.min(all - 1, this.selected + move)));
  }

  private draw(): void {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    fill(this.rows, ...this.items.slice(first, end).map((item, offset) => this.row(item, first + offset)));
  }

  private row(item: Item, index: number): HTMLElement {
    const row = el("div", { id: `${this.element.id}-${index}`, role: "option" }, ...this.render(item));
    row.ariaSelected = String(index === this.selected);
    row.ariaPosInSet = String(index + 1);
    row.ariaSetSize = String(this.items.length);
    row.onclick = (): void => this.pick(index, true);
    Object.assign(row.style, { top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
    return row;
  }
}
