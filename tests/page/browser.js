// Makes pages with `sim`, and opens them in the Chromium on PATH, or the one that CHROMIUM names.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const SIM = process.env.SIM ?? join(ROOT, "target/debug/sim");
const scratch = mkdtempSync(join(tmpdir(), "sim-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function launch() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert(executablePath, "chromium is not on PATH, and CHROMIUM is not set");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** @param {object} trace */
export function traceFile(trace) {
  const path = join(mkdtempSync(join(scratch, "trace-")), "trace.json");
  writeFileSync(path, JSON.stringify(trace));
  return path;
}

/**
 * The address of the report on a new journal.
 * @param {string[][]} replays The arguments of each `sim replay`.
 */
export function reportOn(...replays) {
  return reportAfter(replays.map((replay) => ["replay", ...replay]));
}

/**
 * The same for an audit log.
 * @param {object[]} events
 */
export function reportOnLog(events) {
  return reportAfter([["audit", traceFile(events)]]);
}

/**
 * The JSON of a command, and the page on the journal that it wrote, which is not the default one.
 * @param {string} subcommand
 * @param {string[]} rest
 */
export function jsonAndReport(subcommand, ...rest) {
  const cwd = mkdtempSync(join(scratch, "report-"));
  const db = ["--db", "kept.db"];
  const { stdout, stderr } = spawnSync(SIM, [subcommand, ...db, "--format", "json", ...rest], {
    cwd,
    encoding: "utf8",
  });
  assert(stdout, stderr);
  assert.equal(spawnSync(SIM, ["report", ...db, "--out", "page.html"], { cwd }).status, 0);
  return { json: JSON.parse(stdout), address: pathToFileURL(join(cwd, "page.html")).href };
}

/**
 * @param {string[][]} commands
 * @param {string[]} inputs The file that each command gets as its standard input, if any.
 */
export function reportAfter(commands, inputs = []) {
  const cwd = mkdtempSync(join(scratch, "report-"));
  for (const [position, command] of [...commands, ["report", "--out", "page.html"]].entries()) {
    const input = position in inputs ? readFileSync(inputs[position]) : "";
    const { status, stderr, error } = spawnSync(SIM, command, { cwd, input, stdio: ["pipe", "ignore", "pipe"] });
    assert(status === 0 || status === 1, `sim ${command.join(" ")}: ${error ?? stderr}`);
  }
  return pathToFileURL(join(cwd, "page.html")).href;
}

/**
 * Uses a page, and fails if it logged, threw, raised a dialog or asked for anything but itself.
 * @param {import("playwright-core").Browser} browser
 * @param {string} address
 * @param {(page: import("playwright-core").Page) => Promise<void>} use
 */
export async function visit(browser, address, use) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  /** @type {string[]} */
  const incidents = [];
  page.on("console", (message) => incidents.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => incidents.push(`error: ${error.stack}`));
  page.on("dialog", (dialog) => {
    incidents.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on("request", (request) => {
    if (request.url().split("#")[0] !== address.split("#")[0]) incidents.push(`request: ${request.url()}`);
  });
  try {
    await page.goto(address);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(incidents, []);
  }
}

/**
 * A fight over one key that lasts for this many writes, in a multiple of 2,000, and the arguments that replay it.
 * @param {number} writes
 */
export function longFight(writes) {
  const target = { apiVersion: "v1", kind: "ConfigMap", name: "app" };
  const wanted = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "app" }, data: { mode: "ours" } };
  const rival = { manager: "rival", verb: "merge-patch", target, body: { data: { mode: "theirs" } } };
  const events = [
    { type: "deploy", objects: [wanted] },
    { type: "write", timing: "insist", ...rival },
    ...Array.from({ length: writes / 2000 - 1 }, () => ({ type: "redeploy" })),
  ];
  return [traceFile({ name: "long-fight", events }), "--strategy", "create-or-update", "--max-reconciles", "1000"];
}
