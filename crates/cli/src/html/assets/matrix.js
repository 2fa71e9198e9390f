// Traces by strategies, with the newest run of each pair.

import { badge, lookOf } from "./codes.js";
import { clamp, count, el, figure, fill, isBrowserShortcut, keyHints } from "./dom.js";
import { playerOf } from "./journal.js";
import { linkTo } from "./route.js";

/** @typedef {import("./inputs.js").Cell} Cell */
/** @typedef {import("./inputs.js").Input} Row */

const CELLS_ON_A_PAGE = 2600;

/**
 * @param {Row[]} rows
 * @param {string} code The code that is filtered for, if any.
 * @param {number} wantedPage
 * @param {(page: number) => void} turnTo
 */
export function matrix(rows, code, wantedPage, turnTo) {
  const players = [...new Set(rows.flatMap((row) => [...row.cells.keys()]))];
  const size = clamp(Math.floor(CELLS_ON_A_PAGE / players.length), 10, 100);
  const pages = Math.ceil(rows.length / size);
  const page = clamp(wantedPage, 1, pages);
  return el(
    "section",
    {},
    el("h2", {}, "Traces by strategies"),
    el("p", { class: "facts" }, `A cell gives the most serious finding. ${best(rows, players)}`),
    pages > 1 && pager(page, pages, turnTo),
    grid(rows, rows.slice((page - 1) * size, page * size), players, code),
  );
}

/**
 * @param {Row[]} rows
 * @param {string} player
 */
function cleanRows(rows, player) {
  return rows.filter((row) => row.cells.get(player)?.verdicts[0] === "clean").length;
}

/**
 * @param {Row[]} rows
 * @param {string[]} players
 */
function best(rows, players) {
  const most = Math.max(...players.map((player) => cleanRows(rows, player)));
  if (players.length === 1) return "";
  if (most === 0) return "No strategy is clean.";
  const names = players.filter((player) => cleanRows(rows, player) === most);
  return `Best, being clean on ${figure(most)} of ${count(rows.length, "trace")}: ${names.join(", ")}.`;
}

/**
 * @param {number} page
 * @param {number} pages
 * @param {(page: number) => void} turnTo
 */
function pager(page, pages, turnTo) {
  const [back, on] = [page - 1, page + 1].map((to) => {
    const attributes = { type: "button", disabled: to < 1 || to > pages ? "" : null };
    const button = el("button", attributes, to < page ? "Previous" : "Next");
    button.addEventListener("click", () => turnTo(to));
    return button;
  });
  return el("nav", { class: "pager", "aria-label": "Pages" }, back, `Page ${page} of ${figure(pages)}`, on);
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
  const scores = players.map((player) => el("td", {}, figure(cleanRows(counted, player))));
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
  return el("div", { class: "card sheet" }, el("div", {}, table), el("footer", {}, caption, keys));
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
