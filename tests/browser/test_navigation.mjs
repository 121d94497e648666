// Finding one's way in a large module.
import assert from "node:assert/strict";
import { suite } from "./harness.mjs";

const it = await suite();
const CHANGED = [100, 1500, 1600, 2900];
const define = (_, i) =>
  `define i32 @_Z5f${String(i).padStart(4, "0")}i(i32 %x) {\n  %v${i} = add i32 %x, ${CHANGED.includes(i) ? 0 : 7}\n  ret i32 %v${i}\n}\n`;
const LARGE = Array.from({ length: 3000 }, define).join("");
const openLarge = async (ui, name = "large.ll") => {
  await ui.enter("; empty", "instsimplify");
  await ui.openFile(name, LARGE);
};

it.everywhere("steps through the changes of a diff, and finds removed and folded lines", async ({ ui, page }) => {
  await openLarge(ui);
  await ui.tab("Diff");
  for (const layout of ["Unified", "Split"]) {
    await page.getByRole("radio", { name: layout }).click();
    await ui.sees(".stepper", "4 changes");
    for (const [index, number] of CHANGED.entries()) {
      await ui.button("Next change").click();
      await ui.sees(".stepper", `${index + 1} of 4`);
      await ui.hasInSight(".line-picked", `%v${number} = add`);
    }
    await ui.button("Previous change").click();
    await ui.hasInSight(".line-picked", "%v1600 = add");
    for (const text of ["%v100 = add", "%v2222 = add"]) {
      await page.getByRole("textbox", { name: "After" }).press("Control+f");
      await page.keyboard.insertText(text);
      await ui.sees(".stepper", "1 of 1");
      await ui.hasInSight(".cm-line:has(.cm-searchMatch)", text);
    }
    await page.keyboard.press("Escape");
  }
  assert.ok((await ui.view.locator(".cm-line").count()) < 1000);
});

it("keeps the sides of a split diff together, whenever their scroll events come", async ({ ui, page }) => {
  await openLarge(ui);
  await ui.tab("Diff");
  await page.getByRole("radio", { name: "Unified" }).click();
  await ui.sees(".diff.unified", "%v100 = add");
  await ui.button("Previous change").click();
  await ui.hasInSight(".line-picked", "%v2900 = add");
  await page.getByRole("radio", { name: "Split" }).click();
  const sides = [":first-child", ":last-child"].map((side) => `.diff:not(.unified) .cm-editor${side} .cm-line`);
  for (const side of sides) await ui.hasInSight(side, "@_Z5f2900i");

  await page.locator(".diff .cm-scroller").evaluateAll(async ([left, right]) => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    left.scrollTop = 0;
    right.dispatchEvent(new Event("scroll"));
  });
  for (const side of sides) await ui.hasInSight(side, "@_Z5f0100i");
});

it("unfolds on a click, and draws only what is in sight", async ({ ui, page }) => {
  await openLarge(ui);
  await ui.tab("Diff");
  await page.locator(".fold:visible", { hasText: "6,9" }).first().click();
  await ui.hasInSight(".cm-line", "%v101 = add");
  assert.ok((await ui.view.locator(".cm-line").count()) < 1000);
});

it.everywhere("shares one searchable, demangled choice of function among the views", async ({ ui, page }) => {
  await openLarge(ui);
  await ui.pickFunction("f1500(int", "f1500(int)");
  await ui.hasInSight("#views .cm-line", "@_Z5f1500i");
  await ui.tab("Diff");
  await ui.hasInSight(".diff .cm-line", "@_Z5f1500i");
  await ui.tab("CFG");
  await ui.sees(".node", "%v1500");
  await ui.pickFunction("_z5f2900", "f2900(int)");
  await ui.tab("Pipeline");
  assert.deepEqual(await page.locator(".pipeline .step-function").allTextContents(), ["_Z5f2900i"]);
});

it("keeps the scroll position over an edit, and not for another module", async ({ ui, page }) => {
  await openLarge(ui);
  for (const [tab, box] of [
    ["Output", "Output"],
    ["Diff", "After"],
  ]) {
    await ui.tab(tab);
    if (tab === "Diff") for (const _ of CHANGED) await ui.button("Next change").click();
    else await page.getByRole("textbox", { name: box }).press("Control+End");
    const last = tab === "Diff" ? "@_Z5f2900i" : "@_Z5f2998i";
    await ui.hasInSight("#views .cm-line", last);
    await ui.editor.press("Control+End");
    await page.keyboard.insertText(`declare void @more.${tab}()\n`);
    await ui.settled();
    await ui.hasInSight("#views .cm-line", last);
  }
  await ui.tab("Output");
  await ui.openFile("other.ll", LARGE);
  await ui.hasInSight("#views .cm-line", "@_Z5f0000i");
});

it("keeps a graph's zoom over an edit, and drags it while text is selected", async ({ ui, page }) => {
  await ui.tab("CFG");
  const graph = page.getByRole("group", { name: "CFG before" });
  const zoom = () => graph.locator(".graph-canvas").evaluate((canvas) => canvas.style.transform);
  for (let i = 0; i < 3; i++) await ui.button("Zoom in").first().click();
  const zoomed = await zoom();
  await page.locator("#editor .cm-line", { hasText: "entry:" }).first().click();
  await page.keyboard.press("End");
  await page.keyboard.insertText(" %over = alloca i8");
  await ui.sees(graph, "over");
  await ui.settled();
  assert.equal(await zoom(), zoomed);

  await page.evaluate(() => getSelection().selectAllChildren(document.querySelector("h1")));
  const [{ x, y }, top] = [await graph.boundingBox(), await graph.evaluate((pane) => pane.scrollTop)];
  await page.mouse.move(x + 3, y + 200);
  await page.mouse.down();
  await page.mouse.move(x + 3, y + 100, { steps: 4 });
  assert.ok((await graph.evaluate((pane) => pane.scrollTop)) > top);
});

it("filters steps by function and stage, keeps the picked one, and tells of hidden ones", async ({ ui, page }) => {
  await ui.choose("Output", "Assembly");
  await ui.tab("Pipeline");
  await ui.sees(ui.view, /\d+ unchanged hidden/);
  const filter = page.getByRole("searchbox", { name: "Filter" });
  await filter.fill("codegen @square");
  await ui.settled();
  await ui.sees(ui.view, "No step matches");
  await filter.fill("codegen @sum_squares");
  await ui.sees(".pipeline [aria-selected=true]", "codegen");
  await ui.settled();
  const heading = await page.locator(".step-heading").textContent();
  await filter.fill("");
  await ui.settled();
  assert.equal(await page.locator(".step-heading").textContent(), heading);
  await ui.hasInSight(".pipeline [aria-selected=true]", "codegen");
  await filter.fill("coro-early");
  await ui.sees(ui.view, "“Unchanged too” shows 1 step");
});
