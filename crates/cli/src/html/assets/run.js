// The second view: one run's timeline, its findings, and the write or event that is selected.

import { badge, verdictsOf } from "./codes.js";
import { eventDetail, writeDetail } from "./detail.js";
import { batchedList, count, el, fill } from "./dom.js";
import { eventName, isJudged, journal, playerOf, textAt, unpackWrite } from "./journal.js";
import { amendAddress, linkTo, numberIn } from "./route.js";
import { layOutSteps, placeOfRemark, placeOfStep } from "./steps.js";
import { timeline } from "./timeline.js";

/**
 * @param {import("./journal.js").Run} run
 * @param {string | null} objectName The only object to show, if any.
 */
export function runView(run, objectName) {
  const objects = new Map(run.writes.map(unpackWrite).map(({ object }) => [textAt(object), object]));
  const object = objects.get(objectName ?? "") ?? null;
  const layout = layOutSteps(run, object);
  const route = { run: run.number, object: object === null ? null : objectName };
  /** @param {import("./steps.js").Place} place */
  const link = (place) => linkTo({ ...route, ...place });
  const detail = el("section", { class: "card detail", "aria-label": "Selection" });
  const lanes = timeline(run, layout, link, (place) => {
    amendAddress({ ...route, ...place });
    select(place);
  });
  const findings = findingList(run, layout.remarks, link);
  // The arrow keys go on from the finding that was chosen.
  findings.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a")) lanes.focus();
  });

  /** @param {import("./steps.js").Place} place */
  function select(place) {
    const { write, proves } = layout.steps[layout.stepOfWrite.get(place.write ?? -1) ?? -1] ?? {};
    if (write) {
      fill(detail, writeDetail(run, write, proves, layout.remarks));
    } else if (place.event !== null) {
      const first = layout.steps[layout.stepsOfEvent.get(place.event)?.first ?? -1];
      fill(detail, eventDetail(run, place.event, Boolean(first?.write), layout.remarks));
    } else {
      const missing = place.write === null ? "This run has no writes." : `There is no write ${place.write} here.`;
      fill(detail, el("p", { class: "empty" }, missing));
    }
    for (const anchor of findings.querySelectorAll("a")) {
      anchor.setAttribute("aria-current", String(anchor.getAttribute("href") === link(place)));
    }
    lanes.select(place);
  }

  /**
   * Shows what an address names, or else the most serious finding.
   * @param {URLSearchParams} query
   */
  function follow(query) {
    const named = { write: numberIn(query, "write"), event: numberIn(query, "event") };
    if (named.write !== null || named.event !== null || layout.steps.length === 0) select(named);
    else select(layout.remarks.length > 0 ? placeOfRemark(layout.remarks[0]) : placeOfStep(layout.steps[0]));
  }

  const facts = [
    `Run ${run.number}`,
    count(run.writes.length, "write"),
    !run.finished && "unfinished",
    run.kubernetes && `Kubernetes ${run.kubernetes}`,
  ];
  const heading = el(
    "div",
    {},
    el("h1", {}, run.trace, el("span", {}, ` / ${playerOf(run)}`)),
    el("p", { class: "facts" }, facts.filter(Boolean).join(" · ")),
  );
  const element = el(
    "div",
    {},
    el("div", { class: "title" }, heading, pickers(run, [...objects.keys()], route.object)),
    lanes.element,
    el("div", { class: "panes" }, findings, detail),
  );
  return { element, follow, redraw: lanes.redraw, focus: lanes.focus };
}

/**
 * @param {import("./journal.js").Run} run
 * @param {import("./journal.js").Remark[]} remarks
 * @param {(place: import("./steps.js").Place) => string} link
 */
function findingList(run, remarks, link) {
  const repeats = Map.groupBy(remarks, (remark) => `${remark.code} ${remark.object}`);
  const list = batchedList("findings", [...repeats.values()], (alike) => {
    const [remark] = alike;
    const where = [textAt(remark.object), ...alike.map(({ event }) => eventName(run, event))]
      .filter(Boolean)
      .join(", ");
    const parts = [badge(remark.code), el("code", {}, remark.id ?? "note"), el("small", {}, where)];
    return el("a", { href: link(placeOfRemark(remark)) }, parts);
  });
  const total = remarks.filter((remark) => remark.id !== null).length;
  const heading = isJudged(run) ? count(total, "finding") : "This run was not judged";
  return el("nav", { class: "card", "aria-label": "Findings" }, el("h2", {}, heading), list);
}

/**
 * @param {import("./journal.js").Run} run
 * @param {string[]} objects
 * @param {string | null} object
 */
function pickers(run, objects, object) {
  const here = linkTo({ run: run.number });
  const ofTrace = journal.runs.filter((other) => other.trace === run.trace);
  const newest = new Map(ofTrace.map((other) => [playerOf(other), other])).set(playerOf(run), run);
  const ofPair = ofTrace.filter((other) => playerOf(other) === playerOf(run)).reverse();
  const players = [...newest].map(([name, it]) => [linkTo({ run: it.number }), `${name}: ${verdictsOf(it)[0]}`]);
  const runs = ofPair.map((it) => [linkTo({ run: it.number }), `${it.number}: ${verdictsOf(it)[0]}`]);
  const names = objects.sort().map((name) => [linkTo({ run: run.number, object: name }), name]);
  return el(
    "div",
    { class: "pickers" },
    players.length > 1 && picker(run.strategy === null ? "Writer" : "Strategy", players, here),
    runs.length > 1 && picker("Run", runs, here),
    names.length > 1 && picker("Object", [[here, "All"], ...names], linkTo({ run: run.number, object })),
  );
}

/**
 * @param {string} label
 * @param {string[][]} choices Each an address and its name.
 * @param {string} current
 */
function picker(label, choices, current) {
  const options = choices.map(([value, name]) => el("option", { value }, name));
  const select = el("select", { id: `pick-${label.toLowerCase()}` }, options);
  select.value = current;
  select.addEventListener("change", () => location.assign(select.value));
  return el("div", {}, el("label", { for: select.id }, label), select);
}
