// Starts the real daemon on loopback, and opens its playground in Chromium.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const { chromium } = createRequire(join(ROOT, "client/web/"))("playwright-core");
const QUIET_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--disable-gpu",
  "--no-first-run",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export const BUILD = resolve(process.env.IRMILL_BUILD ?? join(ROOT, "build"));
export const ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("IRMILL")),
);

export class Daemon {
  folder = mkdtempSync(join(tmpdir(), "irmill-test-"));
  address = "127.0.0.1:0";

  /** Also starts a stopped daemon again, on the same port and database. */
  async start(...flags) {
    const settings = ["--listen", this.address, "--db", join(this.folder, "irmill.db"), ...flags];
    this.process = spawn(join(BUILD, "irmilld"), settings, { env: ENVIRONMENT, stdio: ["ignore", "ignore", "pipe"] });
    this.url = await new Promise((listening, failed) => {
      let log = "";
      this.process.on("exit", () => failed(new Error(`the daemon exited:\n${log}`)));
      this.process.stderr.on("data", (text) => {
        log += text;
        const url = /listening on (\S+)\s/.exec(log)?.[1];
        if (url) listening(url);
      });
    });
    this.address = new URL(this.url).host;
    return this;
  }

  async stop() {
    if (this.process.exitCode !== null) return;
    this.process.kill();
    assert.deepEqual(await once(this.process, "exit"), [0, null]);
  }

  async close() {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }
}

export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: QUIET_FLAGS });
}

/** The playground as a user operates it. */
export class Playground {
  constructor(page) {
    this.page = page;
    this.editor = page.getByRole("textbox", { name: "LLVM IR" });
    this.view = page.getByRole("tabpanel");
  }

  async visit(url) {
    await this.page.goto(url);
    await this.settled();
  }

  /** Until the open view shows the newest request's outcome. */
  settled() {
    return this.page.locator('#views[aria-busy="false"]').waitFor();
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  async write(field, text) {
    await field.focus();
    await this.page.keyboard.press("Control+a");
    await this.page.keyboard.insertText(text);
  }

  async enter(ir, passes) {
    if (passes !== undefined) await this.write(this.page.getByRole("textbox", { name: "Passes", exact: true }), passes);
    await this.write(this.editor, ir);
    await this.sees(this.editor, ir.trim().split("\n").at(-1));
    await this.settled();
  }

  async openFile(name, content) {
    await this.page.locator("input[type=file]").setInputFiles({ name, mimeType: "", buffer: Buffer.from(content) });
    await this.sees("#file-name", name);
    await this.settled();
  }

  async pick(menu, item) {
    await this.button(menu).click();
    await this.page.getByRole("menuitem", { name: item }).click();
    await this.settled();
  }

  async choose(label, value) {
    await this.page.getByRole("combobox", { name: label, exact: true }).selectOption(value);
    await this.settled();
  }

  async tab(name) {
    await this.page.getByRole("tab", { name }).click();
    await this.settled();
  }

  /** Waits until something that is visible at `where` has the text. */
  sees(where, text) {
    const place = typeof where === "string" ? this.page.locator(where) : where;
    return place.filter({ hasText: text, visible: true }).first().waitFor();
  }

  async download(name) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(name).click()]);
    return download.path();
  }
}

/**
 * Returns `it(name, body, provoked)`, whose cases share a daemon and a browser, and each get a new profile. A case fails on any
 * console error but Chromium's own note of a 422, which is how the API answers for a job that failed. A case that
 * provokes other replies gives a pattern for their notes.
 */
export async function suite() {
  const [daemon, browser] = await Promise.all([new Daemon().start(), launch()]);
  after(() => Promise.all([browser.close(), daemon.close()]));
  return (name, body, provoked) =>
    test(name, async () => {
      const context = await browser.newContext({
        viewport: { width: 1440, height: 900 },
        permissions: ["clipboard-read", "clipboard-write"],
      });
      const [errors, expected] = [[], [/status of 422/, provoked]];
      context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      context.on("weberror", (error) => errors.push(error.error().stack));
      context.on(
        "request",
        (request) => /^(blob:|data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || errors.push(request.url()),
      );
      try {
        const page = await context.newPage();
        const ui = new Playground(page);
        await ui.visit(daemon.url);
        await body({ ui, page, daemon });
      } finally {
        await context.close();
      }
      assert.deepEqual(
        errors.filter((error) => !expected.some((pattern) => pattern?.test(error))),
        [],
      );
    });
}
