// What the views on the right have in common.
import type { Api } from "../api";
import type { Run } from "../run";
import type { Diagnostic, Fields, Link } from "../schema";
import type { ViewState } from "../workspace";

export interface Host {
  readonly api: Api;
  state(): ViewState;
  /** Changes the view's state, keeps it, and shows the view again. */
  change(changes: Partial<ViewState>): void;
  /** Changes options, and compiles again. */
  setFields(changes: Fields): void;
  /** Replaces the module and the options. */
  open(link: Link): void;
  /** Shows its place in the editor. */
  reveal(diagnostic: Diagnostic): void;
}

export interface View {
  /** What has the class `content` is dimmed while it is out of date. */
  readonly element: HTMLElement;
  /** What the view has found wrong with the module, to be marked in the editor. */
  readonly finding?: Diagnostic;
  /** It is called again for every change, so it redoes only what differs. An error's message is shown to the user. */
  show(run: Run, signal: AbortSignal): Promise<void>;
}

export const TYPING_PAUSE_MS = 200;

/** For a control that is typed in: the state changes at once, and the view follows after a pause. */
export function whenTyped(host: Host): (changes: Partial<ViewState>) => void {
  let timer = 0;
  return (changes): void => {
    Object.assign(host.state(), changes);
    clearTimeout(timer);
    timer = setTimeout(() => host.change({}), TYPING_PAUSE_MS);
  };
}
