// The examples menu. Each is what a share link would hold.

import crash from "../../../examples/crash.ll";
import saxpy from "../../../examples/saxpy.nvptx.ll";
import wrongCode from "../../../examples/wrong-code.ll";
import allocas from "../examples/allocas.ll";
import blockSum from "../examples/block-sum.ll";
import cloning from "../examples/cloning.ll";
import constants from "../examples/constants.ll";
import hooks from "../examples/hooks.ll";
import kernels from "../examples/kernels.ll";
import loops from "../examples/loops.ll";
import overflow from "../examples/overflow.ll";
import sum from "../examples/sum.ll";
import tangle from "../examples/tangle.ll";
import vectorize from "../examples/vectorize.ll";
import type { CompileRequest, Link } from "./schema";
import type { ViewState } from "./workspace";

interface Example {
  group: string;
  label: string;
  detail: string;
  link: Link;
}

type Row = [label: string, detail: string, request: CompileRequest, view?: Partial<ViewState>];

function group(name: string, rows: Row[]): Example[] {
  return rows.map(([label, detail, request, view]) => ({ group: name, label, detail, link: { ...request, view } }));
}

/** The example of one of irmill's passes. */
function pass(passes: string, detail: string, ir: string, view: Partial<ViewState>): Row {
  const label = passes.replace(/<.*/, "");
  return [label, detail, { ir, name: `${label}.ll`, passes }, view];
}

const O2 = "default<O2>";

export const FIRST_EXAMPLE: CompileRequest = { ir: sum, name: "sum.ll", passes: O2 };

export const EXAMPLES: Example[] = [
  ...group("Optimising", [
    ["A loop at O2", "Stack slots and a call melt away", FIRST_EXAMPLE],
    [
      "Vectoriser remarks",
      "Why one loop is vectorised and another not",
      { ir: vectorize, name: "vectorize.ll", passes: O2, cpu: "x86-64-v3", remarks: "loop-vectorize|loop-unroll" },
    ],
    [
      "Machine IR",
      "The loop after instruction selection",
      { ...FIRST_EXAMPLE, emit: "asm", llvm_args: ["-stop-after=finalize-isel"] },
    ],
  ]),
  ...group("Going wrong", [
    [
      "A miscompile",
      "A real bug of LLVM 22's vectoriser",
      { ir: wrongCode, name: "wrong-code.ll", passes: O2 },
      { tab: "check" },
    ],
    ["Undefined behaviour", "A loop that runs one too far", { ir: overflow, name: "overflow.ll" }, { tab: "run" }],
    [
      "A crash",
      "To reduce, and to take home as a bundle",
      { ir: crash, name: "crash.ll", passes: O2, cpu: "sm_80", emit: "asm" },
    ],
  ]),
  ...group("GPUs", [
    ["A PTX kernel", "saxpy for an H100", { ir: saxpy, name: "saxpy.ll", passes: O2, cpu: "sm_90", emit: "ptx" }],
    [
      "An AMDGPU kernel",
      "A sum in shared memory for an MI200",
      { ir: blockSum, name: "block-sum.ll", passes: O2, cpu: "gfx90a", emit: "asm" },
    ],
  ]),
  ...group("irmill's passes", [
    pass("instrument-entry<hook=on_entry>", "Call a hook in every function", hooks, { tab: "diff" }),
    pass("check-allocas", "Find allocas that are not static", allocas, {}),
    pass("expand-constexpr", "Constant expressions as instructions", constants, { tab: "diff" }),
    pass("list-kernels", "Kernels and what they call", kernels, { tab: "kernels" }),
    pass("clone-block<function=clamp;block=store;pred=too.high>", "Give an edge its own block", cloning, {
      tab: "cfg",
    }),
    pass("structurize", "Untangle a loop with two entries", tangle, { tab: "cfg" }),
    pass("check-cfg", "Loops and back edges as JSON", loops, { output_part: "reports" }),
  ]),
];
