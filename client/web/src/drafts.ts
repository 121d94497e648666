// What the browser keeps: each tab's own work for a reload, and every edited module until the user deletes it.
import type { Link } from "./schema";

/** The tab's key in sessionStorage, and the start of every draft's in localStorage. */
const KEY = "irmill.draft";

interface Claim {
  /** Tells this opened module from others, over a reload too. */
  id: string;
  edited: boolean;
  key?: string;
  saved?: number;
}

type Stored = Link & { saved?: number; claim?: Claim };

export interface EarlierDraft {
  key: string;
  saved: number;
  link: Link;
}

function newId(): string {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}

function read(storage: Storage, key: string): Stored | undefined {
  try {
    return JSON.parse(storage.getItem(key) ?? "") ?? undefined;
  } catch {
    return undefined;
  }
}

/** False if the browser has no room for it. */
function write(storage: Storage, key: string, value: Stored): boolean {
  try {
    storage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** The latest first. */
export function earlierDrafts(): EarlierDraft[] {
  const drafts = Object.keys(localStorage).flatMap((key) => {
    const link = key.startsWith(KEY) && read(localStorage, key);
    return link ? [{ key, link, saved: link.saved ?? 0 }] : [];
  });
  return drafts.sort((a, b) => b.saved - a.saved);
}

export function deleteDraft({ key }: EarlierDraft): void {
  localStorage.removeItem(key);
}

/** One opened module's place in the browser. It overwrites only what it has written itself. */
export class Draft {
  private readonly claim: Claim;
  /** Whether closing the tab, or reloading it, would lose something. */
  risk?: "closing" | "reload";

  constructor(claim: Partial<Claim> = {}) {
    this.claim = { id: newId(), edited: false, ...claim };
  }

  static ofTab(): [Link, Draft] | undefined {
    const link = read(sessionStorage, KEY);
    // The first release kept no claim, and its other tabs may have overwritten the only other copy.
    return link && [link, new Draft(link.claim ?? { edited: true })];
  }

  get id(): string {
    return this.claim.id;
  }

  get isEdited(): boolean {
    return this.claim.edited;
  }

  noteEdit(): void {
    this.claim.edited = true;
  }

  /** What has been saved stays, and what follows is another draft. */
  fork(): void {
    Object.assign(this.claim, { id: newId(), key: undefined });
  }

  save(link: Link): void {
    const outlivesTab = !this.claim.edited || !(link.ir || link.bitcode) || this.keep(link);
    const outlivesReload = write(sessionStorage, KEY, { ...link, claim: this.claim });
    this.risk = outlivesReload ? (outlivesTab ? undefined : "closing") : "reload";
  }

  private keep(link: Link): boolean {
    const { key: own, saved: last } = this.claim;
    // A duplicated tab has the same claim, and may have used it since.
    const key = own && read(localStorage, own)?.saved === last ? own : `${KEY}.${newId()}`;
    const saved = Date.now();
    if (!write(localStorage, key, { ...link, saved })) return false;
    Object.assign(this.claim, { key, saved });
    return true;
  }
}
