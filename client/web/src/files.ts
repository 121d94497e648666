// Modules as files: reading those that the user opens, and saving outputs.
import { el } from "./dom";
import { tooLarge } from "./messages";
import type { Emit, Info, Module } from "./schema";

const BITCODE_MAGICS = ["66,67,192,222", "222,192,23,11"];
const EXTENSIONS: Record<Emit | "mir", string> = {
  mir: "out.mir",
  ir: "out.ll",
  bitcode: "out.bc",
  asm: "s",
  obj: "o",
  ptx: "ptx",
  hsaco: "hsaco",
  cubin: "cubin",
  fatbin: "fatbin",
  none: "txt",
};

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = (): void => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.onerror = (): void => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export function isBitcode(start: Uint8Array): boolean {
  return BITCODE_MAGICS.includes(start.subarray(0, 4).join());
}

function decode(bytes: Uint8Array, encoding = "utf-8"): string | undefined {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** To LLVM a module is bytes. Those in quotes become escapes, which mean the same, and a comment's do not matter. */
function decodeBytewise(binary: string): string | undefined {
  let isText = !binary.includes("\0");
  const text = binary.replace(/^\xef\xbb\xbf/, "").replace(/"[^"]*"|;.*|[\x80-\xff]/g, (token) => {
    if (token.startsWith(";")) return decode(Uint8Array.from(token, (byte) => byte.charCodeAt(0))) ?? token;
    isText &&= token.startsWith('"');
    return token.replace(/[\x80-\xff]/g, (byte) => `\\${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  });
  return isText ? text : undefined;
}

export function requireRoomFor(file: File, info: Info): void {
  const limit = (info.limits.max_json_bytes / 4) * 3; // what fits as base64
  if (file.size > limit) throw new Error(tooLarge(file.name, limit, info));
}

/** Goes by the content, since a file's name may be anything. */
export async function readModule(file: File, info: Info): Promise<Module> {
  requireRoomFor(file, info);
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (isBitcode(bytes)) return { bitcode: await toBase64(file) };
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  const ir = decode(bytes, encoding) ?? decodeBytewise(atob(await toBase64(file)));
  if (ir === undefined) throw new Error(`${file.name} is neither bitcode nor text.`);
  return { ir };
}

export function outputName(moduleName: string | undefined, kind: Emit | "mir"): string {
  const stem = moduleName?.replace(/^.*\//, "").replace(/\.(ll|bc|mir)$/, "");
  return `${stem || "module"}.${EXTENSIONS[kind]}`;
}

export function save(name: string, content: BlobPart): void {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
