// The first view: traces by strategies, with the newest run of each pair.

import { badge, lookOf, verdictsOf } from "./codes.js";
import { clamp, count, el, figure, fill, isBrowserShortcut, keyHints } from "./dom.js";
import { journal, playerOf, rankOf } from "./journal.js";
import { amendAddress, linkTo, numberIn } from "./route.js";

/** @typedef {{run: import("./journal.js").Run, verdicts: string[]}} Cell */
/** @typedef {{trace: string, cells: Map<string, Cell>}} Row */

const CELLS_ON_A_PAGE = 2600;

/** @param {URLSearchParams} query */
export function matrixView(query) {
  const rows = newestRuns();
  const state = { find: query.get("find") ?? "", code: query.get("code") ?? "", page: numberIn(query, "page") };
  const results = el("div");
  const search = el("input", { type: "search", placeholder: "Filter traces", "aria-label": "Filter traces" });
  const filters = [...tally(rows)].map(([code, runs]) => {
    const button = el("button", { type: "button", value: code }, badge(code), el("small", {}, figure(runs)));
    button.addEventListener("click", () => change({ code: state.code === code ? "" : code, page: null }));
    return button;
  });

  /** @param {Partial<typeof state>} changes */
  function change(changes) {
    amendAddress(Object.assign(state, changes));
    draw();
  }

  function draw() {
    for (const button of filters) button.setAttribute("aria-pressed", String(button.value === state.code));
    const shown = rows
      .filter((row) => row.trace.toLowerCase().includes(state.find.toLowerCase()))
      .filter((row) => !state.code || [...row.cells.values()].some((cell) => cell.verdicts.includes(state.code)));
    if (shown.length === 0) {
      fill(results, el("p", { class: "empty" }, rows.length > 0 ? "No trace matches." : "This journal has no runs."));
      return;
    }
    const players = [...new Set(shown.flatMap((row) => [...row.cells.keys()]))];
    const size = clamp(Math.floor(CELLS_ON_A_PAGE / players.length), 10, 100);
    const pages = Math.ceil(shown.length / size);
    const page = clamp(state.page ?? 1, 1, pages);
    const table = grid(shown, shown.slice((page - 1) * size, page * size), players, state.code);
    fill(results, pages > 1 && pager(page, pages), table);
  }

  /**
   * @param {number} page
   * @param {number} pages
   */
  function pager(page, pages) {
    const [back, on] = [page - 1, page + 1].map((to) => {
      const attributes = { type: "button", disabled: to < 1 || to > pages ? "" : null };
      const button = el("button", attributes, to < page ? "Previous" : "Next");
      button.addEventListener("click", () => {
        change({ page: to });
        results.querySelector("a")?.focus();
      });
      return button;
    });
    return el("nav", { class: "pager", "aria-label": "Pages" }, back, `Page ${page} of ${figure(pages)}`, on);
  }

  search.value = state.find;
  search.addEventListener("input", () => change({ find: search.value, page: null }));
  draw();
  const writes = journal.runs.reduce((sum, run) => sum + run.writes.length, 0);
  const totals = [count(rows.length, "trace"), count(journal.runs.length, "run"), count(writes, "write")];
  const heading = el(
    "div",
    {},
    el("h1", {}, "Traces by strategies"),
    el("p", { class: "facts" }, `${totals.join(" · ")}. A cell gives the most serious finding of its newest run.`),
  );
  const title = el("div", { class: "title" }, heading, search);
  const element = el("div", {}, title, el("div", { class: "filters" }, filters), results);
  return { element, address: () => linkTo(state) };
}

/** @returns {Row[]} */
function newestRuns() {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const run of journal.runs) {
    const row = rows.get(run.trace) ?? { trace: run.trace, cells: new Map() };
    row.cells.set(playerOf(run), { run, verdicts: verdictsOf(run) });
    rows.set(run.trace, row);
  }
  return [...rows.values()];
}

/**
 * How many cells have each verdict.
 * @param {Row[]} rows
 */
function tally(rows) {
  /** @type {Map<string, number>} */
  const runs = new Map();
  for (const code of rows.flatMap((row) => [...row.cells.values()].flatMap((cell) => cell.verdicts))) {
    runs.set(code, (runs.get(code) ?? 0) + 1);
  }
  return [...runs].sort(([one], [other]) => rankOf(one) - rankOf(other));
}

/**
 * @param {Row[]} counted The rows of every page.
 * @param {Row[]} rows
 * @param {string[]} players
 * @param {string} code
 */
function grid(counted, rows, players, code) {
  const names = players.map((player) => el("th", { scope: "col", title: player }, el("span", {}, player)));
  const longest = players.reduce((most, player) => Math.max(most, player.length), 0);
  names[0].style.height = `${Math.min(160, 28 + 6.5 * longest)}px`;
  const scores = players.map((player) => {
    const verdicts = counted.map((row) => row.cells.get(player)?.verdicts[0]);
    const judged = verdicts.some((verdict) => verdict && verdict !== "not judged" && verdict !== "unfinished");
    return el("td", {}, judged && figure(verdicts.filter((verdict) => verdict === "clean").length));
  });
  const body = rows.map((row) => {
    const cells = players.map((player) => el("td", {}, cellLink(row.cells.get(player), code)));
    return el("tr", {}, el("th", { scope: "row", title: row.trace }, row.trace), cells);
  });
  const score = el("tr", { class: "score" }, el("th", { scope: "row" }, "Clean traces"), scores);
  const head = el("thead", {}, el("tr", {}, el("td"), names), score);
  const table = el("table", { class: "matrix", "aria-label": "Traces by strategies" }, head, el("tbody", {}, body));
  const caption = el("p", { class: "caption", "aria-hidden": "true" }, "A notched cell has more than one code.");

  /** @param {Event} event */
  const describe = ({ target, type }) => {
    if (!(target instanceof HTMLAnchorElement && target.parentElement instanceof HTMLTableCellElement)) return;
    const column = target.parentElement.cellIndex - 1;
    const row = rows[body.findIndex((line) => line.contains(target))];
    fill(caption, el("b", {}, row.trace), players[column], row.cells.get(players[column])?.verdicts.map(badge) ?? []);
    for (const [position, name] of names.entries()) name.classList.toggle("current", position === column);
    if (type !== "focusin") return;
    table.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    target.tabIndex = 0;
  };
  table.addEventListener("focusin", describe);
  table.addEventListener("pointerover", describe);
  table.addEventListener("keydown", (event) => moveFocus(event, body));
  table.querySelector("a")?.setAttribute("tabindex", "0");
  const keys = keyHints([
    ["← ↑ ↓ →", "move"],
    ["Enter", "open"],
  ]);
  return el("div", { class: "card sheet" }, table, el("footer", {}, caption, keys));
}

/**
 * @param {Cell | undefined} cell
 * @param {string} code The code that is filtered for, if any.
 */
function cellLink(cell, code) {
  if (!cell) return null;
  const { run, verdicts } = cell;
  const matches = verdicts.includes(code);
  const { letter, tone } = lookOf(matches ? code : verdicts[0]);
  const attributes = {
    class: `tile ${code && !matches ? "faded" : tone}${verdicts.length > 1 ? " several" : ""}`,
    id: `run-${run.number}`,
    href: linkTo({ run: run.number }),
    tabindex: -1,
    "aria-label": `${run.trace}, ${playerOf(run)}: ${verdicts.join(", ")}`,
  };
  return el("a", attributes, letter);
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLTableRowElement[]} body
 */
function moveFocus(event, body) {
  const link = event.target;
  if (isBrowserShortcut(event) || !(link instanceof HTMLAnchorElement)) return;
  const line = link.closest("tr");
  const column = link.closest("td")?.cellIndex ?? 0;
  const across = [...(line?.querySelectorAll("a") ?? [])];
  // In a sparse matrix, a row with no run in this column is entered at its first.
  const down = body.map((row) => row.cells[column].querySelector("a") ?? row.querySelector("a"));
  /** @type {Record<string, HTMLAnchorElement | null | undefined>} */
  const targets = {
    ArrowLeft: across[across.indexOf(link) - 1],
    ArrowRight: across[across.indexOf(link) + 1],
    ArrowUp: down[down.indexOf(link) - 1],
    ArrowDown: down[down.indexOf(link) + 1],
    Home: across[0],
    End: across.at(-1),
  };
  if (!(event.key in targets)) return;
  event.preventDefault();
  targets[event.key]?.focus();
}
