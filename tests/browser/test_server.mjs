// Share links, and a server that restarts, is busy or wants a token.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Playground, suite } from "./harness.mjs";

const it = await suite();
const constant = (value) => `define i32 @f() {\n  ret i32 ${value}\n} ; ${value}`;
const refusal = (status, code, headers) => ({ status, headers, json: { error: { code, message: `it is ${code}` } } });

it("restores everything from a share link after a restart", async ({ ui, page, daemon }) => {
  await ui.pick("Examples", "An AMDGPU kernel");
  await ui.choose("LLVM", "19");
  await ui.tab("Pipeline");
  await page.getByRole("searchbox").fill("inline");
  await ui.button("Share").click();
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  assert.match(link, /\/\?link=[\w.-]{14,40}$/);
  await ui.button("Close").click();
  await ui.pick("Examples", "check-allocas");
  await page.close();
  await daemon.stop();
  await daemon.start();

  const visitor = new Playground(await page.context().newPage());
  await visitor.visit(link);
  await visitor.sees(visitor.editor, "@block_sum");
  await visitor.sees("#status", "LLVM 19");
  await visitor.sees(".step-heading", "inline on block_sum");
  assert.equal(await visitor.page.getByRole("combobox", { name: "CPU" }).inputValue(), "gfx90a");

  await visitor.enter(`target triple = "amdgcn-amd-amdhsa"\n${constant(11)}`);
  await visitor.page.reload();
  await visitor.sees(visitor.editor, "ret i32 11");
});

it(
  "explains a link that is unknown, and survives one that is odd",
  async ({ ui, page, daemon }) => {
    await ui.visit(`${daemon.url}/?link=nowhere`);
    await ui.sees("dialog", "Could not open the link");
    const view = { tab: "none", trace_filter: 5, cfg_function: {} };
    const { id } = await (
      await page.request.post(`${daemon.url}/v1/links`, { data: { ir: constant(12), view } })
    ).json();
    await ui.visit(`${daemon.url}/?link=${id}`);
    await ui.sees(ui.view, "ret i32 12");
    await ui.tab("Pipeline");
    await ui.sees(ui.view, "No pass ran");
  },
  /status of 404/,
);

it("compiles a link with its files, and tells their errors from the module's", async ({ ui, page, daemon }) => {
  const open = async (ir, text) => {
    const data = { ir, files: { "lib.ll": { text } }, with: ["lib.ll"] };
    const { id } = await (await page.request.post(`${daemon.url}/v1/links`, { data })).json();
    await ui.visit(`${daemon.url}/?link=${id}`);
  };
  const [library, typo] = ["@linked = global i8 0", "define void @g() {\n  ret viod\n}"];
  await open(constant(21), library);
  await ui.sees(ui.view, "@linked");
  await open(constant(21), typo);
  await ui.sees("#diagnostics .place", "lib.ll:2:7");
  assert.equal(await page.locator(".cm-lintRange-error").count(), 0);
  await open(typo, library);
  await ui.sees(".cm-lintRange-error", "viod");
});

it(
  "says when the server is away, and recovers",
  async ({ ui, page, daemon }) => {
    await daemon.stop();
    await ui.write(ui.editor, constant(13));
    await ui.sees("#banner", "The server does not answer");
    await daemon.start();
    await ui.sees(ui.view, "ret i32 13");
    await page.locator("#banner").waitFor({ state: "hidden" });
  },
  /ERR_CONNECTION/,
);

it(
  "waits for a busy server, and says why a link is refused",
  async ({ ui, page }) => {
    await page.route("**/v1/compile", (route) => route.fulfill(refusal(503, "queue_full", { "Retry-After": "1" })));
    await ui.write(ui.editor, constant(14));
    await ui.sees("#banner", "The server is busy");
    await page.unroute("**/v1/compile");
    await ui.sees(ui.view, "ret i32 14");
    await page.route("**/v1/links", (route) => route.fulfill(refusal(429, "rate_limited")));
    await ui.button("Share").click();
    await ui.sees("dialog", "it is rate_limited");
  },
  /status of (503|429)/,
);

it(
  "asks for a token, keeps it, and leaves it out of commands",
  async ({ ui, page, daemon }) => {
    const tokens = join(daemon.folder, "tokens");
    writeFileSync(tokens, `web compile 4 sha256:${createHash("sha256").update("sesame").digest("hex")}\n`);
    await daemon.stop();
    await daemon.start("--tokens", tokens);
    await page.reload();
    for (const [prompt, token] of [
      ["A token is needed", "barley"],
      ["did not accept", "sesame"],
    ]) {
      await ui.sees("dialog", prompt);
      await page.getByLabel("Token", { exact: true }).fill(token);
      await page.keyboard.press("Enter");
    }
    await ui.settled();
    await page.reload();
    await ui.sees(ui.view, "phi i32");
    await ui.pick("Copy as", "curl");
    const command = await page.evaluate(() => navigator.clipboard.readText());
    assert.match(command, /Bearer \$IRMILL_TOKEN/);
    assert.doesNotMatch(command, /sesame/);
  },
  /status of 401/,
);
