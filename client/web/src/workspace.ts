// What the user has set up, which is what a share link holds and a reload keeps.
import { cleanFields } from "./fields";
import type { Fields, Link, Module } from "./schema";

/** Links store these members, so their names are kept. */
const DEFAULT_VIEW = {
  tab: "output",
  editor_hidden: false,
  function: "",
  remark_pass: "",
  output_part: "output",
  diff_layout: "",
  trace_step: -1,
  trace_filter: "",
  trace_unchanged: false,
  cfg_instructions: true,
  kernel_order: "",
  kernel_stage: "after",
  compare_by: "llvm",
  compare_llvm: "",
  compare_passes: "default<O1>",
  call_function: "",
  call_arguments: "",
  run_stage: "before",
};

export type ViewState = typeof DEFAULT_VIEW;

export interface Workspace {
  module: Module;
  fields: Fields;
  view: ViewState;
}

/** Anyone can make a link, so a member of the wrong type gets its default. */
export function workspaceOf(link: Link): Workspace {
  const stored: Record<string, unknown> = { ...Object(link.view) };
  // Links of the first release have a choice of function for each of two views.
  stored.function ??= stored.tab === "cfg" ? stored.cfg_function : stored.tab === "kernels" && stored.kernel;
  const view = Object.entries(DEFAULT_VIEW).map(([name, fallback]) => [
    name,
    typeof stored[name] === typeof fallback ? stored[name] : fallback,
  ]);
  return {
    module: link.bitcode ? { bitcode: link.bitcode } : { ir: link.ir ?? "" },
    fields: cleanFields(link),
    view: Object.fromEntries(view),
  };
}

export function linkOf({ module, fields, view }: Workspace): Link {
  return { ...module, ...fields, view };
}
