// Prints the size and load times of large pages.

import { statSync } from "node:fs";
import { join } from "node:path";
import { launch, longFight, ROOT, reportOn, visit } from "./browser.js";

const browser = await launch();
const traces = join(ROOT, "traces");

/** @param {() => Promise<unknown>} action */
async function milliseconds(action) {
  const start = performance.now();
  await action();
  return Math.round(performance.now() - start);
}

/** @type {[string, string[][]][]} */
const journals = [
  ["the traces once", [[traces]]],
  ["the traces 8 times", Array.from({ length: 8 }, () => [traces])],
  ["one long run", [longFight(100_000)]],
];
for (const [name, replays] of journals) {
  const address = reportOn(...replays);
  await visit(browser, address, async (page) => {
    const load = await milliseconds(() => page.reload().then(() => page.getByRole("table").waitFor()));
    const totals = (await page.locator(".title .facts").innerText()).trim();
    const open = await milliseconds(() => page.click("tbody a").then(() => page.locator(".plot").waitFor()));
    const megabytes = (statSync(new URL(address)).size / 1e6).toFixed(1);
    console.log(`${name} (${totals}): ${megabytes} MB, loads in ${load} ms, opens a run in ${open} ms`);
  });
}
await browser.close();
