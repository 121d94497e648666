// A request as a shell command. The module comes along in a here-document, so the command needs no file,
// but for those of the request, which irmill reads from the disk.
import { outputName } from "./files";
import type { Fields, Module } from "./schema";

function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function pairsOf({ files, ...fields }: Fields): [string, string | number | boolean][] {
  return Object.entries({ file: Object.keys(files ?? {}), ...fields }).flatMap(([name, value]) =>
    [value].flat().map((each): [string, string | number | boolean] => [name, each]),
  );
}

function outputFlags(fields: Fields): string[] {
  const binary = ["bitcode", "obj", "hsaco", "cubin", "fatbin"].includes(fields.emit ?? "ir");
  return binary ? ["-o", quote(`./${outputName(fields.name, fields.emit ?? "ir")}`)] : [];
}

function withInput(words: string[], module: Module): string {
  const command = words.join(" ");
  const text = module.bitcode?.replace(/.{76}/g, "$&\n") ?? module.ir ?? "";
  let end = "END_OF_MODULE";
  while (text.includes(end)) end += "_";
  const first = module.bitcode ? `base64 -d <<'${end}' | ${command}` : `${command} <<'${end}'`;
  return `${first}\n${text}${text.endsWith("\n") ? "" : "\n"}${end}\n`;
}

export function flagsOf(fields: Fields): string[] {
  return pairsOf(fields).map(([name, value]) => {
    const flag = `--${name.replaceAll("_", "-")}`;
    return value === true ? flag : `${flag}=${quote(String(value))}`;
  });
}

export function curlCommand(module: Module, fields: Fields, server: string, needsToken: boolean): string {
  const query = pairsOf(fields).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  const words = ["curl -sS --fail-with-body --data-binary @- -H 'Accept: application/octet-stream'"];
  if (needsToken) words.push('-H "Authorization: Bearer $IRMILL_TOKEN"');
  if (fields.files) {
    words.push("-H 'Content-Type: application/json'", ...outputFlags(fields), quote(`${server}/v1/compile`));
    return withInput(words, { ir: JSON.stringify({ ...fields, ...module }) });
  }
  return withInput([...words, ...outputFlags(fields), quote(`${server}/v1/compile?${query.join("&")}`)], module);
}

export function irmillCommand(module: Module, fields: Fields, server: string, needsToken: boolean): string {
  const program = needsToken ? 'IRMILL_TOKEN="$IRMILL_TOKEN" irmill' : "irmill";
  return withInput(
    [program, "compile", `--server=${quote(server)}`, ...flagsOf(fields), ...outputFlags(fields)],
    module,
  );
}
