// The top of the page: examples, files, drafts, sharing, commands and who is signed in.

import type { Api } from "./api";
import { curlCommand, irmillCommand } from "./commands";
import { byId, fill } from "./dom";
import { showDrafts } from "./draft-list";
import { EXAMPLES } from "./examples";
import { readModule } from "./files";
import { isMir } from "./languages";
import type { Playground } from "./playground";
import { showRecords } from "./records";
import { forgetReductions } from "./views/reduction";
import { button, fileButton, menu } from "./widgets/controls";
import { attempt, copy } from "./widgets/dialogs";
import { linkOf } from "./workspace";

/** The options and the open view stay, since a file is often opened to try them on it. */
function openFile(playground: Playground, file: File | undefined): void {
  if (!file) return;
  void attempt("Could not open the file", async () => {
    const module = await readModule(file, playground.api.info);
    const { fields, view } = playground.desk.workspace;
    // The passes of opt mean nothing to MIR.
    const passes = isMir(module.ir ?? "") === isMir(playground.desk.editor.text) ? fields.passes : undefined;
    playground.open(
      linkOf({ module, fields: { ...fields, name: file.name, passes }, view: { ...view, function: "" } }),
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
function share(playground: Playground): Promise<unknown> {
  return attempt("Could not make a link", async () => {
    const { id } = await playground.api.createLink({
      llvm: playground.api.info.default_llvm,
      ...linkOf(playground.desk.workspace),
    });
    await copy("Link", `${location.origin}/?link=${encodeURIComponent(id)}`, true);
  });
}

function copyCommand(playground: Playground, write: typeof curlCommand): void {
  const { module, fields } = playground.desk.workspace;
  void copy("Command", write(module, fields, location.origin, playground.api.http.token !== null));
}

/** Signing out loads the page anew, so that nothing which the token gave stays on it. */
export function showCaller(api: Api): void {
  const { tokens, caller } = api.info;
  const signOut = (): void => {
    api.http.forgetToken();
    forgetReductions();
    location.reload();
  };
  const signIn = (): void => void api.http.signIn("a token has higher limits, and records of its own");
  const mayList = tokens || caller.role !== "anonymous";
  fill(
    byId("caller"),
    mayList && button("Crashes", () => void attempt("Could not list the crashes", () => showRecords(api))),
    caller.name ? button(`Sign out ${caller.name}`, signOut, "quiet") : tokens && button("Sign in", signIn, "quiet"),
  );
}

export function mountToolbar(playground: Playground): void {
  const examples = EXAMPLES.map(({ link, ...item }) => ({ ...item, action: (): void => playground.open(link) }));
  const listDrafts = (): void => {
    playground.desk.save();
    showDrafts((link) => playground.open(link));
  };
  fill(
    byId("inputs"),
    menu("Examples", examples),
    ...fileButton("Open…", { accept: ".ll,.bc,.mir" }, ([file]) => openFile(playground, file)),
    button("Drafts", listDrafts),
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
