// Share links, and a server that restarts, is busy or wants a token.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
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
    await page.waitForRequest("**/v1/compile");
    await page.waitForRequest("**/v1/compile");
    const backAt = Date.now();
    await daemon.start();
    await ui.sees(ui.view, "ret i32 13");
    const [, amount, unit] = /Compiled in ([\d.]+) (m?s)/.exec(await page.locator("#status").textContent());
    assert.ok(amount * (unit === "s" ? 1000 : 1) <= Date.now() - backAt + 50, "the outage is not counted");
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
  "says when the server hangs, and sends a lost job again",
  async ({ ui, page, daemon }) => {
    daemon.process.kill("SIGSTOP");
    try {
      await ui.write(ui.editor, constant(15));
      await ui.sees("#banner", "The server does not answer");
    } finally {
      daemon.process.kill("SIGCONT");
    }
    await ui.sees(ui.view, "ret i32 15");
    assert.equal(await page.locator("#status b").textContent(), "Compiled");
    await page.route("**/v1/compile", (route) => route.fulfill(refusal(503, "job_lost")), { times: 2 });
    await ui.enter(constant(16));
    await ui.sees(ui.view, "ret i32 16");
    await page.locator("#banner").waitFor({ state: "hidden" });
  },
  /status of 503/,
);

it(
  "asks for a token, keeps it, and leaves it out of commands",
  async ({ ui, page, daemon }) => {
    await daemon.restart(...daemon.tokenFlags("sesame"));
    await page.reload();
    for (const [prompt, token] of [
      ["A token is needed", "barley"],
      ["did not accept", "sesame"],
    ]) {
      await ui.sees("dialog", prompt);
      await ui.giveToken(token);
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

it(
  "lets a visitor get over a wrong token, sign in and sign out",
  async ({ ui, page, daemon }) => {
    const limit = () => page.getByLabel("Time limit (ms)").getAttribute("placeholder");
    await daemon.restart("--public", "--public-timeout-ms=9000", ...daemon.tokenFlags("sesame"));
    await ui.visit(daemon.url);
    await ui.pick("Examples", "A crash");
    await ui.button("Sign in").click();
    await ui.giveToken("barley");
    await ui.sees("dialog", "did not accept");
    await ui.button("Cancel").click();
    await page.reload();
    await ui.sees(".crash", "The compiler crashed");
    assert.equal(await limit(), "9000");

    await ui.button("Sign in").click();
    await ui.giveToken("sesame");
    await ui.button("Sign out web").waitFor();
    await ui.settled();
    assert.equal(await limit(), "60000");
    assert.match(execFileSync("tar", ["-tzf", await ui.download("Download bundle")]).toString(), /reproduce\.sh/);
    await ui.button("Crashes").click();
    const address = await page.getByRole("link", { name: "Latest" }).getAttribute("href");
    await ui.button("Close").click();
    await ui.button("Sign out web").click();
    await ui.button("Sign in").waitFor();

    await ui.visit(`${daemon.url}${address}`);
    await ui.sees("dialog", "A record shows only to tokens of its namespace");
    await ui.button("Close").click();
    await ui.button("Sign in").click();
    await ui.giveToken("sesame");
    await ui.sees("#status", "recorded");
  },
  /status of (401|404)/,
);

it(
  "reduces once the right token follows a wrong one, and forgets the reduction on signing out",
  async ({ ui, page, daemon }) => {
    await daemon.restart("--public", ...daemon.tokenFlags("sesame"));
    await ui.visit(daemon.url);
    await ui.pick("Examples", "A crash");
    // The reduction's refusal comes only after another request's has opened the second question.
    await page.route("**/v1/reductions", async (route) => {
      if (route.request().headers().authorization === "Bearer barley") await ui.sees("dialog", "did not accept");
      await route.continue();
    });
    await ui.button("Reduce").click();
    const refused = page.waitForResponse(
      (reply) => reply.url().endsWith("/v1/reductions") && reply.request().headers().authorization === "Bearer barley",
    );
    await ui.giveToken("barley");
    await (await refused).finished();
    await page.evaluate(() => fetch("/healthz"));
    await ui.giveToken("sesame");
    await ui.button("Download reduced bundle").waitFor();

    await ui.button("Sign out web").click();
    await ui.button("Sign in").waitFor();
    await ui.sees(".crash", "The compiler crashed");
    await ui.settled();
    assert.equal(await page.locator(".card:visible").count(), 0);
  },
  /status of 401/,
);

it(
  "names each limit of a public server, and what can be done",
  async ({ ui, page, daemon }) => {
    const flags = ["--public", "--public-body-size=4096", "--public-reductions=0"];
    await daemon.restart(...flags, "--public-timeout-ms=1");
    await ui.visit(daemon.url);
    await ui.choose("Output", "Assembly");
    await ui.sees(".crash", /the limit of 1.0 ms for visitors. For more, run irmill on a machine of your own/);
    await ui.button("Reduce").click();
    await ui.sees(".card", "has no tokens, and lets nobody reduce");
    assert.equal(await page.locator("dialog, #caller button").count(), 0);
    await ui.enter(`${"; padding\n".repeat(500)}; end`);
    await ui.sees(".view-problem", /larger than the limit of 4.0 KiB for visitors. For more, run irmill on a/);
    await ui.upload("#inputs", "big.ll", ";".repeat(5000));
    await ui.sees("dialog", /big.ll is larger than the limit of 3.0 KiB for visitors. For more/);
    await ui.button("Close").click();

    await daemon.restart(...flags);
    await ui.visit(daemon.url);
    const loop =
      "l:\n %i = phi i32 [0, %e], [%n, %l]\n store volatile i32 %i, ptr %p\n %n = add i32 %i, 1\n %c = icmp ult i32 %n, 140\n";
    await ui.enter(
      `define void @f(ptr %p) {\ne:\n br label %l\n${loop} br i1 %c, label %l, label %x\nx:\n ret void\n} ; end`,
      "loop-unroll<O3;full-unroll-max=500>",
    );
    await ui.tab("Kernels");
    await ui.sees(".view-problem", /as it is after the passes. The request is larger than the limit of 4.0 KiB/);
    await ui.tab("Output");

    await ui.enter(constant(17));
    await daemon.restart(...flags, "--public-requests-per-minute=2", ...daemon.tokenFlags("sesame"));
    await ui.visit(daemon.url);
    await ui.write(ui.editor, constant(18));
    await ui.sees("#banner", /the limit of 2 requests a minute for visitors.*Sign in/);
    await ui.button("Share").click();
    await ui.sees("dialog", "the limit of 2 requests a minute");
  },
  /status of (401|413|429)/,
);
