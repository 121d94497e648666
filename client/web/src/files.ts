// Modules as files: reading those that the user opens, and saving outputs.
import { el } from "./dom";
import { formatBytes } from "./format";
import type { Emit, Module } from "./schema";

const BITCODE_MAGICS = ["66,67,192,222", "222,192,23,11"];
const EXTENSIONS: Record<Emit, string> = {
  ir: "out.ll",
  bitcode: "out.bc",
  asm: "s",
  obj: "o",
  ptx: "ptx",
  hsaco: "hsaco",
  cubin: "cubin",
  none: "txt",
};

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = (): void => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.onerror = (): void => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** Goes by the content, since a file's name may be anything. */
export async function readModule(file: File, maxJsonBytes: number): Promise<Module> {
  const limit = (maxJsonBytes / 4) * 3; // what fits as base64
  if (file.size > limit) {
    throw new Error(`${file.name} has more than ${formatBytes(limit)}; compile it with the irmill command`);
  }
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (BITCODE_MAGICS.includes(bytes.subarray(0, 4).join())) return { bitcode: await toBase64(file) };
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    return { ir: new TextDecoder(encoding, { fatal: true }).decode(bytes) };
  } catch {
    throw new Error(`${file.name} is neither bitcode nor text in UTF-8`);
  }
}

export function outputName(moduleName: string | undefined, kind: Emit): string {
  const stem = moduleName?.replace(/^.*\//, "").replace(/\.(ll|bc)$/, "");
  return `${stem || "module"}.${EXTENSIONS[kind]}`;
}

export function save(name: string, content: BlobPart): void {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
