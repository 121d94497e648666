// The top of the page: examples, files, sharing and commands.
import { curlCommand, irmillCommand } from "./commands";
import { byId, el, fill } from "./dom";
import { EXAMPLES } from "./examples";
import { readModule } from "./files";
import type { Playground } from "./playground";
import { button, menu } from "./widgets/controls";
import { attempt, copy } from "./widgets/dialogs";
import { linkOf } from "./workspace";

/** The options and the open view stay, since a file is often opened to try them on it. */
function openFile(playground: Playground, file: File | undefined): void {
  if (!file) return;
  void attempt("Could not open the file", async () => {
    const module = await readModule(file, playground.info.limits.max_json_bytes);
    playground.open(
      linkOf({ ...playground.workspace, module, fields: { ...playground.workspace.fields, name: file.name } }),
    );
  });
}

function acceptDrops(playground: Playground): void {
  const hasFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes("Files") ?? false;
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    openFile(playground, event.dataTransfer?.files[0]);
  });
}

/** The link names its LLVM, so that it shows the same after the server's default has changed. */
function share(playground: Playground): Promise<void> {
  return attempt("Could not make a link", async () => {
    const { id } = await playground.api.createLink({
      llvm: playground.info.default_llvm,
      ...linkOf(playground.workspace),
    });
    await copy("Link", `${location.origin}/?link=${encodeURIComponent(id)}`, true);
  });
}

function copyCommand(playground: Playground, write: typeof curlCommand): void {
  const { module, fields } = playground.workspace;
  void copy("Command", write(module, fields, location.origin, playground.api.token !== null));
}

export function mountToolbar(playground: Playground): void {
  const picker = el("input", { type: "file", accept: ".ll,.bc", hidden: true });
  picker.onchange = (): void => {
    openFile(playground, picker.files?.[0]);
    picker.value = "";
  };
  const examples = EXAMPLES.map(({ link, ...item }) => ({ ...item, action: (): void => playground.open(link) }));
  fill(
    byId("inputs"),
    menu("Examples", examples),
    button("Open…", () => picker.click()),
    picker,
  );
  const commands = menu("Copy as", [
    { label: "curl command", action: (): void => copyCommand(playground, curlCommand) },
    { label: "irmill command", action: (): void => copyCommand(playground, irmillCommand) },
  ]);
  fill(
    byId("outputs"),
    commands,
    button("Share", () => void share(playground), "primary"),
  );
  acceptDrops(playground);
}
