// Starts the playground on what the address names, else on the tab's draft, the latest of any, or the first example.
import { Api } from "./api";
import { mountDivider, mountTheme } from "./appearance";
import { byId, fill } from "./dom";
import { Draft, earlierDrafts } from "./drafts";
import { FIRST_EXAMPLE } from "./examples";
import { messageOf } from "./format";
import { describeTrouble } from "./messages";
import { Playground } from "./playground";
import { fetchRecord } from "./records";
import type { CrashRecord, Link } from "./schema";
import { mountToolbar, showCaller } from "./toolbar";
import { button } from "./widgets/controls";
import { askForToken, attempt } from "./widgets/dialogs";

const { signal } = new AbortController();

async function fetchNamed(api: Api): Promise<[Link, CrashRecord?] | undefined> {
  const query = new URLSearchParams(location.search);
  const [link, crash] = [query.get("link"), query.get("crash")];
  if (link) return attempt("Could not open the link", async () => [await api.link(link, signal)]);
  return crash ? attempt("Could not open the record", () => fetchRecord(api, crash, signal)) : undefined;
}

async function start(): Promise<void> {
  mountTheme();
  mountDivider();
  let playground: Playground | undefined;
  let named: Awaited<ReturnType<typeof fetchNamed>>;
  const greet = async (): Promise<void> => {
    await api.fetchInfo(signal);
    showCaller(api);
    // What the address names may be open to this caller alone.
    if (playground && location.search && !named) location.reload();
    else playground?.onCaller();
  };
  const api: Api = new Api({
    askForToken,
    onTrouble: (trouble): void => fill(byId("banner"), trouble && describeTrouble(trouble, api.knownInfo)),
    onTokenChange: (): void => {
      if (api.knownInfo) void attempt("Could not sign in", greet);
    },
  });
  await greet();
  named = await fetchNamed(api);
  playground = new Playground(api);
  mountToolbar(playground);
  fill(byId("version"), `irmill ${api.info.version}`);
  if (named) playground.desk.start(named[0], new Draft({ id: location.search }), named[1]);
  else playground.desk.start(...(Draft.ofTab() ?? [earlierDrafts()[0]?.link ?? FIRST_EXAMPLE, new Draft()]));
}

start().catch((error) => {
  fill(
    byId("banner"),
    `The playground could not start. ${messageOf(error)}`,
    button("Try again", () => location.reload()),
  );
});
