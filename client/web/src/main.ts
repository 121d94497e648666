// Starts the playground on a shared link, else on the last draft, else on the first example.
import { Api, type Trouble } from "./api";
import { mountDivider, mountTheme } from "./appearance";
import { byId, fill } from "./dom";
import { FIRST_EXAMPLE } from "./examples";
import { messageOf } from "./format";
import { Playground } from "./playground";
import type { Link } from "./schema";
import { mountToolbar } from "./toolbar";
import { button } from "./widgets/controls";
import { askForToken, attempt } from "./widgets/dialogs";
import { loadDraft } from "./workspace";

const TROUBLES: Record<Trouble, string> = {
  away: "The server does not answer. Your work is kept, and the page keeps trying.",
  busy: "The server is busy. The page tries again in a moment.",
};

async function start(): Promise<void> {
  mountTheme();
  mountDivider();
  const api = new Api({ askForToken, onTrouble: (trouble) => fill(byId("banner"), trouble && TROUBLES[trouble]) });
  const { signal } = new AbortController();
  const info = await api.info(signal);
  const id = new URLSearchParams(location.search).get("link");
  let shared: Link | undefined;
  if (id) {
    await attempt("Could not open the link", async () => {
      shared = await api.link(id, signal);
    });
  }
  const playground = new Playground(api, info);
  mountToolbar(playground);
  fill(byId("version"), `irmill ${info.version}`);
  playground.restore(shared ?? loadDraft() ?? FIRST_EXAMPLE);
}

start().catch((error) => {
  fill(
    byId("banner"),
    `The playground could not start: ${messageOf(error)}`,
    button("Try again", () => location.reload()),
  );
});
