// No work is lost: drafts, tabs, links and undo.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { suite } from "./harness.mjs";

const it = await suite();
const constant = (value) => `define i32 @f${value}() { ret i32 ${value} }`;
const reopen = async (ui, text) => {
  await ui.button("Drafts").click();
  await ui.page.locator("dialog li", { hasText: text }).getByRole("button", { name: "Open" }).click();
  await ui.settled();
};

it.everywhere("keeps a tab's module whatever other tabs do", async ({ ui, page, daemon }) => {
  await ui.enter(constant(1));
  await page.goto("about:blank");
  const [a, b] = [await ui.newTab(daemon.url), await ui.newTab(daemon.url)];
  await b.pick("Examples", "A PTX kernel");
  await b.enter(constant(2));
  await b.page.reload();
  await a.page.reload();
  await a.sees(a.editor, "@f1");
  await reopen(a, "@f2");
  await a.sees("#file-name", "saxpy.ll");
});

it("keeps the draft that a link, or another module pasted over it, takes the place of", async ({
  ui,
  page,
  daemon,
}) => {
  await ui.enter(constant(3));
  await ui.enter(constant(4));
  const { id } = await (await page.request.post(`${daemon.url}/v1/links`, { data: { ir: constant(5) } })).json();
  await ui.visit(`${daemon.url}/?link=${id}`);
  await ui.choose("LLVM", "19");
  for (const value of [3, 4, 5]) {
    await reopen(ui, `@f${value}`);
    await ui.sees(ui.view, `ret i32 ${value}`);
  }
  await ui.button("Drafts").click();
  await page.locator("dialog li", { hasText: "@f3" }).getByRole("button", { name: "Delete" }).click();
  await page.getByRole("dialog", { name: "Delete this draft?" }).getByRole("button", { name: "Delete" }).click();
  await page.reload();
  await ui.button("Drafts").click();
  await ui.sees("dialog", "@f4");
  assert.doesNotMatch(await page.locator("dialog").textContent(), /@f3/);
});

it("asks before it leaves a module that the browser has no room for", async ({ ui, page }) => {
  await page.evaluate(() => {
    for (let size = 1 << 22; size > 1; size >>= 1)
      try {
        localStorage.setItem(`filler${size}`, "x".repeat(size));
      } catch {}
  });
  await ui.enter(constant(6));
  await ui.pick("Examples", "A PTX kernel");
  await ui.sees("dialog", "Leave this module?");
  await ui.button("Cancel").click();
  await ui.sees("#draft-note", "No room to keep this");
  await ui.sees(ui.editor, "@f6");
});

it.everywhere("undoes the opening of an example and of bitcode, with name and options", async ({ ui, page }) => {
  const shown = async () => [
    await ui.editor.textContent(),
    await page.locator("#file-name").textContent(),
    await page.getByRole("combobox", { name: "CPU" }).inputValue(),
  ];
  await ui.enter(constant(7));
  const own = await shown();
  await ui.pick("Examples", "A PTX kernel");
  await ui.editor.press("Control+z");
  await ui.sees(ui.view, "ret i32 7");
  assert.deepEqual(await shown(), own);
  await ui.openFile("eight.bc", execFileSync("llvm-as-14", { input: constant(8) }));
  await ui.sees(ui.editor, "@f8");
  await ui.editor.press("Control+z");
  await ui.sees(ui.view, "ret i32 7");
  assert.deepEqual(await shown(), own);
  await ui.editor.press("Control+y");
  await ui.sees("#file-note", "bitcode");
  await ui.sees(ui.view, "ret i32 8");
});

it("opens the links and the draft that the first release saved", async ({ ui, page, daemon }) => {
  const released = {
    ir: `target triple = "amdgcn-amd-amdhsa"\n${["a", "b"].map((name) => `define amdgpu_kernel void @${name}() {\nin.${name}:\n ret void\n}\n`).join("")}`,
    name: "old.ll",
    llvm: "22",
    passes: "default<O2>",
    view: {
      tab: "cfg",
      editor_hidden: false,
      remark_pass: "",
      output_part: "output",
      diff_layout: "",
      trace_step: -1,
      trace_filter: "",
      trace_unchanged: false,
      cfg_function: "b",
      cfg_instructions: true,
      kernel: "b",
      kernel_stage: "after",
      compare_by: "llvm",
      compare_llvm: "",
      compare_passes: "default<O1>",
    },
  };
  for (const [tab, place, text] of [
    ["cfg", ".node", "in.b"],
    ["kernels", "tr[aria-selected=true]", "@b"],
  ]) {
    const data = { ...released, view: { ...released.view, tab } };
    const { id } = await (await page.request.post(`${daemon.url}/v1/links`, { data })).json();
    await ui.visit(`${daemon.url}/?link=${id}`);
    await ui.sees(place, text);
  }
  await page.evaluate((draft) => localStorage.setItem("irmill.draft", JSON.stringify(draft)), released);
  const other = await ui.newTab(daemon.url);
  await other.sees(".node", "in.b");
});

it("keeps a module that is nearly all replaced, and the edits that undo takes back", async ({ ui, page }) => {
  await ui.enter(`${constant(9)}\n`);
  for (const key of ["Control+End", "ArrowLeft", "Control+Shift+Home"]) await page.keyboard.press(key);
  await page.keyboard.insertText(constant(10));
  await ui.pick("Examples", "A PTX kernel");
  await ui.editor.press("Control+Home");
  await page.keyboard.insertText(`${constant(11)}\n`);
  for (const _ of [1, 2]) await page.keyboard.press("Control+z");
  await ui.sees(ui.editor, "@f10");
  await page.reload();
  await ui.button("Drafts").click();
  for (const name of ["@f9", "@f10", "@f11"]) await ui.sees("dialog", name);
});
