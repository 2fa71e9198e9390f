// A log, a live run or a tool's upgrade: its verdict, who wasted what, and what could not be seen.

import { badge } from "./codes.js";
import { count, el, figure } from "./dom.js";
import { codesOf, periodOf, playerOf, shortName, unpackWrite } from "./journal.js";
import { linkTo } from "./route.js";

/** @typedef {import("./inputs.js").Input} Input */

/** Past these rows, only writers with findings get one. */
const TOP_WRITERS = 15;

/** @param {Input} input */
export function card(input) {
  const { trace, cells, whole } = input;
  if (!whole) return null;
  const verdicts = cells.get(playerOf(whole))?.verdicts ?? [
    ...new Set([...cells.values()].flatMap((it) => it.verdicts)),
  ];
  const label = `${trace}, ${playerOf(whole)}: ${verdicts.join(", ")}`;
  const link = el("a", { id: `run-${whole.number}`, href: linkTo({ run: whole.number }), "aria-label": label }, trace);
  const ends = [whole.writes.at(0), whole.writes.at(-1)].flatMap((write) => (write ? [unpackWrite(write)] : []));
  const facts = [playerOf(whole), `${count(whole.writes.length, "write")} in all`, periodOf(ends)];
  const { done = [], caveats = [], cutShort = null } = whole.summary ?? {};
  return el(
    "section",
    { class: "card input", "aria-label": trace },
    el("header", {}, el("h2", {}, link), verdicts.map(badge)),
    el("p", { class: "facts" }, facts.filter(Boolean).join(" · ")),
    cutShort && el("p", { class: "refusal" }, `${cutShort}.`),
    done.map((sentence) => el("p", {}, sentence)),
    ranking(input),
    caveats.length > 0 && el("h3", {}, "What this does not show"),
    caveats.map((sentence) => el("p", { class: "facts" }, sentence)),
  );
}

/** @param {Input} input */
function ranking({ cells, whole }) {
  const runs = new Map([...cells.values()].flatMap(({ run }) => (run.writer === null ? [] : [[run.writer, run]])));
  const counted = new Map(whole?.summary?.writers.map((writer) => [writer.name, writer]));
  // A journal of an earlier release has no counts.
  const names = [...new Set([...counted.keys(), ...runs.keys()])];
  const shown = names.filter((name, rank) => rank < TOP_WRITERS || runs.has(name));
  if (shown.length === 0) return null;
  const rows = shown.map((name) => {
    const [run, counts] = [runs.get(name), counted.get(name)];
    const title = shortName(name) || "(unknown)";
    const writer = run ? el("a", { href: linkTo({ run: run.number }) }, title) : title;
    const figures = [counts?.wasted, counts?.writes, counts?.unclear].map((it) =>
      el("td", {}, it === undefined ? "" : figure(it)),
    );
    return el(
      "tr",
      {},
      el("th", { scope: "row", title: name }, writer),
      figures,
      el("td", {}, run ? codesOf(run).map(badge) : []),
    );
  });
  const headings = ["Writer", "Wasted", "Writes", "Unclear", "Findings"].map((text) =>
    el("th", { scope: "col" }, text),
  );
  const table = el(
    "table",
    { "aria-label": "Writers" },
    el("thead", {}, el("tr", {}, headings)),
    el("tbody", {}, rows),
  );
  const rest =
    names.length > shown.length && el("small", {}, `and ${count(names.length - shown.length, "more writer")}`);
  return el("div", { class: "ranking" }, table, rest);
}
