// The dialog that opens and deletes earlier drafts.
import { el } from "./dom";
import { deleteDraft, type EarlierDraft, earlierDrafts } from "./drafts";
import { formatBytes, formatDate } from "./format";
import type { Link } from "./schema";
import { button, notice } from "./widgets/controls";
import { confirm, showWide } from "./widgets/dialogs";

function row(draft: EarlierDraft, open: (link: Link) => void): HTMLElement {
  const { name = "Module", ir = "", bitcode, passes } = draft.link;
  const summary = [/^define [^@\n]*(@[^(\n]+)/m.exec(ir)?.[1], passes, formatBytes((bitcode ?? ir).length)];
  const reopen = (): void => {
    element.closest("dialog")?.close();
    open(draft.link);
  };
  const remove = async (): Promise<void> => {
    if (!(await confirm("Delete this draft?", "Delete", `${name} cannot be brought back.`))) return;
    deleteDraft(draft);
    element.remove();
  };
  const element = el(
    "li",
    {},
    el("div", "grow", el("b", {}, name), el("small", {}, summary.filter(Boolean).join(" · "))),
    el("span", "muted", draft.saved > 0 && formatDate(draft.saved)),
    button("Open", reopen),
    button("Delete", () => void remove(), "quiet"),
  );
  return element;
}

export function showDrafts(open: (link: Link) => void): void {
  const rows = earlierDrafts().map((draft) => row(draft, open));
  const none = notice("No drafts yet", el("p", {}, "Each module that you edit is kept here, in this browser."));
  showWide("Drafts", rows.length > 0 ? el("ul", "rows", ...rows) : none);
}
