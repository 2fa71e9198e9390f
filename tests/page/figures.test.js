// The page's figures are those of `--format json`, for each kind of input.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { jsonAndReport, launch, ROOT, reportAfter, visit } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{id: string, code: string, fields: {file?: string, line?: number}[]}} Finding */
/** @typedef {{strategy?: string, writer?: string, writes: number, wasted: number, unclear: number, findings: Finding[]}} Run */

const browser = await launch();
after(() => browser.close());

const RELEASES = ["v1.yaml", "v2.yaml"].map((name) => join(ROOT, "examples/releases", name));
const [FAULTY_LOG, CLEAN_LOG] = ["faults-mixed", "clean"].map((name) => join(ROOT, "checks/audit", `${name}.jsonl.gz`));

/**
 * The count of findings, and the first cause, which is one of the JSON's and can be explained.
 * @param {Page} page
 * @param {Run[]} runs
 */
async function holdsFindings(page, runs) {
  const findings = runs.flatMap((run) => run.findings);
  const causes = page.getByRole("region", { name: "Causes" });
  assert.match(await causes.getByRole("heading").innerText(), new RegExp(` behind ${findings.length} findings?,`));
  const command = await causes.locator(".command").first().innerText();
  const first = findings.find(({ id }) => command === `sim explain ${id} --db kept.db`);
  assert(first, command);
  return { first, text: await causes.locator("article").first().innerText() };
}

/**
 * @param {Page} page
 * @param {Run[]} runs
 */
async function holdsRanking(page, runs) {
  const rows = await page.getByRole("table", { name: "Writers" }).locator("tbody tr").all();
  assert(rows.length >= Math.min(runs.length, 15));
  for (const [rank, row] of rows.entries()) {
    const { writer, wasted, writes, unclear } = runs[rank];
    assert.equal(await row.locator("th").getAttribute("title"), writer);
    assert.deepEqual((await row.locator("td").allInnerTexts()).slice(0, 3), [wasted, writes, unclear].map(String));
  }
}

test("a replay", () => {
  const { json, address } = jsonAndReport("replay", join(ROOT, "traces/node-selector-key-removed.json"));
  /** @type {Run[]} */
  const runs = json.runs;
  return visit(browser, address, async (page) => {
    assert.equal((await holdsFindings(page, runs)).first.code, "stale-field");
    const clean = runs.filter((run) => run.findings.length === 0).map((run) => run.strategy);
    await page.getByText(`clean on 1 of 1 trace: ${clean.join(", ")}.`).waitFor();
    const writes = runs.reduce((sum, run) => sum + run.writes, 0);
    await page.getByText(`${runs.length} runs · ${writes} writes`).waitFor();
  });
});

for (const flags of [
  ["--strategy", "helm3"],
  ["--tool", "kubectl"],
]) {
  test(`a release under ${flags.join(" ")}`, () => {
    const { json, address } = jsonAndReport("check", ...RELEASES, ...flags);
    return visit(browser, address, async (page) => {
      const { first, text } = await holdsFindings(page, json.runs);
      assert(text.includes(`${first.fields[0].file}:${first.fields[0].line} | `), text);
      await page.locator("article a").first().click();
      await page.locator(".band", { hasText: "the redeploy" }).waitFor();
      assert.equal(await page.locator(".findings a").count(), 1);
    });
  });
}

test("an audit", () => {
  const { json, address } = jsonAndReport("audit", FAULTY_LOG);
  /** @type {Run[]} */
  const runs = json.runs;
  return visit(browser, address, async (page) => {
    await holdsFindings(page, runs);
    await holdsRanking(page, runs);
    const writes = runs.reduce((sum, run) => sum + run.writes, 0);
    assert.match(await page.locator(".title .facts").innerText(), new RegExp(` ${writes} writes$`));
    assert.equal(await page.getByText("cannot show").count(), json.cannotShow.length);
    await page.getByRole("searchbox").fill(runs[0].writer ?? "");
    await holdsFindings(page, runs.slice(0, 1));
  });
});

test("a live run", () => {
  const tool = ["kubectl", "apply", "--filename", RELEASES[1]];
  const { json, address } = jsonAndReport("run", "--restarts", "1", "--", ...tool);
  return visit(browser, address, async (page) => {
    await holdsFindings(page, json.runs);
    await holdsRanking(page, json.runs);
    await page.locator(".input h2 a").click();
    await page.keyboard.press("Home");
    await page.locator(".band", { hasText: json.steps[0] }).waitFor();
    await page.getByText(/In view: \d{4}-/).waitFor();
  });
});

test("a clean audit replaces the findings of an earlier one of that name", () => {
  return visit(
    browser,
    reportAfter(
      [
        ["audit", "-"],
        ["audit", "-"],
      ],
      [FAULTY_LOG, CLEAN_LOG],
    ),
    async (page) => {
      await page.getByRole("heading", { name: "No findings" }).waitFor();
      await page.getByRole("link", { name: "all writers: clean" }).waitFor();
    },
  );
});
