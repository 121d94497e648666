// What the views on the right have in common.
import type { Api } from "../api";
import type { Run } from "../run";
import type { Info, Link } from "../schema";
import type { ViewState } from "../workspace";

export interface Host {
  readonly api: Api;
  readonly info: Info;
  state(): ViewState;
  /** Changes the view's state, keeps it, and shows the view again. */
  change(changes: Partial<ViewState>): void;
  /** Replaces the module and the options. */
  open(link: Link): void;
}

export interface View {
  /** What has the class `content` is dimmed while it is out of date. */
  readonly element: HTMLElement;
  /** It is called again for every change, so it redoes only what differs. An error's message is shown to the user. */
  show(run: Run, signal: AbortSignal): Promise<void>;
}
