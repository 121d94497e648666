// Crashes, limits, wrong code and undefined behaviour, with their reductions and records.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { ROOT, suite } from "./harness.mjs";

const it = await suite();
const CRASH = readFileSync(`${ROOT}/examples/crash.ll`, "utf8");
const SLOW = readFileSync(`${ROOT}/tests/inputs/x86-aggregate-slow.ll`, "utf8");
const reduced = (ui) => ui.button("Open in the editor").waitFor({ timeout: 120_000 });

it("shows a crash, traces it, bundles it and reduces it", async ({ ui, page }) => {
  await ui.pick("Examples", "A crash");
  await ui.sees(".crash .facts", /Instruction Selection.*wave/);
  await ui.sees(".stack li", "llvm::SelectionDAGISel");
  assert.match(execFileSync("tar", ["-tzf", await ui.download("Download bundle")]).toString(), /reproduce\.sh/);

  await ui.tab("CFG");
  await ui.pickFunction("clear", "@clear");
  await ui.tab("Output");
  await ui.button("See the passes before it").click();
  await ui.sees("[role=option][aria-selected=true]", "unfinished");
  await ui.sees(ui.view, "@llvm.sin.f64");
  await ui.tab("CFG");
  await ui.sees(".node", "store float");

  await ui.tab("Output");
  await ui.button("Reduce").click();
  await page.getByRole("progressbar").waitFor();
  assert.ok(await ui.button("Reduce").isDisabled());
  await reduced(ui);
  await page.reload();
  await ui.sees(".card h3", "Reduced");
  await ui.button("Open in the editor").click();
  await ui.settled();
  await ui.sees(".crash", "The compiler crashed");
  assert.match(await ui.editor.textContent(), /llvm\.sin\.f64/);
  assert.doesNotMatch(await ui.editor.textContent(), /@clear|fmul/);
  assert.ok(await page.locator(".card").isHidden(), "the card is of another module with the same signature");
  await ui.editor.press("Control+z");
  await ui.sees(ui.editor, "@clear");
  assert.equal(await page.getByRole("textbox", { name: "Passes", exact: true }).textContent(), "default<O2>");
});

it(
  "stops a reduction that has not begun, although the server limits the rate",
  async ({ ui, page }) => {
    await ui.write(page.getByRole("textbox", { name: "Passes", exact: true }), " ");
    await ui.openFile("slow.ll", SLOW);
    await ui.setOption("Time limit (ms)", "300");
    await ui.choose("Output", "Assembly");
    const started = page.waitForRequest("**/v1/reductions");
    let held;
    await page.route("**/v1/reductions", (route) => {
      held = route;
    });
    const limited = {
      status: 429,
      headers: { "Retry-After": "1" },
      json: { error: { code: "rate_limited", message: "" } },
    };
    await page.route("**/v1/reductions/*", (route) => route.fulfill(limited), { times: 1 });
    await ui.button("Reduce").click();
    await started;
    await ui.button("Stop").click();
    await held.continue();
    await ui.sees(".card h3", "Stopped");
  },
  /status of 429/,
);

it("does not call it reduced if nothing shrank", async ({ ui, page }) => {
  await ui.pick("Examples", "A crash");
  const size = { lines: 9, bytes: 200 };
  const json = { url: "/v1/reductions/a", state: "done", tests: 3, elapsed_ms: 5, size, original_size: size };
  await page.route("**/v1/reductions", (route) => route.fulfill({ json }));
  await ui.button("Reduce").click();
  await ui.sees(".card h3", "Could not make the module smaller");
  await ui.write(ui.editor, CRASH.replaceAll("@wave", "@pasted"));
  await ui.sees(".crash .facts", "pasted");
  assert.ok(await page.locator(".card").isHidden());
});

it("applies a limit to what is cached, names it, and says when steps are from a second job", async ({ ui, page }) => {
  await page.reload();
  await ui.sees("#status", "cache hit");
  await ui.button("Compile again").click();
  await ui.sees("#status", "cache miss");
  await ui.openFile(
    "long.ll",
    Array.from({ length: 3000 }, (_, i) => `define void @f${i}() {\n ret void\n}\n`).join(""),
  );
  await ui.setOption("Time limit (ms)", "5");
  await ui.sees(".crash", /The limit was 5.0 ms. “Time limit \(ms\)” under More raises it/);
  await ui.write(page.getByRole("textbox", { name: "Passes", exact: true }), " ");
  await ui.openFile("slow.ll", SLOW);
  await ui.setOption("Time limit (ms)", "500");
  await ui.choose("Output", "Assembly");
  await ui.button("See the passes before it").click();
  await ui.sees(".caveat", /second job, with tracing. The first job: The compiler ran out of time/);
});

it(
  "speaks of options by their labels, and leaves the case of names alone",
  async ({ ui, page }) => {
    await ui.setOption("Time limit (ms)", "99999999");
    await ui.sees(".view-problem", /^“Time limit \(ms\)” /);
    assert.doesNotMatch(await page.locator("main").innerText(), /timeout_ms/i);
    await ui.pick("Examples", "A crash");
    const json = { error: { code: "cannot_reduce", message: "llvm-reduce is missing" } };
    await page.route("**/v1/reductions", (route) => route.fulfill({ status: 501, json }));
    await ui.button("Reduce").click();
    await ui.sees(".card", "is missing");
    assert.match(await page.locator(".card").innerText(), /llvm-reduce is missing/);
  },
  /status of (400|501)/,
);

it.everywhere(
  "runs a program, and marks its undefined behaviour at its line",
  async ({ ui, page }) => {
    await ui.pick("Examples", "Undefined behaviour");
    await ui.sees(".verdict h2", "Undefined behaviour");
    assert.equal(await page.getByRole("textbox", { name: "What the program printed" }).textContent(), "235");
    await ui.sees(".cm-lintRange-error", "%prime = load i32");
    await ui.enter("define i32 @twice(i32 %x) { %y = shl i32 %x, 1 ret i32 %y }");
    await page.getByLabel("Function to call").filter({ visible: true }).fill("@twice");
    await page.getByLabel("Arguments").filter({ visible: true }).fill("21");
    await ui.sees(".verdict", /The program finished.*Returned42/);
    assert.equal(await page.locator(".cm-lintRange-error").count(), 0);
  },
  /status of 400/,
);

it("finds the instruction of a module with debug info", async ({ ui }) => {
  const input = "int main(void) { int a[2]; int i = 2; return a[i]; }";
  await ui.openFile("a.ll", execFileSync("clang-22", ["-g", "-xc", "-", "-S", "-emit-llvm", "-o", "-"], { input }));
  await ui.tab("Run");
  await ui.page.getByRole("button", { name: /^Line \d+/ }).click();
  await ui.sees(".cm-lintRange-error", "= load i32");
});

it("checks for wrong code, shows the guilty pass's diff and reduces it", async ({ ui }) => {
  await ui.tab("Check");
  await ui.sees(".verdict h2", "No difference was found");
  await ui.pick("Examples", "A miscompile");
  await ui.sees(".verdict", /Miscompiled.*@main\(\).*Expected4Got0.*loop-vectorize on @stripe/);
  await ui.sees(".line-added", "vector.");
  await ui.button("Reduce").click();
  await reduced(ui);
  await ui.button("Open in the editor").click();
  await ui.settled();
  await ui.sees(".verdict h2", "Miscompiled");
  assert.notEqual(await ui.page.getByRole("textbox", { name: "Passes", exact: true }).textContent(), "default<O2>");
});

it("opens the address that the client prints, and lists the records", async ({ ui, page, daemon }) => {
  const addressIn = ({ stdout, stderr }) => /http:\S+\?crash=\S+/.exec(stdout + stderr)?.[0];
  const flags = ["--cpu=sm_75", "--emit=asm", "--name=from-ci.ll", "-"];
  await ui.visit(addressIn(daemon.client(["compile", ...flags], CRASH)));
  await ui.sees("#status", /crashed.*recorded/);
  await ui.sees(ui.editor, "@llvm.sin.f64");
  await ui.sees("#file-name", "from-ci.ll");
  assert.equal(await page.getByRole("combobox", { name: "CPU" }).inputValue(), "sm_75");
  assert.match(execFileSync("tar", ["-tzf", await ui.download("Download bundle")]).toString(), /reproduce\.sh/);
  await ui.button("Reduce").click();
  await reduced(ui);

  await ui.visit(addressIn(daemon.client(["check", "--passes=default<O2>", `${ROOT}/examples/wrong-code.ll`])));
  await ui.sees(".verdict", "loop-vectorize on @stripe");
  await ui.button("Crashes").click();
  await ui.sees("dialog li", "miscompile in loop-vectorize");
  await page.locator("dialog li", { hasText: "fatal error" }).getByRole("link", { name: "Reduced" }).click();
  await ui.sees(".crash", "The compiler crashed");
});

it(
  "adds up the records of a cluster's nodes, and names a node that is away",
  async ({ ui, page }) => {
    const group = (node, count, year) => ({
      signature: "s",
      kind: "signal",
      count,
      last_seen: `${year}-01-01T00:00:00Z`,
      latest_id: `${node}.1`,
    });
    await page.route("**/v1/nodes", (route) =>
      route.fulfill({ json: { nodes: ["a", "b", "c"].map((name) => ({ name })) } }),
    );
    await page.route("**/nodes/a/**", (route) => route.fulfill({ json: { groups: [group("a", 2, 2020)] } }));
    await page.route("**/nodes/b/**", (route) => route.fulfill({ json: { groups: [group("b", 3, 2021)] } }));
    await ui.button("Crashes").click();
    await ui.sees("dialog li", "5 times");
    await ui.sees("dialog", "The records of node c are missing");
    assert.equal(await page.getByRole("link", { name: "Latest" }).getAttribute("href"), "/?crash=b.1");
  },
  /status of 404/,
);
