// The web worker that places a graph with Graphviz. It gets only sizes and numbers, never the user's text.
import { instance, type Viz } from "@viz-js/viz";

export type Point = [x: number, y: number];

export interface Shapes {
  nodes: { width: number; height: number }[];
  edges: { from: number; to: number; back: boolean }[];
}

/** In pixels from the top left. An edge is a chain of Bézier curves, and then the tip of its arrow. */
export interface Layout {
  size: Point;
  centres: Point[];
  edges: { curve: Point[]; tip: Point }[];
}

interface Placed {
  bb: string;
  objects: { pos: string }[];
  edges?: { id: string; pos: string }[];
}

const POINTS_PER_INCH = 72;
const QUICK_ABOVE_NODES = 150;

function toDot({ nodes, edges }: Shapes): string {
  const effort = nodes.length > QUICK_ABOVE_NODES ? "nslimit=2 nslimit1=2 mclimit=0.3" : "";
  return [
    `digraph { graph [nodesep=0.35 ranksep=0.45 ${effort}] node [shape=box fixedsize=true label=""] edge [arrowsize=0.8]`,
    ...nodes.map((node, i) => `${i} [width=${node.width / POINTS_PER_INCH} height=${node.height / POINTS_PER_INCH}]`),
    // A back edge is placed as a forward one, so that a loop's header stays on top.
    ...edges.map(({ from, to, back }, i) =>
      back ? `${to} -> ${from} [id=${i} dir=back]` : `${from} -> ${to} [id=${i}]`,
    ),
    "}",
  ].join("\n");
}

function place(viz: Viz, shapes: Shapes): Layout {
  const placed: Placed = JSON.parse(viz.renderString(toDot(shapes), { format: "json0" }));
  const [, , width = 0, height = 0] = placed.bb.split(",").map(Number);
  const point = (text: string): Point => {
    const [x = 0, y = 0] = text.split(",").slice(-2).map(Number);
    return [x, height - y];
  };
  const edges: Layout["edges"] = [];
  for (const { id, pos } of placed.edges ?? []) {
    const [tip = "", ...rest] = pos.split(" ");
    const curve = rest.map(point);
    edges[Number(id)] = { tip: point(tip), curve: tip.startsWith("s") ? curve.reverse() : curve };
  }
  return { size: [width, height], centres: placed.objects.map(({ pos }) => point(pos)), edges };
}

const graphviz = instance();

self.onmessage = ({ data }: MessageEvent<Shapes>): void => {
  graphviz.then((viz) => postMessage(place(viz, data))).catch((error) => reportError(error));
};
