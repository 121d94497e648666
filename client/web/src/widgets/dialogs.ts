// What interrupts: toasts and modal dialogs.
import { byId, type Child, el, fill } from "../dom";
import { messageOf, sentence } from "../format";
import { button } from "./controls";

const TOAST_MS = 3000;
let toastTimer = 0;

export function toast(message: string): void {
  const element = byId("toast");
  fill(element, message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), TOAST_MS);
}

/** Resolves, once it is closed, to whether its form was submitted. */
function dialog(title: string, action: string | undefined, ...content: Child[]): Promise<boolean> {
  const close = button(action ? "Cancel" : "Close", () => box.close());
  const submit = action && el("button", { className: "primary" }, action);
  const form = el("form", {}, el("h2", {}, title), ...content, el("div", "actions", close, submit));
  const box = el("dialog", { ariaLabel: title }, form);
  // The page's policy forbids a form's own action.
  form.onsubmit = (event): void => {
    event.preventDefault();
    box.close("submitted");
  };
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) => {
    box.onclose = (): void => {
      box.remove();
      resolve(box.returnValue === "submitted");
    };
  });
}

/** Runs what a click asked for, and says so if it fails. */
export async function attempt<T>(failure: string, work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    void dialog(failure, undefined, el("p", "sentence", messageOf(error)));
    return undefined;
  }
}

export function confirm(question: string, action: string, consequence: string): Promise<boolean> {
  return dialog(question, action, el("p", "sentence", consequence));
}

export function showWide(title: string, ...content: Child[]): void {
  void dialog(title, undefined, el("div", "wide-content", ...content));
}

export async function askForToken(reason: string): Promise<string | undefined> {
  const input = el("input", { type: "password", ariaLabel: "Token", required: true, pattern: "\\s*[!-~]+\\s*" });
  const note = el("p", "muted", "The token is kept until you sign out or close this tab.");
  const given = await dialog("A token is needed", "Use token", el("p", "sentence", sentence(reason)), input, note);
  return given ? input.value.trim() : undefined;
}

/** Browsers have no clipboard for plain HTTP beyond loopback, so there the user copies it. */
export async function copy(what: string, text: string, alwaysShow = false): Promise<void> {
  const copied = await navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
  if (copied && !alwaysShow) return toast(`${what} copied`);
  const rows = text.includes("\n") ? 10 : 1;
  const field = el("textarea", { value: text, readOnly: true, rows, wrap: "off", ariaLabel: what });
  void dialog(what, undefined, el("p", {}, copied ? "It is on your clipboard." : "Copy it from here."), field);
  field.select();
}
