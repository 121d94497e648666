// The views, a crash and its reduction.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { suite } from "./harness.mjs";

const it = await suite();

it(
  "lists the passes that changed something, and loads the one that is picked",
  async ({ ui, page }) => {
    const [traces, steps] = [[], []];
    page.on("request", (request) => {
      if (request.postDataJSON()?.trace) traces.push(request);
      if (request.url().includes("/trace/")) steps.push(request.url());
    });
    await ui.enter(
      "define i32 @f() {\n  %p = alloca i32\n  store i32 20, ptr %p\n  %v = load i32, ptr %p\n  %r = mul i32 %v, 3\n  ret i32 %r\n} ; end",
      "mem2reg,sroa,instsimplify",
    );
    assert.equal(traces.length, 0);
    await ui.tab("Pipeline");
    assert.deepEqual(await page.locator(".step-pass").allTextContents(), ["mem2reg", "instsimplify"]);
    await ui.sees(".cm-deletedChunk", "alloca i32");
    assert.deepEqual([traces.length, steps.length], [1, 1]);

    // As if the cache had evicted it.
    assert.equal((await page.request.delete(steps[0].replace(/\/trace\/.*/, ""))).status(), 204);
    await page.getByRole("listbox", { name: "Steps" }).press("ArrowDown");
    await ui.sees(".cm-changedLine", "ret i32 60");

    await page.getByLabel("Unchanged too").check();
    await page.getByRole("searchbox").fill("sroa");
    await ui.sees(ui.view, "This pass changed nothing");
  },
  /status of 404/,
);

it("draws the CFG before and after, whatever the pipeline's level", async ({ ui, page }) => {
  const side = (name) => page.getByRole("group", { name: `CFG ${name}` });
  const blocks = (name) => side(name).locator(".node b").allTextContents();
  await ui.tab("CFG");
  assert.deepEqual(await blocks("before"), ["entry", "test", "body", "add", "step", "done"]);
  assert.deepEqual(await blocks("after"), ["entry", "body", "done"]);
  assert.equal(await side("before").locator(".edge").count(), 7);
  assert.equal(await side("before").locator(".edge.back").count(), 1);
  await ui.sees(side("after"), "phi i32");
  await ui.choose("Function", "square");
  await ui.sees(ui.view, "The passes removed this function");

  await ui.choose("Function", "sum_squares");
  for (const passes of ["", "sroa,simplifycfg", "inline,sroa", "licm,loop-rotate", "loop(loop-rotate)", "check-cfg"]) {
    await ui.write(page.getByRole("textbox", { name: "Passes" }), `${passes} `);
    await ui.settled();
    assert.equal(await page.locator(".view-problem").textContent(), "", passes);
    await ui.sees(side("after"), "icmp");
  }
});

it("shows kernels with their calls and resources", async ({ ui, page }) => {
  await ui.pick("Examples", "An AMDGPU kernel");
  await ui.choose("Output", "LLVM IR");
  await ui.tab("Kernels");
  await ui.sees(".tiles div", "LDS bytes1,024");
  await page.getByRole("radio", { name: "Before" }).click();
  await ui.sees(".node", "synchronize");
});

it("compares two versions and two pipelines", async ({ ui, page }) => {
  await ui.tab("Compare");
  await ui.choose("Other LLVM", "19");
  await ui.sees(".cm-merge-a .cm-changedLine", "captures(none)");
  await ui.sees(".cm-merge-b .cm-changedLine", "nocapture");
  await page.getByRole("radio", { name: "Another pipeline" }).click();
  await ui.write(page.getByRole("textbox", { name: "Other pipeline" }), "sroa");
  await ui.sees(".cm-merge-b .cm-changedLine", "call i32 @square");
});

it("shows a crash, traces it, bundles it and reduces it", async ({ ui, page }) => {
  await ui.pick("Examples", "A crash");
  await ui.sees(".crash .facts", /Instruction Selection.*wave/);
  await ui.sees(".stack li", "llvm::SelectionDAGISel");
  assert.match(execFileSync("tar", ["-tzf", await ui.download("Download bundle")]).toString(), /reproduce\.sh/);

  await ui.button("See the passes before it").click();
  await ui.sees("[role=option][aria-selected=true]", "unfinished");
  await ui.sees(ui.view, "@llvm.sin.f64");
  await ui.tab("CFG");
  await ui.sees(".node", "store float");

  await ui.tab("Output");
  await ui.button("Reduce").click();
  await page.getByRole("progressbar").waitFor();
  await ui.button("Open in the editor").click({ timeout: 120_000 });
  await ui.settled();
  await ui.sees(".crash", "The compiler crashed");
  assert.match(await ui.editor.textContent(), /llvm\.sin\.f64/);
  assert.doesNotMatch(await ui.editor.textContent(), /@clear|fmul/);
});

it("cuts nothing off a long module or trace, and draws only what is in sight", async ({ ui, page }) => {
  const define = (_, i) => `define i32 @f${i}() {\n  %v = add i32 ${i}, 1\n  ret i32 %v\n}\n`;
  await ui.enter("; empty", "instsimplify");
  await ui.openFile("long.ll", Array.from({ length: 5000 }, define).join(""));
  await page.getByRole("textbox", { name: "Output" }).press("Control+End");
  await ui.sees(ui.view, "ret i32 5000");
  await ui.tab("Diff");
  await page.getByRole("textbox", { name: "After" }).press("Control+End");
  await ui.sees(".cm-merge-b .cm-changedLine", "ret i32 5000");
  await ui.tab("Pipeline");
  await ui.sees(ui.view, "5,000 changes");
  await page.getByRole("listbox", { name: "Steps" }).press("End");
  await ui.sees(".pipeline .cm-changedLine", "ret i32 5000");
  assert.ok((await page.getByRole("listbox", { name: "Steps" }).getByRole("option").count()) < 50);
});
