// The first view: what is wrong, worst first, and then each input with its verdict.

import { card } from "./cards.js";
import { causeList } from "./causes.js";
import { badge, lookOf } from "./codes.js";
import { count, el, figure, fill } from "./dom.js";
import { narrowed, newestInputs } from "./inputs.js";
import { journal, rankOf } from "./journal.js";
import { matrix } from "./matrix.js";
import { amendAddress, linkTo, numberIn } from "./route.js";

/** @typedef {import("./inputs.js").Input} Input */

/** @param {URLSearchParams} query */
export function homeView(query) {
  const { inputs, writes } = newestInputs();
  const state = { find: query.get("find") ?? "", code: query.get("code") ?? "", page: numberIn(query, "page") };
  const results = el("div", { class: "results" });
  const search = el("input", {
    type: "search",
    placeholder: "Field, object, strategy, writer",
    "aria-label": "Filter",
  });
  const codes = codesIn(inputs);
  const filters = codes.map((code) => {
    const having = inputs.filter((input) => hasCode(input, code)).length;
    const button = el("button", { type: "button", value: code }, badge(code), el("small", {}, figure(having)));
    button.addEventListener("click", () => change({ code: state.code === code ? "" : code, page: null }));
    return button;
  });

  /** @param {Partial<typeof state>} changes */
  function change(changes) {
    amendAddress(Object.assign(state, changes));
    draw();
  }

  /** @param {number} page */
  function turnTo(page) {
    change({ page });
    results.querySelector(".matrix")?.querySelector("a")?.focus();
  }

  function draw() {
    for (const button of filters) button.setAttribute("aria-pressed", String(button.value === state.code));
    const found = inputs.flatMap((input) => narrowed(input, state.find) ?? []);
    const shown = found.filter((input) => !state.code || hasCode(input, state.code));
    if (shown.length === 0) {
      fill(results, el("p", { class: "empty" }, inputs.length > 0 ? "Nothing matches." : "This journal has no runs."));
      return;
    }
    const rows = shown.filter((input) => input.whole === null);
    const table = rows.length > 0 && matrix(rows, state.code, state.page ?? 1, turnTo);
    fill(results, causeList(shown, state.code), shown.map(card), table);
  }

  search.value = state.find;
  search.addEventListener("input", () => change({ find: search.value, page: null }));
  draw();
  const totals = [count(inputs.length, "input"), count(journal.runs.length, "run"), count(writes, "write")];
  const faulty = inputs.filter((input) => journal.codes.some((code) => hasCode(input, code))).length;
  const nothing = codes.includes("clean") ? "No findings" : "Nothing was judged";
  const verdict = faulty > 0 ? `Findings in ${figure(faulty)} of ${count(inputs.length, "input")}` : nothing;
  const heading = el("div", {}, el("h1", {}, verdict), el("p", { class: "facts" }, totals.join(" · ")));
  const title = el("div", { class: "title" }, heading, search);
  const element = el("div", {}, title, el("div", { class: "filters" }, filters), results, glossary(codes));
  return { element, address: () => linkTo(state) };
}

/**
 * @param {Input} input
 * @param {string} code
 */
function hasCode(input, code) {
  return [...input.cells.values()].some((cell) => cell.verdicts.includes(code));
}

/** @param {Input[]} inputs */
function codesIn(inputs) {
  const codes = inputs.flatMap((input) => [...input.cells.values()].flatMap((cell) => cell.verdicts));
  return [...new Set(codes)].sort((one, other) => rankOf(one) - rankOf(other));
}

/** @param {string[]} codes */
function glossary(codes) {
  const terms = [
    ...codes.map((code) => [badge(code), lookOf(code).meaning]),
    ["input", "What one command judged: a trace, some releases, an audit log or a live run. The newest one is shown."],
    ["trace", "The history of some objects: what is deployed, and what other writers do to it."],
    ["strategy", "A way of bringing a live object to the wanted one, such as Helm 3's patch or server-side apply."],
    ["wasted", "A write that stored nothing, was refused, or was part of a loop or a fight."],
  ];
  const list = terms.flatMap(([term, meaning]) => [el("dt", {}, term), el("dd", {}, meaning)]);
  return el("section", { class: "glossary" }, el("h2", {}, "Words and letters"), el("dl", {}, list));
}
