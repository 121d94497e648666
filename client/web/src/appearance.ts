// The theme and the divider between the panes, which belong to the browser and not to a link.
import { byId } from "./dom";

const THEME_KEY = "irmill.theme";

/** The theme follows the system's until it is switched, and again once it is switched back. */
export function mountTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
  byId("theme").onclick = (): void => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
    root.dataset.theme = dark === system.matches ? (dark ? "light" : "dark") : "";
    localStorage.setItem(THEME_KEY, root.dataset.theme);
  };
}

export function mountDivider(): void {
  const divider = byId("divider");
  const moveTo = (percent: number): void => {
    divider.ariaValueNow = String(Math.max(15, Math.min(85, percent)));
    byId("panes").style.setProperty("--split", `${divider.ariaValueNow}%`);
  };
  divider.onpointerdown = (event): void => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  };
  divider.onpointermove = (event): void => {
    if (divider.hasPointerCapture(event.pointerId)) moveTo((100 * event.clientX) / innerWidth);
  };
  divider.onkeydown = (event): void => {
    moveTo(Number(divider.ariaValueNow) + ({ ArrowLeft: -5, ArrowRight: 5 }[event.key] ?? 0));
  };
}
