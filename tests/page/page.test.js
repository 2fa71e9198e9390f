// The page of `sim report`, as a reader uses it. Every visit also checks the console and the network.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, longFight, ROOT, reportAfter, reportOn, reportOnLog, traceFile, visit } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launch();
after(() => browser.close());

const [FIGHT, STALE, REFUSED] = [
  "webhook-ca-bundle-injected",
  "node-selector-key-removed",
  "strategic-patch-on-custom-resource",
].map((name) => join(ROOT, "traces", `${name}.json`));
const report = reportOn([FIGHT, STALE, REFUSED], [STALE, "--strategy", "helm3"]);

/**
 * @param {Page} page
 * @param {string} name
 */
const cell = (page, name) => page.getByRole("link", { name });

/** @param {Page} page */
const selection = (page) => page.getByRole("region", { name: "Selection" });

/** @param {Page} page */
const focused = (page) => page.locator(":focus").getAttribute("aria-label");

test("a cell leads to a timeline, and a write to its diff and cause", () =>
  visit(browser, report, async (page) => {
    assert.equal(await page.locator("tbody tr").count(), 3);
    await cell(page, "webhook-ca-bundle-injected, replace: ").click();
    await page.locator(".span", { hasText: "fight" }).first().waitFor();
    assert.equal(await page.locator(".lane").count(), 2);
    await page.locator(".write.proof[title*='operator'][title*='proves fight']").first().click();
    await page.waitForURL(/write=/);
    await selection(page).getByText("by operator").waitFor();
    assert.match(await page.locator(".changes").innerText(), /caBundle/);
    assert.match(await selection(page).innerText(), /sim explain [0-9a-f]{8}[\s\S]*Cause\s+\S[\s\S]*Fix\s+\S/);

    const [address, shown] = [page.url(), await selection(page).innerText()];
    await visit(browser, address, async (other) => assert.equal(await selection(other).innerText(), shown));
    await page.goBack();
    await page.goBack();
    await page.getByRole("table").waitFor();
    assert.match((await focused(page)) ?? "", /^webhook-ca-bundle-injected, replace: /);
  }));

test("the keyboard alone goes there and back", () =>
  visit(browser, report, async (page) => {
    for (let tabs = 0; tabs < 30 && (await page.locator("td :focus").count()) === 0; tabs++) {
      await page.keyboard.press("Tab");
    }
    for (const key of ["ArrowDown", "ArrowRight", "ArrowUp", "ArrowLeft", "Enter"]) await page.keyboard.press(key);
    await page.getByRole("heading", { name: "webhook-ca-bundle-injected / replace" }).waitFor();
    await page.keyboard.press("Home");
    await selection(page).getByText("Write 0 by operator").waitFor();
    await page.keyboard.press("ArrowRight");
    await page.waitForURL(/write=1$/);
    await page.keyboard.press("n");
    await page.locator(".write.proof[aria-selected=true]").waitFor();
    await page.keyboard.press("Escape");
    await page.getByRole("table").waitFor();
    assert.match((await focused(page)) ?? "", /^webhook-ca-bundle-injected, replace: /);
  }));

test("a finding that no write proves is shown at its event", () =>
  visit(browser, report, async (page) => {
    await cell(page, "node-selector-key-removed, deep-derivative: stale-field").click();
    assert.match(await selection(page).innerText(), /Event 1: deploy\s+No write was sent[\s\S]*nodeSelector\.labelC/);
  }));

test("a refused write quotes the server", () =>
  visit(browser, report, async (page) => {
    await cell(page, "strategic-patch-on-custom-resource, strategic-merge: rejected").click();
    await page.locator(".write[aria-selected=true] .mark.refused").waitFor();
    assert.match(await selection(page).innerText(), /status 415[\s\S]*Nothing was stored/);
  }));

test("a cell is the newest run, and older ones can be picked", () =>
  visit(browser, report, async (page) => {
    await cell(page, "node-selector-key-removed, helm3: ").click();
    const runs = await page.getByLabel("Run", { exact: true }).locator("option").count();
    assert.equal(runs, 2);
    const newest = Number(page.url().split("=")[1]);
    await page.getByLabel("Run", { exact: true }).selectOption({ index: 1 });
    await page.waitForURL((url) => Number(url.hash.split("=")[1]) < newest);
  }));

test("filters narrow the matrix, and outlast a visit to a run", () =>
  visit(browser, report, async (page) => {
    await page.getByRole("button", { name: "fight" }).click();
    await page.locator("tbody tr").nth(1).waitFor({ state: "detached" });
    assert.deepEqual(await page.locator("tbody th").allInnerTexts(), ["webhook-ca-bundle-injected"]);
    await page.locator("tbody a").first().click();
    await page.getByRole("link", { name: "All results" }).click();
    await page.getByRole("table").waitFor();
    assert.equal(await page.locator("tbody tr").count(), 1);
    await page.getByRole("searchbox").fill("nodeSelector");
    await page.getByText("Nothing matches.").waitFor();
  }));

test("a link wins over a filter that is not yet in the address", () =>
  visit(browser, report, async (page) => {
    await page.evaluate(() => {
      /** @type {(() => void)[]} */
      const timers = [];
      const { setTimeout } = window;
      Object.assign(window, { setTimeout: timers.push.bind(timers) });
      document.querySelector("button[value=fight]")?.dispatchEvent(new MouseEvent("click"));
      Object.assign(window, { setTimeout });
      document.querySelector("tbody a")?.dispatchEvent(new MouseEvent("click"));
      // The filter's timer fires after the click, and before the browser tells of the new address.
      timers[0]();
    });
    await page.getByRole("link", { name: "All results" }).waitFor({ timeout: 10_000 });
    assert.match(page.url(), /#run=/);
  }));

test("an address that names nothing says so", async () => {
  await visit(browser, `${report}#run=9999`, (page) => page.getByText("has no run 9999").waitFor());
  await visit(browser, `${report}#run=1&write=9999&object=%`, (page) => page.getByText("no write 9999").waitFor());
});

test("it follows the system's colours until it is told otherwise", () =>
  visit(browser, report, async (page) => {
    const ground = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    const light = await ground();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await ground(), light);
    await page.getByRole("button", { name: "Light / dark" }).click();
    assert.equal(await ground(), light);
  }));

test("markup in an annotation, a manager or a trace's name stays text", () => {
  const markup = '</script><script>alert("run")</script><img src="x.png" onerror="alert(1)"><!--';
  const target = { apiVersion: "v1", kind: "ConfigMap", name: "app" };
  const body = { metadata: { annotations: { note: markup, turned: "a\u202eb\u001b[31m" } } };
  const events = [
    { type: "deploy", objects: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "app" } }] },
    { type: "write", manager: markup, verb: "merge-patch", target, body },
  ];
  return visit(browser, reportOn([traceFile({ name: markup, events }), "--strategy", "replace"]), async (page) => {
    assert.equal(await page.locator("tbody th").textContent(), markup);
    await page.locator("tbody a").click();
    await page.getByRole("option", { name: "merge-patch ConfigMap" }).first().click();
    await selection(page).getByRole("heading", { name: "merge-patch ConfigMap" }).waitFor();
    await page.getByText("Request body").click();
    for (const place of ["h1", ".lanes", ".changes", "details[open] pre"]) {
      assert((await page.locator(place).innerText()).includes(markup), place);
    }
    assert((await page.locator(".changes").innerText()).includes("a\\u202eb\\u001b[31m"));
    assert.equal(await page.locator("body script, img").count(), 0);
  });
});

test("the page's policy stops a request", async (context) => {
  const server = createServer((_, response) => response.end());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(null)));
  context.after(() => server.close());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const page = await browser.newPage();
  await page.goto(report);
  const refusal = page.waitForEvent("console", (message) => message.text().includes("Content Security Policy"));
  await assert.rejects(page.evaluate((url) => fetch(url, { mode: "no-cors" }), `http://127.0.0.1:${port}/`));
  await refusal;
  await page.close();
});

test("a run of 100,000 writes is drawn a window at a time", () =>
  visit(browser, reportOn(longFight(100_000)), async (page) => {
    await page.locator("tbody a").click();
    await page.getByText("100,002 writes").waitFor();
    await page.keyboard.press("End");
    await selection(page).getByText("Write 100001 by rival").waitFor();
    await page.locator(".overview").click();
    const middle = Number((await page.locator(".write").first().getAttribute("id"))?.split("-")[1]);
    assert(Math.abs(middle - 50_000) < 500, `the window starts at ${middle}`);
    assert((await page.locator("*").count()) < 2000);
  }));

test("a write that a log shows without its bodies is not taken for a no-op", () => {
  const events = ["create", "patch"].map((verb, second) => ({
    auditID: verb,
    stage: "ResponseComplete",
    stageTimestamp: `2026-01-31T09:00:0${second}Z`,
    verb,
    user: { username: "system:operator" },
    objectRef: { apiVersion: "v1", resource: "configmaps", namespace: "shop", name: "app" },
  }));
  return visit(browser, reportOnLog(events), async (page) => {
    await page.locator(".input h2 a").click();
    await page.locator(".write[title$=unknown]").click();
    await selection(page).getByText("the log does not show its effect").waitFor();
    await page.locator(".write[title$=changed]").click();
    await selection(page).getByText("the log does not show how").waitFor();
  });
});

test("a run that was cut off is marked as unfinished", () => {
  const merged = reportAfter([["journal", "merge", join(ROOT, "tests/fixtures/journal-1.db")]]);
  return visit(browser, merged, async (page) => {
    await cell(page, "serve, all writers: unfinished").click();
    await page.locator(".facts", { hasText: "Run 6 · 1 write · unfinished" }).waitFor();
  });
});

test("the filter finds a field and a strategy, and the best strategy is named", () =>
  visit(browser, report, async (page) => {
    await page.getByText(/Best, being clean on 3 of 3 traces: .*converge/).waitFor();
    await page.getByRole("searchbox").fill("nodeSelector.labelC");
    assert.deepEqual(await page.locator("tbody th").allInnerTexts(), ["node-selector-key-removed"]);
    await page.getByRole("searchbox").fill("helm3");
    assert.deepEqual(await page.locator("th[scope=col]").allInnerTexts(), ["helm3"]);
  }));

test("the arrow keys go on from a finding that was clicked", () =>
  visit(browser, report, async (page) => {
    await cell(page, "webhook-ca-bundle-injected, replace: ").click();
    await page.locator(".findings a").first().click();
    await page.waitForURL(/write=/);
    const write = Number(page.url().split("write=")[1]);
    await page.keyboard.press("ArrowLeft");
    await selection(page)
      .getByText(`Write ${write - 1} by`)
      .waitFor();
  }));

test("on a phone the names of the traces stay in view", () =>
  visit(browser, report, async (page) => {
    await page.setViewportSize({ width: 390, height: 800 });
    await page.locator("tbody a").last().scrollIntoViewIfNeeded();
    const name = await page.locator("tbody th").last().boundingBox();
    assert(name && name.x >= 0 && name.x + name.width < 390, JSON.stringify(name));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  }));
