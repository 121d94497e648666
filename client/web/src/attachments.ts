// The request's files, above the editor, each with the use that the job makes of it.
import { byId, el, fill } from "./dom";
import { fromBase64, isBitcode, requireRoomFor, save, toBase64 } from "./files";
import { toolchainOf } from "./options";
import type { Fields } from "./schema";
import type { Host } from "./views/view";
import { button, type Choice, fileButton, select, setChoices } from "./widgets/controls";
import { attempt } from "./widgets/dialogs";

const LISTS = ["link", "with", "plugins", "load"] as const;
const USES: Choice[] = [
  ["", "For an option that names it"],
  ["link", "Link what is needed"],
  ["with", "Link all of it"],
];
const PLUGIN_USES: Choice[] = [
  ["plugins", "Pass plugin"],
  ["load", "Library to load first"],
];

function withUse(fields: Fields, name: string, use: string): Fields {
  const lists = LISTS.map((list) => {
    const others = fields[list]?.filter((each) => each !== name) ?? [];
    return [list, list === use ? [...others, name] : others];
  });
  return Object.fromEntries(lists);
}

export class Attachments {
  private fields: Fields = {};

  constructor(private readonly host: Host) {
    const attach = (files: File[]): void => void attempt("Could not attach the file", () => this.attach(files));
    fill(byId("attach"), ...fileButton("Attach…", { multiple: true }, attach, "quiet"));
  }

  show(fields: Fields): void {
    this.fields = fields;
    // A row may have the focus, so a change of its use leaves the rows alone.
    if (byId("attachments").querySelector("select:focus")) return;
    fill(byId("attachments"), ...Object.keys(fields.files ?? {}).map((name) => this.row(name)));
  }

  private get takesPlugins(): boolean {
    return this.host.api.info.caller.machine_code && Boolean(toolchainOf(this.host.api.info, this.fields)?.plugins);
  }

  private async attach(files: File[]): Promise<void> {
    for (const file of files) {
      requireRoomFor(file, this.host.api.info);
      const start = new Uint8Array(await file.slice(0, 4).arrayBuffer());
      const isProgram = String.fromCharCode(...start) === "\x7fELF";
      if (isProgram && /\.so\b/.test(file.name) && !this.takesPlugins)
        throw new Error(`${file.name} is machine code, and this server loads no plugins for you into this LLVM.`);
      const isModule = isBitcode(start) || file.name.endsWith(".ll");
      const use = isProgram && this.takesPlugins ? "plugins" : isModule ? "link" : "";
      const content = { base64: await toBase64(file) };
      this.host.setFields({
        files: { ...this.fields.files, [file.name]: content },
        ...withUse(this.fields, file.name, use),
      });
    }
  }

  private row(name: string): HTMLElement {
    const use = LISTS.find((list) => this.fields[list]?.includes(name)) ?? "";
    const uses = select(`Use of ${name}`, (chosen) => this.host.setFields(withUse(this.fields, name, chosen)));
    setChoices(uses, this.takesPlugins ? [...USES, ...PLUGIN_USES] : USES, use);
    const download = (): void => {
      const { text, base64 = "" } = this.fields.files?.[name] ?? {};
      save(name, text ?? fromBase64(base64));
    };
    const remove = (): void => {
      const { [name]: _, ...files } = this.fields.files ?? {};
      this.host.setFields({ files, ...withUse(this.fields, name, "") });
    };
    const [saver, remover] = [button("Save", download, "quiet"), button("Remove", remove, "quiet")];
    saver.ariaLabel = `Save ${name}`;
    remover.ariaLabel = `Remove ${name}`;
    return el("li", {}, el("span", "grow", name), uses, saver, remover);
  }
}
