// What the user has set up, which is what a share link holds and a reload keeps.
import type { Fields, Link, Module } from "./schema";

const DRAFT_KEY = "irmill.draft";

const FIELD_TYPES: Record<Exclude<keyof Fields, "trace">, "string" | "number" | "boolean" | "list" | "object"> = {
  name: "string",
  llvm: "string",
  passes: "string",
  triple: "string",
  cpu: "string",
  features: "string",
  data_layout: "string",
  aa_pipeline: "string",
  emit: "string",
  codegen_opt_level: "string",
  reloc: "string",
  code_model: "string",
  function_sections: "boolean",
  data_sections: "boolean",
  ptx_version: "string",
  code_object_version: "number",
  gpu_math: "string",
  retarget: "boolean",
  heap: "string",
  files: "object",
  with: "list",
  link: "list",
  llvm_args: "list",
  remarks: "string",
  verify_each: "boolean",
  timeout_ms: "number",
  memory_mb: "number",
};

/** Links store these members, so their names are kept. */
const DEFAULT_VIEW = {
  tab: "output",
  editor_hidden: false,
  remark_pass: "",
  output_part: "output",
  diff_layout: "",
  trace_step: -1,
  trace_filter: "",
  trace_unchanged: false,
  cfg_function: "",
  cfg_instructions: true,
  kernel: "",
  kernel_stage: "after",
  compare_by: "llvm",
  compare_llvm: "",
  compare_passes: "default<O1>",
};

export type ViewState = typeof DEFAULT_VIEW;

export interface Workspace {
  module: Module;
  fields: Fields;
  view: ViewState;
}

/** Keeps the fields that the page knows and that say something, in one order. */
export function cleanFields(source: Fields): Fields {
  const entries = Object.entries(FIELD_TYPES).flatMap(([name, type]) => {
    const value = source[name as keyof Fields];
    const fits = type === "list" ? Array.isArray(value) && value.length > 0 : typeof value === type;
    return fits && value ? [[name, value]] : [];
  });
  return Object.fromEntries(entries);
}

/** Anyone can make a link, so a member of the wrong type gets its default. */
export function workspaceOf(link: Link): Workspace {
  const stored: Record<string, unknown> = Object(link.view);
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

/** The tab's own draft, or in a new tab the last one of any. */
export function loadDraft(): Link | undefined {
  try {
    return JSON.parse(sessionStorage.getItem(DRAFT_KEY) ?? localStorage.getItem(DRAFT_KEY) ?? "") ?? undefined;
  } catch {
    return undefined;
  }
}

/** False if the browser has no room for it. */
export function saveDraft(link: Link): boolean {
  try {
    const text = JSON.stringify(link);
    sessionStorage.setItem(DRAFT_KEY, text);
    localStorage.setItem(DRAFT_KEY, text);
    return true;
  } catch {
    return false;
  }
}
