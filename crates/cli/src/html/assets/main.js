// The frame around both views, and the choice between them.

import { el, fill } from "./dom.js";
import { homeView } from "./home.js";
import { journal, playerOf } from "./journal.js";
import { followAddress, numberIn } from "./route.js";
import { runView } from "./run.js";

const main = el("main");
const home = el("a", { class: "home", href: "#" }, "reconcile-sim");
const back = el("a", { href: "#" }, "← All results");
const secrets = journal.showsSecrets && el("strong", { class: "secrets" }, "This page shows Secret values");

/** @type {ReturnType<typeof homeView> | null} */
let lastHome = null;
/** @type {{number: number, object: string | null, view: ReturnType<typeof runView>} | null} */
let opened = null;

function themeSwitch() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  const button = el("button", { type: "button" }, "Light / dark");
  button.addEventListener("click", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
  });
  return button;
}

/** @param {URLSearchParams} query */
function showHome(query) {
  lastHome = homeView(query);
  const lost = query.has("run") && el("p", { class: "refusal" }, `This page has no run ${query.get("run")}.`);
  const numbers = journal.damagedRuns.join(", ");
  const damaged = numbers !== "" && el("p", { class: "refusal" }, `Damaged runs are left out: ${numbers}.`);
  fill(main, lost, damaged, lastHome.element);
  document.title = "sim report";
  if (opened) document.getElementById(`run-${opened.number}`)?.focus();
  opened = null;
}

/**
 * @param {import("./journal.js").Run} run
 * @param {URLSearchParams} query
 */
function showRun(run, query) {
  const object = query.get("object");
  if (opened?.number !== run.number || opened.object !== object) {
    const picker = document.activeElement instanceof HTMLSelectElement ? document.activeElement.id : "";
    opened = { number: run.number, object, view: runView(run, object) };
    fill(main, opened.view.element);
    document.title = `${run.trace} / ${playerOf(run)} · sim report`;
    back.href = lastHome?.address() ?? "#";
    window.scrollTo(0, 0);
    (document.getElementById(picker) ?? opened.view).focus();
  }
  opened.view.follow(query);
}

fill(document.body, el("header", { class: "top" }, home, back, el("span"), secrets, themeSwitch()), main);
followAddress((query) => {
  const number = numberIn(query, "run");
  const run = journal.runs.find((candidate) => candidate.number === number);
  back.hidden = !run;
  if (run) showRun(run, query);
  else showHome(query);
});
window.addEventListener("resize", () => opened?.view.redraw());
window.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && opened) back.click();
});
