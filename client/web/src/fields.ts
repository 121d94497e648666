// The request's fields that are the user's options: their types, their labels, and how they are typed.
import type { Fields } from "./schema";

type Type = "string" | "number" | "boolean" | "list" | "object";

const FIELDS: Record<keyof Fields, [Type, label?: string]> = {
  name: ["string"],
  llvm: ["string", "LLVM"],
  passes: ["string", "Passes"],
  triple: ["string", "Target"],
  cpu: ["string", "CPU"],
  features: ["string", "Features"],
  data_layout: ["string", "Data layout"],
  aa_pipeline: ["string", "Alias analyses"],
  emit: ["string", "Output"],
  codegen_opt_level: ["string", "Code generation level"],
  reloc: ["string", "Relocation model"],
  code_model: ["string", "Code model"],
  function_sections: ["boolean", "Function sections"],
  data_sections: ["boolean", "Data sections"],
  ptx_version: ["string", "PTX version"],
  code_object_version: ["number", "Code object version"],
  gpu_math: ["string", "GPU math"],
  retarget: ["boolean", "Retarget to this GPU"],
  kernel_attributes: ["list", "Kernel attributes"],
  heap: ["string", "Heap"],
  files: ["object"],
  with: ["list"],
  link: ["list", "Device libraries"],
  plugins: ["list"],
  load: ["list"],
  llvm_args: ["list", "LLVM options"],
  cc1: ["list", "Words of clang -cc1"],
  remarks: ["string", "Remarks of passes"],
  verify_each: ["boolean", "Verify each pass"],
  split: ["boolean", "Split the module"],
  drop_in: ["boolean", "As a drop-in"],
  timeout_ms: ["number", "Time limit (ms)"],
  memory_mb: ["number", "Memory limit (MiB)"],
};

export const LABELS: Partial<Record<keyof Fields, string>> = Object.fromEntries(
  Object.entries(FIELDS).flatMap(([name, [, label]]) => (label ? [[name, label]] : [])),
);

export const OPAQUE_POINTERS = "-opaque-pointers";
export const LLVM_WITH_TYPED_POINTERS = "14";

/** Keeps the fields that the page knows and that say something, in one order. */
export function cleanFields(source: Fields): Fields {
  const entries = Object.entries(FIELDS).flatMap(([name, [type]]) => {
    const value = source[name as keyof Fields];
    const fits = typeof value === (type === "list" ? "object" : type) && Array.isArray(value) === (type === "list");
    const saysSomething = value && (typeof value !== "object" || Object.keys(value).length > 0);
    return fits && saysSomething ? [[name, value]] : [];
  });
  return Object.fromEntries(entries);
}

/** Text is pasted from commands, so quotes group and vanish as in a shell. */
export function wordsOf(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export function unquoted(text: string): string {
  return text.trim().replace(/^(["'])(.*)\1$/, "$2");
}

export function textOfWords(words: string[]): string {
  return words.map((word) => (/^[^\s"']+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`)).join(" ");
}

export function usesOpaquePointers(text: string): boolean {
  return /^[^;\n]*(?<![-\w%@.$])ptr\b/m.test(text);
}

export function isOpaquePointers(word: string): boolean {
  return /^--?opaque-pointers\b/.test(word);
}

/** The options for LLVM 14 to read `ptr`, or for any other to do without that switch. */
export function withOpaquePointers({ llvm_args = [] }: Fields, wanted: boolean): Fields {
  const others = llvm_args.filter((word) => !isOpaquePointers(word));
  return { llvm_args: wanted ? [...others, OPAQUE_POINTERS] : others };
}
