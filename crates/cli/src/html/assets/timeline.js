// The timeline's window onto a run, and the keys that move it. Only the steps in view are in the document.

import { clamp, el, fill, isBrowserShortcut, keyHints } from "./dom.js";
import { periodOf } from "./journal.js";
import { drawLanes } from "./lanes.js";
import { overview } from "./overview.js";
import { placeOfStep } from "./steps.js";

/** @typedef {import("./steps.js").Place} Place */

const LEAST_PITCH = 34;
const MOST_PITCH = 132;

/**
 * @param {import("./journal.js").Run} run
 * @param {import("./steps.js").Layout} layout
 * @param {(place: Place) => string} link
 * @param {(place: Place) => void} choose Called when a key moves the selection.
 */
export function timeline(run, layout, link, choose) {
  const { steps } = layout;
  const labels = el("div", { "aria-hidden": "true" });
  const role = { role: "listbox", "aria-orientation": "horizontal", "aria-label": "Timeline" };
  const plot = el("div", { class: "plot", tabindex: 0, ...role });
  const strip = overview(steps, (position) => scrollTo(position - Math.floor(capacity() / 2)));
  const clock = el("p", { class: "clock" });
  /** @type {Place} */
  let selected = { write: null, event: null };
  let cursor = 0;
  let start = 0;

  const capacity = () => Math.max(1, Math.floor(plot.clientWidth / LEAST_PITCH));

  /** @param {number} position */
  function scrollTo(position) {
    const shown = Math.min(steps.length, capacity());
    start = clamp(position, 0, steps.length - shown);
    const pitch = Math.min(MOST_PITCH, plot.clientWidth / shown);
    const first = Math.round(start);
    const drawn = drawLanes({ run, layout, link, selected, start: first, end: first + shown, pitch });
    fill(labels, drawn.labels);
    fill(plot, drawn.plot).style.height = `${drawn.height}px`;
    plot.setAttribute("aria-activedescendant", plot.querySelector("[aria-selected=true]")?.id ?? "");
    strip.frameSteps(first, shown);
    const period = periodOf(steps.slice(first, first + shown).flatMap((step) => step.write ?? []));
    fill(clock, period && `In view: ${period}`);
  }

  function reveal() {
    const isInView = cursor >= Math.round(start) && cursor < Math.round(start) + capacity();
    scrollTo(isInView ? start : cursor - Math.floor(capacity() / 2));
  }

  /** @param {Place} place */
  function select(place) {
    selected = place;
    cursor = layout.stepOfWrite.get(place.write ?? -1) ?? layout.stepsOfEvent.get(place.event ?? -1)?.first ?? 0;
    reveal();
  }

  /** @param {number} direction */
  function nearestProof(direction) {
    for (let position = cursor + direction; position in steps; position += direction) {
      if (steps[position].proves.length > 0) return position;
    }
    return cursor;
  }

  /** @type {Record<string, () => number>} */
  const moves = {
    ArrowLeft: () => cursor - 1,
    // An event with writes stands just before the first of them.
    ArrowRight: () => (selected.write === null && steps[cursor].write ? cursor : cursor + 1),
    PageUp: () => cursor - capacity(),
    PageDown: () => cursor + capacity(),
    Home: () => 0,
    End: () => steps.length - 1,
    p: () => nearestProof(-1),
    n: () => nearestProof(1),
  };
  plot.addEventListener("keydown", (event) => {
    if (isBrowserShortcut(event) || !(event.key in moves) || steps.length === 0) return;
    event.preventDefault();
    choose(placeOfStep(steps[clamp(moves[event.key](), 0, steps.length - 1)]));
  });
  // The marks are redrawn at each step, so the focus stays on what holds them.
  plot.addEventListener("mousedown", (event) => {
    event.preventDefault();
    plot.focus({ preventScroll: true });
  });
  plot.addEventListener(
    "wheel",
    (event) => {
      const distance = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (steps.length <= capacity() || Math.abs(distance) < Math.abs(event.deltaY)) return;
      event.preventDefault();
      scrollTo(start + distance / LEAST_PITCH);
    },
    { passive: false },
  );

  const lanes = el("div", { class: "lanes" }, labels, plot);
  const element = el("section", { class: "card timeline" }, lanes, clock, strip.element, timelineLegend());
  return { element, select, redraw: reveal, focus: () => plot.focus({ preventScroll: true }) };
}

function timelineLegend() {
  const outcomes = ["changed", "no-op", "refused", "unknown"].map((name) =>
    el("span", {}, el("i", { class: `mark ${name}` }), name),
  );
  const proof = el("span", {}, el("i", { class: "ring" }), "proves a finding");
  const keys = keyHints([
    ["← →", "step"],
    ["p n", "previous, next proof"],
    ["Esc", "back"],
  ]);
  return el("footer", {}, el("p", { class: "legend" }, outcomes, proof), keys);
}
