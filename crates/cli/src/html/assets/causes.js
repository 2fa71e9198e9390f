// Each cause once, the worst first, however many objects, events and strategies show it.

import { badge, lookOf } from "./codes.js";
import { causeDetail, explainCommand } from "./detail.js";
import { batchedList, count, el } from "./dom.js";
import { playerOf, rankOf, textAt } from "./journal.js";
import { linkTo } from "./route.js";
import { placeOfRemark } from "./steps.js";

/** @typedef {{run: import("./journal.js").Run, remark: import("./journal.js").Remark}} Case */

const CAUSES_AT_FIRST = 3;
const MOST_PLAYERS = 3;

/**
 * @param {import("./inputs.js").Input[]} inputs
 * @param {string} code The code that is filtered for, if any.
 */
export function causeList(inputs, code) {
  const runs = inputs.flatMap((input) => [...input.cells.values()].map((cell) => cell.run));
  const cases = runs
    .flatMap((run) => run.remarks.map((remark) => ({ run, remark })))
    .filter(({ remark }) => remark.id !== null && (!code || remark.code === code));
  if (cases.length === 0) return null;
  /** @param {Case} it */
  const key = ({ run, remark }) => {
    const [, cause, fix] = remark.fields[0];
    return JSON.stringify([run.trace, run.writer, remark.code, textAt(fix) || cause]);
  };
  const causes = [...Map.groupBy(cases, key).values()];
  causes.sort((one, other) => rankOf(one[0].remark.code) - rankOf(other[0].remark.code) || other.length - one.length);
  const heading = el(
    "h2",
    {},
    `${count(causes.length, "cause")} behind ${count(cases.length, "finding")}, the worst first`,
  );
  return el("section", { "aria-label": "Causes" }, heading, batchedList("remarks", causes, causeCard, CAUSES_AT_FIRST));
}

/** @param {Case[]} cases */
function causeCard(cases) {
  const { run, remark } = cases[0];
  const link = el("a", { href: linkTo({ run: run.number, ...placeOfRemark(remark) }) }, textAt(remark.object));
  const objects = new Set(cases.map((it) => it.remark.object)).size;
  const where = el("span", { class: "meaning" }, link, objects > 1 && ` and ${count(objects - 1, "more object")}`);
  const players = [...new Set(cases.map((it) => playerOf(it.run)))];
  const more = players.length > MOST_PLAYERS ? ` and ${players.length - MOST_PLAYERS} more` : "";
  return el(
    "article",
    { class: `remark card ${lookOf(remark.code).tone}` },
    el("header", {}, badge(remark.code), where, explainCommand(remark.id ?? "")),
    el("small", {}, `${run.trace} · ${players.slice(0, MOST_PLAYERS).join(", ")}${more}`),
    causeDetail(run, remark, remark.fields.slice(0, 1)),
  );
}
