// A directed graph that can be scrolled, dragged and zoomed. A box gets its text when it comes into sight.
import { el, fill, svg } from "../dom";
import { highlightIr } from "../languages";
import { Background } from "../workers/background";
import type { Layout, Point, Shapes } from "../workers/layout";
import { button } from "./controls";

// In pixels, as in graph.css.
const LINE_HEIGHT = 16;
const TITLE_HEIGHT = 24;
const PADDING = 9;
const FONT_SIZE = 11;

const MARGIN = 20;
const WRAP_COLUMNS = 56;
const LEAST_FITTING_ZOOM = 0.55;
const READING_ZOOM = 0.8;
const placer = new Background<Shapes, Layout>("layout.js", "Drawing this graph");

export interface GraphNode {
  name: string;
  /** A class of graph.css, and the words that stand for its colour. */
  mark?: [kind: string, words: string];
  text?: string;
}

export interface Graph {
  nodes: GraphNode[];
  edges: { from: string; to: string; back: boolean }[];
}

/** A node may be in several lists. It gets the words of all, and the class of the last. */
export function marksOf(...lists: [names: string[], kind: string, words: string][]): Map<string, GraphNode["mark"]> {
  const marks = new Map<string, GraphNode["mark"]>();
  for (const [names, kind, words] of lists)
    for (const name of new Set(names))
      marks.set(name, [kind, [marks.get(name)?.[1], words].filter(Boolean).join(", ")]);
  return marks;
}

function characterWidth(): number {
  const context = el("canvas").getContext("2d");
  if (!context) return FONT_SIZE;
  context.font = `${FONT_SIZE}px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;
  return context.measureText("0").width;
}

function measure(node: GraphNode, character: number): Shapes["nodes"][number] {
  const lengths = node.text?.split("\n").map((line) => line.length) ?? [];
  const title = node.name.length + (node.mark ? node.mark[1].length + 2 : 0);
  const columns = lengths.reduce((most, length) => Math.max(most, Math.min(length, WRAP_COLUMNS)), Math.max(title, 3));
  const rows = lengths.reduce((sum, length) => sum + Math.max(1, Math.ceil(length / columns)), 0);
  return {
    width: Math.ceil(columns * character) + 2 * PADDING + 1,
    height: TITLE_HEIGHT + (rows && rows * LINE_HEIGHT + PADDING),
  };
}

function drawEdge({ curve, tip }: Layout["edges"][number], back: boolean): SVGElement {
  const [x, y] = curve.at(-1) ?? tip;
  const [dx, dy] = [(tip[0] - x) * 0.4, (tip[1] - y) * 0.4];
  const line = svg("path", { d: `M${curve[0]}C${curve.slice(1).join(" ")}` });
  const head = svg("polygon", { points: `${tip} ${x - dy},${y + dx} ${x + dy},${y - dx}` });
  return svg("g", { class: back ? "edge back" : "edge" }, line, head);
}

export class GraphPane {
  readonly element: HTMLElement;
  private readonly canvas = el("div", "graph-canvas");
  private readonly frame = el("div", "graph-frame", this.canvas);
  private readonly scroller: HTMLElement;
  private observer?: IntersectionObserver;
  private size: Point = [1, 1];
  private zoom = 1;
  private shown = "";
  private topic?: string;

  constructor(label: string) {
    this.scroller = el(
      "div",
      { className: "graph-scroller", role: "group", ariaLabel: label, tabIndex: 0 },
      this.frame,
    );
    const [less, more] = [
      button("−", () => this.zoomTo(this.zoom / 1.25)),
      button("+", () => this.zoomTo(this.zoom * 1.25)),
    ];
    less.ariaLabel = "Zoom out";
    more.ariaLabel = "Zoom in";
    const fit = button("Fit", () => this.zoomTo(Math.min(this.fitting(0), this.fitting(1))));
    this.element = el("div", "graph", this.scroller, el("div", "graph-zoom", less, more, fit));
    // A drag that starts on a box's instructions selects them.
    let dragging = false;
    this.scroller.onpointerdown = ({ pointerType, target }): void => {
      dragging = pointerType === "mouse" && !(target as Element).closest("pre");
    };
    this.scroller.onpointermove = (event): void => {
      dragging &&= event.buttons === 1;
      if (dragging) this.scroller.scrollBy(-event.movementX, -event.movementY);
    };
    this.scroller.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
  }

  /** While `topic` stays, so do the zoom and the scroll position. */
  async show(graph: Graph, topic: string, signal: AbortSignal): Promise<void> {
    const wanted = JSON.stringify([topic, graph]);
    if (wanted === this.shown) return;
    const character = characterWidth();
    const indexes = new Map(graph.nodes.map(({ name }, index) => [name, index]));
    const shapes: Shapes = {
      nodes: graph.nodes.map((node) => measure(node, character)),
      edges: graph.edges.map(({ from, to, back }) => ({
        from: indexes.get(from) ?? 0,
        to: indexes.get(to) ?? 0,
        back,
      })),
    };
    const layout = await placer.run(shapes, signal);
    this.shown = wanted;
    this.draw(graph, shapes, layout);
    if (topic === this.topic) return this.zoomTo(this.zoom);
    this.topic = topic;
    // A graph that would be too small to read at the pane's width opens on its entry instead.
    this.zoomTo(this.fitting(0) >= LEAST_FITTING_ZOOM ? this.fitting(0) : READING_ZOOM);
    const entry = (layout.centres[0]?.[0] ?? 0) + MARGIN;
    this.scroller.scrollTo(entry * this.zoom - this.scroller.clientWidth / 2, 0);
  }

  private draw(graph: Graph, shapes: Shapes, layout: Layout): void {
    const [width, height] = layout.size;
    this.size = [width + 2 * MARGIN, height + 2 * MARGIN];
    const edges = svg("svg", { width, height, "aria-hidden": "true" });
    layout.edges.forEach((edge, index) => {
      edges.append(drawEdge(edge, graph.edges[index]?.back ?? false));
    });
    fill(this.canvas, edges);
    const texts = new Map<Element, string>();
    this.observer?.disconnect();
    this.observer = new IntersectionObserver((entries) => this.reveal(entries, texts), {
      root: this.scroller,
      rootMargin: "200px",
    });
    graph.nodes.forEach(({ name, mark, text }, index) => {
      const title = el("div", "node-title", el("b", {}, name), mark && el("span", {}, mark[1]));
      const box = el("div", `node ${mark?.[0] ?? ""}`, title);
      const [x, y] = layout.centres[index] ?? [0, 0];
      const { width = 0, height = 0 } = shapes.nodes[index] ?? {};
      box.style.cssText = `left:${x - width / 2}px;top:${y - height / 2}px;width:${width}px;height:${height}px`;
      this.canvas.append(box);
      if (!text) return;
      texts.set(box, text);
      this.observer?.observe(box);
    });
  }

  /** Each in a task of its own, since zooming out brings hundreds into sight at once. */
  private reveal(entries: IntersectionObserverEntry[], texts: Map<Element, string>): void {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      this.observer?.unobserve(target);
      setTimeout(() => target.append(el("pre", {}, highlightIr(texts.get(target) ?? ""))));
    }
  }

  private fitting(axis: 0 | 1): number {
    return Math.min(1, (axis ? this.scroller.clientHeight : this.scroller.clientWidth) / this.size[axis]);
  }

  private onWheel(event: WheelEvent): void {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.zoomTo(this.zoom * Math.exp(-event.deltaY / 400));
  }

  /** Keeps the middle of the pane in place. */
  private zoomTo(wanted: number): void {
    const zoom = Math.max(0.01, Math.min(2.5, wanted));
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.scroller;
    const growth = zoom / this.zoom;
    this.zoom = zoom;
    this.canvas.style.transform = `scale(${zoom}) translate(${MARGIN}px, ${MARGIN}px)`;
    // Lines must not fade away in the overview of a large graph.
    this.canvas.style.setProperty("--stroke", `${Math.max(1, 0.6 / zoom)}px`);
    this.frame.style.width = `${Math.floor(this.size[0] * zoom)}px`;
    this.frame.style.height = `${Math.floor(this.size[1] * zoom)}px`;
    this.scroller.scrollTo(
      (scrollLeft + clientWidth / 2) * growth - clientWidth / 2,
      (scrollTop + clientHeight / 2) * growth - clientHeight / 2,
    );
  }
}
