// Typing, errors, options, files and what the page keeps.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { BUILD, ENVIRONMENT, suite } from "./harness.mjs";

const it = await suite();
const ADD = "define i32 @answer() {\n  %sum = add i32 40, 2\n  ret i32 %sum\n} ; end\n";

it.everywhere("opens on a compiled example, and compiles as you type", async ({ ui, page }) => {
  await ui.sees(ui.view, "phi i32");
  await ui.enter(ADD);
  await ui.sees(ui.view, "ret i32 42");
  await ui.sees("#status", /Compiled in [\d.]+ m?s.*cache miss/);
  await page.reload();
  await ui.sees(ui.editor, "add i32 40, 2");
  await ui.sees("#status", "cache hit");
});

it("drops a request that typing has made stale", async ({ ui, page }) => {
  await page.route("**/v1/compile", () => {}, { times: 1 });
  const sent = page.waitForRequest("**/v1/compile");
  await ui.write(ui.editor, ADD);
  assert.match((await sent).headers()["irmill-route"], /^[0-9a-f]{64}$/);
  await Promise.all([page.waitForEvent("requestfailed"), ui.write(ui.editor, ADD.replace("40", "5"))]);
  await ui.sees(ui.view, "ret i32 7");
});

it.everywhere("underlines an error, and goes there on a click", async ({ ui, page }) => {
  await ui.enter('define i32 @f() {\n  %"größe" = add i32 1, %missing\n  ret i32 0\n} ; end');
  assert.equal(await page.locator(".cm-lintRange-error").textContent(), "%missing");
  await ui.sees(ui.view, "Below is an earlier result");
  await page.getByRole("button", { name: "use of undefined value" }).click();
  await page.keyboard.type("8");
  await ui.sees("#status", "Compiled");
  await ui.sees(ui.editor, "add i32 1, 8");
  assert.equal(await page.locator(".cm-lintRange-error").count(), 0);
});

it("completes passes and their parameters", async ({ ui, page }) => {
  const passes = page.getByRole("textbox", { name: "Passes", exact: true });
  await ui.write(passes, "instrument-e");
  await page.getByRole("option", { name: "instrument-entry" }).click();
  await page.keyboard.type("<cou");
  await page.getByRole("option", { name: "count" }).click();
  await page.keyboard.type(">");
  await ui.sees(ui.view, "@irmill_count_square");
});

it("offers the server's targets and CPUs, and downloads an object", async ({ ui, page }) => {
  await ui.enter(ADD);
  await ui.choose("Target", "amdgcn-amd-amdhsa");
  await ui.choose("CPU", "gfx90a");
  await ui.choose("Output", "Assembly");
  await ui.sees(ui.view, "v_mov_b32_e32 v0, 42");
  await ui.choose("Output", "Object");
  assert.equal(readFileSync(await ui.download("Download"), "latin1").slice(0, 4), "\x7fELF");
  await ui.choose("Target", "nvptx64-nvidia-cuda");
  assert.equal(await page.getByRole("combobox", { name: "CPU" }).inputValue(), "");
});

it("runs every example", async ({ ui, page }) => {
  const shown = {
    "A loop at O2": "phi i32",
    "Vectoriser remarks": "vectorized loop",
    "Machine IR": "sum.out.mir",
    "A miscompile": "Miscompiled",
    "Undefined behaviour": "is outside @primes",
    "A crash": "The compiler crashed",
    "A PTX kernel": ".entry saxpy",
    "An AMDGPU kernel": "s_barrier",
    "instrument-entry": "call void @on_entry(ptr",
    "check-allocas": "is not static",
    "expand-constexpr": "= ptrtoint ptr @table",
    "list-kernels": "recursive",
    "clone-block": "store.clone",
    structurize: "irreducible",
    "check-cfg": '"successors"',
  };
  assert.equal(await page.locator("#inputs [role=menuitem]").count(), Object.keys(shown).length);
  for (const [example, text] of Object.entries(shown)) {
    await ui.pick("Examples", example);
    await ui.sees("#views, #diagnostics", text);
    await ui.sees("#status", example === "A crash" ? "crashed" : "Compiled");
  }
});

it("filters remarks by pass", async ({ ui, page }) => {
  await ui.pick("Examples", "Vectoriser remarks");
  const places = async () => (await page.locator("#diagnostics .place").allTextContents()).join();
  assert.match(await places(), /loop-unroll/);
  await ui.choose("Remarks of", "loop-vectorize");
  assert.match(await places(), /loop-vectorize/);
  assert.doesNotMatch(await places(), /loop-unroll/);
});

it("opens text as it is really saved, bitcode, and a dropped file", async ({ ui }) => {
  await ui.openFile("mon café.ll", `\ufeff${ADD.replaceAll("\n", "\r\n")}`);
  await ui.sees(ui.view, "ret i32 42");
  await ui.openFile("five.bc", execFileSync("llvm-as-14", { input: ADD.replace("40", "3") }));
  await ui.sees(ui.editor, "add i32 3, 2");
  await ui.sees(ui.view, "ret i32 5");
  await ui.editor.evaluate(
    (editor, text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "dropped.ll"));
      editor.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    },
    ADD.replace("40", "7"),
  );
  await ui.sees(ui.view, "ret i32 9");
  await ui.upload("#inputs", "a.png", [0x89, 0x50]);
  await ui.sees("dialog", "a.png is neither bitcode nor text");
  await ui.sees(ui.editor, "add i32 7, 2");
});

it("copies commands that give the page's output", async ({ ui, page, daemon }) => {
  const text = `; it's $HOME, \`id\` and\n; END_OF_MODULE\n${ADD}`;
  for (const content of [text, execFileSync("llvm-as-14", { input: text })]) {
    await ui.openFile(`it's a & $b ${content.length}.ll`, content);
    const expected = readFileSync(await ui.download("Download"), "utf8");
    for (const program of ["curl", "irmill"]) {
      await page.evaluate(() => navigator.clipboard.writeText(""));
      await ui.pick("Copy as", program);
      const input = await page.evaluate(() => navigator.clipboard.readText());
      const env = { ...ENVIRONMENT, PATH: `${BUILD}:${process.env.PATH}`, no_proxy: "*" };
      assert.equal(execFileSync("sh", { input, env, cwd: daemon.folder, encoding: "utf8" }), expected);
    }
  }
});

it.everywhere("shows names that hold HTML as text", async ({ ui, page }) => {
  const name = "<img src=x>&amp;";
  await ui.openFile(`${name}.ll`, `define ptx_kernel void @"${name}"() {\n"<i>":\n  %a = alloca i8\n  ret void\n}`);
  for (const tab of ["Output", "Diff", "Pipeline", "CFG", "Kernels"]) {
    await ui.tab(tab);
    await ui.sees(ui.view, name);
  }
  await ui.enter(`define void @f() {\n  call void @"${name}"()\n  ret void\n} ; end`);
  await ui.sees("#diagnostics", name);
  assert.equal(await page.locator("main img[src=x], main i").count(), 0);
});

it("works from the keyboard, in both themes and in a narrow window", async ({ ui, page }) => {
  await page.keyboard.press("Tab");
  for (const key of ["Enter", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await ui.sees("#file-name", "vectorize.ll");
  await ui.editor.focus();
  const tab = page.locator("[role=tab]:focus");
  for (let presses = 0; presses < 20 && !(await tab.count()); presses++) await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowRight");
  await ui.sees(ui.view, "After the passes");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await ui.button("Light or dark").click();
  await page.reload();
  await ui.settled();
  assert.notEqual(await background(), light);

  await page.setViewportSize({ width: 360, height: 700 });
  for (const name of ["Output", "Diff", "Pipeline", "CFG", "Kernels", "Compare", "Check"]) {
    await ui.tab(name);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, name);
  }
});

it("completes an adaptor as itself, and replaces the whole word", async ({ ui, page }) => {
  const passes = page.getByRole("textbox", { name: "Passes", exact: true });
  await ui.write(passes, "function");
  await ui.sees("[role=option][aria-selected=true]", "function(");
  await ui.write(passes, "insxyz,dce");
  for (const key of ["Home", "ArrowRight", "ArrowRight", "ArrowRight", "t", "s", "i"]) await page.keyboard.press(key);
  await page.getByRole("option", { name: /^instsimplify/ }).click();
  assert.equal(await passes.textContent(), "instsimplify,dce");
});

it("takes options as they are quoted in a shell", async ({ ui, page }) => {
  await ui.write(page.getByRole("textbox", { name: "Passes", exact: true }), "'default<O2>'");
  await ui.setOption("LLVM options", '-pass-remarks="inline"');
  await ui.sees("#diagnostics", "inlined into");
});

it("has one Tab stop among the diagnostics, and shows them beside a hidden editor", async ({ ui, page }) => {
  await ui.pick("Examples", "Vectoriser remarks");
  const rows = page.locator(".diagnostic-list button");
  await rows.first().press("ArrowDown");
  assert.ok(await rows.nth(1).evaluate((row) => row === document.activeElement));
  await page.keyboard.press("Shift+Tab");
  assert.equal(await page.locator(".diagnostic-list :focus").count(), 0);
  await ui.pick("Examples", "check-allocas");
  await ui.button("Hide editor").click();
  await ui.sees("#diagnostics", "move it to the entry block");
  await rows.first().click();
  await ui.editor.waitFor();
});

it("applies -opaque-pointers for LLVM 14 with one click, and takes it off again", async ({ ui, page }) => {
  await ui.choose("LLVM", "14");
  await ui.button("Apply -opaque-pointers").click();
  await ui.sees("#status", /Compiled.*LLVM 14/);
  await ui.tab("CFG");
  await ui.sees(".node", "phi i32");
  await ui.choose("LLVM", "19");
  await ui.sees("#status", /Compiled.*LLVM 19/);
  assert.equal(await page.getByLabel("LLVM options").inputValue(), "");
});

it.everywhere("opens a file with Latin-1 bytes, and keeps those of its strings", async ({ ui }) => {
  await ui.openFile("old.ll", Buffer.from('; café "\n@s = global [2 x i8] c"é;"\n', "latin1"));
  await ui.sees(ui.editor, "; café");
  await ui.sees(ui.view, 'c"\\E9;"');
});

it("attaches a library and a plugin, and shares them", async ({ ui, page, daemon }) => {
  await ui.enter("declare i32 @g()\ndefine i32 @f() {\n  %v = call i32 @g()\n  ret i32 %v\n} ; end");
  await ui.upload("#attach", "my lib é.ll", "define i32 @g() {\n  ret i32 77\n}\n@spare = global i8 0\n");
  await ui.sees(ui.view, "ret i32 77");
  await ui.choose("Use of my lib é.ll", "Link all of it");
  await ui.sees(ui.view, "@spare");
  await ui.upload("#attach", "passes.so", readFileSync(`${BUILD}/tests/plugins/passes-22.so`));
  await ui.write(page.getByRole("textbox", { name: "Passes", exact: true }), "list-plugins");
  await page.getByRole("radio", { name: "Reports" }).click();
  await ui.sees(ui.view, "passes.so");
  await ui.button("Share").click();
  const other = await ui.newTab(await page.getByRole("textbox", { name: "Link" }).inputValue());
  await other.sees(other.view, "passes.so");
  assert.match(readFileSync(await other.download("Save my lib é.ll"), "utf8"), /ret i32 77/);
  assert.match(readFileSync(await other.download("Download"), "utf8"), /"plugins"/);
  await other.button("Remove my lib é.ll").click();
  await other.visit(daemon.url);
  assert.deepEqual(await other.page.locator("#attachments li > span").allTextContents(), ["passes.so"]);
});

it("downloads what a job wrote", async ({ ui, page }) => {
  await ui.setOption("LLVM options", "-pass-remarks-output=remarks.yaml");
  await page.getByRole("radio", { name: "Files" }).click();
  assert.match(readFileSync(await ui.download("Download remarks.yaml"), "utf8"), /^--- !/);
});

it("stops at MIR, and goes on from there", async ({ ui }) => {
  await ui.pick("Examples", "Machine IR");
  await ui.sees(ui.view, "sum.out.mir");
  await ui.button("Continue from here").click();
  await ui.sees(ui.view, "retq");
  await ui.tab("CFG");
  await ui.sees(ui.view, "the module is MIR");
});
