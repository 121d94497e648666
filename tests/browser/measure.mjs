// Prints the longest task on the page's main thread in each step of a visit. Usage: node measure.mjs MODULE.ll
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Daemon, launch, Playground } from "./harness.mjs";

const file = process.argv[2];
const [daemon, browser] = await Promise.all([new Daemon().start(), launch()]);
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const ui = new Playground(page);
page.setDefaultTimeout(300_000);

/** In the thread's own CPU time, which other work on the machine does not stretch. */
async function measure(name, step) {
  await browser.startTracing(page, { categories: ["disabled-by-default-devtools.timeline"] });
  await step();
  await ui.settled();
  await page.waitForTimeout(1200);
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const threads = traceEvents.filter((event) => event.args?.name === "CrRendererMain").map((event) => event.tid);
  const tasks = traceEvents.filter((event) => event.name === "RunTask" && threads.includes(event.tid));
  const longest = tasks.reduce((most, task) => Math.max(most, task.tdur ?? 0), 0);
  console.log(
    `${name.padEnd(28)} ${(longest / 1000).toFixed(0).padStart(5)} ms ${await page.locator(".view-problem").textContent()}`,
  );
}

// Playwright's searches by role run on the page's thread and would be counted, so these steps use selectors.
const tab = (name) => page.click(`.tabs [value=${name}]`);
try {
  await ui.visit(daemon.url);
  await measure("Open and compile", () => ui.openFile(basename(file), readFileSync(file)));
  await measure("Type", () => page.locator("#editor .cm-content").pressSequentially("; a comment\n"));
  await measure("Diff", () => tab("diff"));
  await measure("Pipeline", () => tab("pipeline"));
  await measure("Walk through the steps", async () => {
    for (const key of ["ArrowDown", "PageDown", "PageDown", "End"]) {
      await page.press(".pipeline .listbox", key);
      await ui.settled();
    }
  });
  await measure("CFG", () => tab("cfg"));
  const sizes = [...readFileSync(file, "utf8").matchAll(/^define [^@]*@([\w.]+)[\s\S]*?^}/gm)];
  const [, largest] = sizes.sort((a, b) => b[0].length - a[0].length)[0];
  await measure("CFG of the largest function", async () => {
    await page.locator("[aria-label=Function]:visible").click();
    await page.keyboard.insertText(`@${largest}`);
    await page.locator(".picker:popover-open [role=option]").first().click();
  });
  await measure("Compare", () => tab("compare"));
} finally {
  await Promise.all([browser.close(), daemon.close()]);
}
