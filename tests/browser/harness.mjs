// Starts the real daemon on loopback, and opens its playground in Chromium or Firefox.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
// The Firefox of a distribution speaks only WebDriver BiDi, for which this release of Playwright has a name of its own.
const { chromium, _bidiFirefox: firefox } = createRequire(join(ROOT, "client/web/"))("playwright-core");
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

// Without names, none of Firefox's own requests leaves the machine.
const QUIET_PREFERENCES = { "network.dns.disabled": true, "network.trr.mode": 5 };
const isFirefox = () => process.env.BROWSER === "firefox-esr";

export const BUILD = resolve(process.env.IRMILL_BUILD ?? join(ROOT, "build"));
export const ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("IRMILL")),
);

export class Daemon {
  folder = mkdtempSync(join(tmpdir(), "irmill-test-"));
  address = "127.0.0.1:0";

  /** Also starts a stopped daemon again, on the same port and database. */
  async start(...flags) {
    this.flags = flags;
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

  async restart(...flags) {
    await this.stop();
    return this.start(...flags);
  }

  /** The flags for a token of the name `web`. */
  tokenFlags(secret, role = "compile") {
    const file = join(this.folder, "tokens");
    writeFileSync(file, `web ${role} 4 sha256:${createHash("sha256").update(secret).digest("hex")}\n`);
    return ["--tokens", file];
  }

  client(args, input) {
    const options = { input, env: { ...ENVIRONMENT, IRMILL_SERVER: this.url }, encoding: "utf8" };
    return spawnSync(join(BUILD, "irmill"), args, options);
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
  const find = (name) => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();
  if (isFirefox()) return firefox.launch({ executablePath: find("firefox-esr"), firefoxUserPrefs: QUIET_PREFERENCES });
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? find("chromium"), args: QUIET_FLAGS });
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

  upload(place, name, content) {
    const file = { name, mimeType: "", buffer: Buffer.from(content) };
    return this.page.locator(`${place} input[type=file]`).setInputFiles(file);
  }

  async setOption(label, value) {
    if (await this.page.locator(".more-options").isHidden())
      await this.page.getByRole("button", { name: "More" }).click();
    await this.page.getByLabel(label, { exact: true }).fill(value);
    await this.settled();
  }

  async pickFunction(words, shown) {
    await this.button("Function").click();
    await this.page.getByRole("searchbox", { name: "Find a function" }).fill(words);
    await this.sees(".picker [aria-selected=true]", shown);
    await this.page.keyboard.press("Enter");
    await this.sees(this.button("Function"), shown);
    await this.settled();
  }

  /** Waits until it is drawn, and nothing covers or clips its start. */
  async hasInSight(selector, text) {
    await this.page.waitForFunction(
      ([selector, text]) =>
        [...document.querySelectorAll(selector)].some((element) => {
          const { left, top } = element.getBoundingClientRect();
          return element.textContent.includes(text) && element.contains(document.elementFromPoint(left + 5, top + 5));
        }),
      [selector, text],
    );
  }

  async giveToken(token) {
    await this.page.getByLabel("Token", { exact: true }).fill(token);
    await this.page.keyboard.press("Enter");
  }

  /** Another tab of the same browser. */
  async newTab(url) {
    const other = new Playground(await this.page.context().newPage());
    await other.visit(url);
    return other;
  }

  async openFile(name, content) {
    await this.upload("#inputs", name, content);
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

let shared;

/**
 * Returns `it(name, body, provoked)`, whose cases share a daemon and a browser, and each get a new profile. A case fails on any
 * console error but Chromium's own note of a 422, which is how the API answers for a job that failed. A case that
 * provokes other replies gives a pattern for their notes. Firefox runs only the cases of `it.everywhere`.
 */
export async function suite() {
  if (!shared) {
    shared = await Promise.all([new Daemon().start(), launch()]);
    after(() => Promise.all(shared.map((each) => each.close())));
  }
  const [daemon, browser] = shared;
  const everywhere = (name, body, provoked) =>
    test(name, async () => {
      if (daemon.flags.length > 0) await daemon.restart();
      const permissions = isFirefox() ? [] : ["clipboard-read", "clipboard-write"];
      const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, permissions });
      const [errors, expected] = [[], [/status of 422/, provoked]];
      context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      context.on("weberror", (error) => errors.push(error.error().stack));
      context.on(
        "request",
        (request) => /^(blob:|data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || errors.push(request.url()),
      );
      try {
        context.setDefaultTimeout(Number(process.env.WAIT_MS ?? 30_000));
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
  return Object.assign((...parts) => isFirefox() || everywhere(...parts), { everywhere });
}
