// The views, a crash and its reduction.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT, suite } from "./harness.mjs";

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
    assert.deepEqual(await page.locator(".pipeline .step-pass").allTextContents(), ["mem2reg", "instsimplify"]);
    await ui.sees(".line-removed", "alloca i32");
    assert.deepEqual([traces.length, steps.length], [1, 1]);

    // As if the cache had evicted it.
    assert.equal((await page.request.delete(steps[0].replace(/\/trace\/.*/, ""))).status(), 204);
    await page.getByRole("listbox", { name: "Steps" }).press("ArrowDown");
    await ui.sees(".line-added", "ret i32 60");

    await page.getByLabel("Unchanged too").check();
    await page.getByRole("searchbox").fill("sroa");
    await ui.sees(ui.view, "This pass changed nothing");
  },
  /status of 404/,
);

it.everywhere("draws the CFG before and after, whatever the pipeline's level", async ({ ui, page }) => {
  const side = (name) => page.getByRole("group", { name: `CFG ${name}` });
  const blocks = (name) => side(name).locator(".node b").allTextContents();
  await ui.tab("CFG");
  assert.deepEqual(await blocks("before"), ["entry", "test", "body", "add", "step", "done"]);
  assert.deepEqual(await blocks("after"), ["entry", "body", "done"]);
  assert.equal(await side("before").locator(".edge").count(), 7);
  assert.equal(await side("before").locator(".edge.back").count(), 1);
  await ui.sees(side("after"), "phi i32");
  await ui.pickFunction("@square", "@square");
  await ui.sees(ui.view, "The passes removed this function");

  await ui.pickFunction("sum", "@sum_squares");
  for (const passes of [
    "",
    "sroa,simplifycfg",
    "inline,sroa",
    "licm,loop-rotate",
    "loop(loop-rotate)",
    "check-cfg",
    "require<domtree>,sroa",
  ]) {
    await ui.write(page.getByRole("textbox", { name: "Passes", exact: true }), `${passes} `);
    await ui.settled();
    assert.equal(await page.locator(".view-problem").textContent(), "", passes);
    await ui.sees(side("after"), "icmp");
  }
});

const kernel = (name, body = "") =>
  `define amdgpu_kernel void @${name}(ptr addrspace(1) %p) {\n${body}\n  ret void\n}\n`;
const AMD = 'target triple = "amdgcn-amd-amdhsa"\n';
const usingShared = (name, bytes) =>
  `@${name}.lds = internal addrspace(3) global [${bytes} x i8] undef\n${kernel(name, `store volatile i8 1, ptr addrspace(3) @${name}.lds`)}`;

it("counts a kernel's resources before and after the passes, and names the GPU", async ({ ui, page }) => {
  await ui.enter(`${AMD}${kernel("k")}; end`);
  await ui.tab("Kernels");
  await ui.sees(ui.view, /counted for gfx\d+, LLVM's default/);
  await ui.enter(`${AMD}${kernel("k")}define void @helper() "target-cpu"="gfx900" { ret void }`);
  await ui.choose("CPU", "gfx1100");
  await ui.sees(ui.view, "counted for gfx1100.");
  await ui.pick("Examples", "An AMDGPU kernel");
  await ui.tab("Kernels");
  await ui.sees(ui.view, "counted for gfx90a");
  await ui.sees(".kernel-table td", "1,024");
  const after = await page.locator(".kernel-table tbody").textContent();
  await page.getByRole("radio", { name: "Before" }).click();
  await ui.sees(".node", "synchronize");
  assert.notEqual(await page.locator(".kernel-table tbody").textContent(), after);
});

it("sorts the table of kernels, and reaches those that the passes remove", async ({ ui, page }) => {
  const names = () => page.locator(".kernel-table td:first-child").allTextContents();
  const module = AMD + usingShared("_Z1bPi", 16) + usingShared("c", 64) + usingShared("a", 32);
  await ui.enter(`${module}; end`, "require<domtree>,sroa");
  await ui.tab("Kernels");
  for (const [column, order] of [
    ["LDS bytes", "@c @a b(int*)"],
    ["LDS bytes", "b(int*) @a @c"],
    ["Kernel", "@a @c b(int*)"],
  ]) {
    await ui.button(column).click();
    await ui.settled();
    assert.equal((await names()).join(" "), order);
  }
  await ui.enter(`${module}; removed`, "internalize,globaldce");
  await ui.sees(ui.view, "no GPU kernel after the passes");
  await page.getByRole("radio", { name: "Before" }).click();
  await ui.sees(".kernel-table", "b(int*)");
});

it("tells of a back end that crashes while it counts", async ({ ui }) => {
  const call = "%v = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 1, i32 1)\nstore i32 %v, ptr addrspace(1) %p";
  await ui.enter(`${AMD}${kernel("k", call)}; end`);
  await ui.choose("CPU", "gfx900");
  await ui.tab("Kernels");
  await ui.sees(ui.view, "could not be counted. The compiler crashed");
  await ui.button("Show the failure").click();
  await ui.sees(".crash", "The compiler crashed");
});

it("shows what ptxas counts, or why it cannot", async ({ ui, page, daemon }) => {
  const folder = join(daemon.folder, "cuda");
  mkdirSync(folder);
  const said = ["Compiling entry function 'k' for 'sm_90'", "Used 24 registers"];
  const script = said.map((line) => `module asm "// DO say ptxas info    : ${line}"\n`).join("");
  await daemon.restart("--ptxas-dir=none");
  await page.reload();
  await ui.enter(`target triple = "nvptx64-nvidia-cuda"\n${script}define ptx_kernel void @k() {\n ret void\n} ; end`);
  await ui.choose("CPU", "sm_90");
  await ui.tab("Kernels");
  await ui.sees(ui.view, /could not be counted.*ptxas/);
  execFileSync("gcc", ["-D_GNU_SOURCE", "-o", join(folder, "ptxas"), `${ROOT}/tests/inputs/cuda-stand-in.c`]);
  await daemon.restart(`--ptxas-dir=${folder}`);
  await page.reload();
  await ui.sees(ui.view, "counted for sm_90");
  await ui.sees(".kernel-table", /Registers.*@k24/);
  await ui.enter(
    'target triple = "nvptx64-nvidia-cuda"\nmodule asm "// DO fail"\ndefine ptx_kernel void @k() {\n ret void\n} ; fails',
  );
  await ui.choose("CPU", "");
  await ui.sees(ui.view, /could not be counted.*No GPU is named.*Choose one under “CPU”/s);
});

it("marks a block that is a loop's header and irreducible, and tells unnamed functions apart", async ({ ui }) => {
  const tangle =
    "define void @0(i1 %c) {\n br i1 %c, label %a, label %b\na:\n br i1 %c, label %a, label %b\nb:\n br label %a\n}";
  await ui.enter(`${tangle}\ndefine void @1() {\nalone:\n ret void\n} ; end`, " ");
  await ui.tab("CFG");
  await ui.sees(".node-title", "loop, irreducible");
  await ui.pickFunction("@1", "@1");
  await ui.sees(".node-title", "alone");
  await ui.enter("define void @0() { %a = alloca i8 ret void }", "sroa");
  await ui.tab("Pipeline");
  await ui.sees(".step-heading", "sroa on the module or an unnamed function");
  await ui.openFile("other.ll", "define void @named() { %a = alloca i8 ret void }");
  await ui.sees(".step-heading", "sroa on named");
});

it("dims a diff and a graph that are on their way out", async ({ ui, page }) => {
  const dims = (selector) =>
    page.waitForFunction((selector) => getComputedStyle(document.querySelector(selector)).opacity < 0.5, selector);
  await ui.tab("Pipeline");
  await page.route("**/trace/*", () => {});
  await page.getByRole("listbox", { name: "Steps" }).press("ArrowDown");
  await dims(".pipeline .diff");
  await ui.tab("CFG");
  await page.route("**/v1/compile", () => {});
  await ui.editor.pressSequentially(" ");
  await dims(".sides .graph");
});

it("does not compare with a failure, or an LLVM with itself", async ({ ui, page }) => {
  await ui.enter("define void @f(ptr captures(none) %p) {\n  ret void\n} ; end");
  await ui.tab("Compare");
  await ui.choose("Other LLVM", "19");
  await ui.sees(".view-problem", /nothing to compare.*LLVM 22.*It compiles.*LLVM 19.*Error: expected/);
  assert.equal(await ui.view.locator(".line-removed:visible").count(), 0);
  await ui.pick("Examples", "A loop at O2");
  await ui.tab("Compare");
  await ui.choose("Other LLVM", "19");
  await ui.choose("LLVM", "19");
  await ui.sees(".diff-titles", /LLVM 19.*LLVM 22/);
  assert.doesNotMatch(await page.getByRole("combobox", { name: "Other LLVM" }).textContent(), /19/);
});

it("does not call outputs equal that it cannot show", async ({ ui, page, daemon }) => {
  const open = async (request) => {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
    const { id } = await (await fetch(`${daemon.url}/v1/links`, options)).json();
    await ui.visit(`${daemon.url}/?link=${id}`);
  };
  const ir = 'target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k() {\n ret void\n}';
  await open({ ir, emit: "fatbin", cpu: "gfx90a,gfx942" });
  for (const view of ["Compare", "Diff", "Pipeline", "Kernels"]) {
    await ui.tab(view);
    await ui.sees(ui.view, "the output is a fat binary");
  }
  await ui.tab("Output");
  const [download] = await Promise.all([page.waitForEvent("download"), ui.button("Download").click()]);
  assert.equal(download.suggestedFilename(), "module.fatbin");

  await open({ ir: 'define void @"\\E9"() {\n ret void\n}', emit: "asm" });
  await ui.tab("Compare");
  await ui.sees(".view-problem", /The outputs (differ|are equal), but they are not UTF-8 text/);
});

it.everywhere("compares two versions and two pipelines", async ({ ui, page }) => {
  await ui.tab("Compare");
  await ui.choose("Other LLVM", "19");
  await ui.sees(".line-removed", "captures(none)");
  await ui.sees(".line-added", "nocapture");
  await page.getByRole("radio", { name: "Another pipeline" }).click();
  await ui.write(page.getByRole("textbox", { name: "Other pipeline" }), "sroa");
  await ui.sees(".line-added", "call i32 @square");
});

it("cuts nothing off a long module or trace, and draws only what is in sight", async ({ ui, page }) => {
  const define = (_, i) => `define i32 @f${i}() {\n  %v = add i32 ${i}, 1\n  ret i32 %v\n}\n`;
  await ui.enter("; empty", "instsimplify");
  await ui.openFile("long.ll", Array.from({ length: 5000 }, define).join(""));
  await page.getByRole("textbox", { name: "Output" }).press("Control+End");
  await ui.sees(ui.view, "ret i32 5000");
  await ui.tab("Diff");
  await page.getByRole("textbox", { name: "After" }).press("Control+End");
  await ui.sees(".line-added", "ret i32 5000");
  await ui.tab("Pipeline");
  await ui.sees(ui.view, "5,000 changes");
  await page.getByRole("listbox", { name: "Steps" }).press("End");
  await ui.sees(".pipeline .line-added", "ret i32 5000");
  assert.ok((await page.getByRole("listbox", { name: "Steps" }).getByRole("option").count()) < 50);
});
