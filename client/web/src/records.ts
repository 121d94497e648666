// The server's records of crashes and miscompiles: the list of all nodes', and one as something to open.
import type { Api } from "./api";
import { el } from "./dom";
import { readModule, toBase64 } from "./files";
import { count, formatDate, messageOf } from "./format";
import type { CrashGroup, CrashRecord, Fields, Link } from "./schema";
import { notice } from "./widgets/controls";
import { showWide } from "./widgets/dialogs";

const MOST_PAGES = 20;
const MOST_SHOWN = 1000;

async function groupsOfNode(api: Api, node: string): Promise<CrashGroup[]> {
  const all: CrashGroup[] = [];
  let after: string | undefined = "";
  for (let page = 0; after !== undefined; page++) {
    if (page === MOST_PAGES) throw new Error("It has too many signatures for this page; irmill crashes lists them.");
    const { groups, next } = await api.crashGroups(node, after);
    all.push(...groups);
    after = next;
  }
  return all;
}

/** One for each signature, the latest first. */
function merged(groups: CrashGroup[]): CrashGroup[] {
  const bySignature = new Map<string, CrashGroup>();
  for (const group of groups.sort((a, b) => b.last_seen.localeCompare(a.last_seen))) {
    const later = bySignature.get(group.signature);
    bySignature.set(group.signature, { ...group, ...later, count: group.count + (later?.count ?? 0) });
  }
  return [...bySignature.values()];
}

function row({ signature, kind, pass, message, count: times, last_seen, latest_id, reduced_id }: CrashGroup): Node {
  const link = (label: string, id?: string): Node | undefined =>
    id ? el("a", { href: `/?crash=${encodeURIComponent(id)}` }, label) : undefined;
  const title = el("b", {}, `${kind.replaceAll("_", " ")}${pass ? ` in ${pass}` : ""}`);
  return el(
    "li",
    {},
    el("div", "grow", title, el("small", {}, message?.split("\n")[0]), el("small", {}, signature)),
    el("span", "muted", `${count(times, "time")}, last ${formatDate(last_seen)}`),
    link("Latest", latest_id),
    link("Reduced", reduced_id),
  );
}

export async function showRecords(api: Api): Promise<void> {
  const { nodes } = await api.nodes();
  const answers = await Promise.allSettled(nodes.map(({ name }) => groupsOfNode(api, name)));
  const [first] = answers;
  if (first?.status === "rejected" && answers.every(({ status }) => status === "rejected")) throw first.reason;
  const gaps = answers.map(
    (answer, index) =>
      answer.status === "rejected" &&
      el("p", "failed", `The records of node ${nodes[index]?.name} are missing. ${messageOf(answer.reason)}`),
  );
  const groups = merged(answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : [])));
  showWide(
    "Crashes and miscompiles",
    ...gaps,
    groups.length > MOST_SHOWN && el("p", "muted", `These are the latest ${count(MOST_SHOWN, "signature")}.`),
    groups.length > 0 ? el("ul", "rows", ...groups.slice(0, MOST_SHOWN).map(row)) : notice("None is recorded"),
  );
}

export async function fetchRecord(api: Api, id: string, signal: AbortSignal): Promise<[Link, CrashRecord]> {
  const record = await api.crash(id, signal);
  const { request, result } = record;
  const input = new File([await api.crashFile(id, "input")], request.name ?? "The module");
  const files: Fields["files"] = {};
  for (const { name, sha256 } of record.files ?? [])
    files[name] = { base64: await toBase64(await api.crashFile(id, `files/${sha256}`)) };
  const fields = { ...request, files };
  // A record names its limits even where its request did not.
  for (const limit of ["timeout_ms", "memory_mb"] as const)
    if (fields[limit] === api.info.limits[`default_${limit}`]) fields[limit] = undefined;
  const call = { call_function: request.function, call_arguments: request.arguments };
  const view = result.crash?.kind === "miscompile" ? { tab: "check", ...call } : {};
  return [{ ...fields, ...(await readModule(input, api.info)), view }, record];
}
