// Draws the part of a timeline that is in view: event bands, a lane for each writer, and the findings under them.

import { lookOf } from "./codes.js";
import { el } from "./dom.js";
import { eventLabel, eventName, shortName, textAt } from "./journal.js";
import { placeOfRemark, placeOfStep } from "./steps.js";

/**
 * @typedef {object} Scene
 * @property {import("./journal.js").Run} run
 * @property {import("./steps.js").Layout} layout
 * @property {(place: import("./steps.js").Place) => string} link
 * @property {import("./steps.js").Place} selected
 * @property {number} start The first step in view.
 * @property {number} end
 * @property {number} pitch The width of a step.
 */

const HEADING_HEIGHT = 44;
const LANE_HEIGHT = 48;
const SPAN_HEIGHT = 26;
const SPAN_ROWS = 3;
/** With more writers than this, only those in view have a lane. */
const FIXED_LANES = 8;

/** @param {Scene} scene */
export function drawLanes(scene) {
  const { layout, start, end } = scene;
  const active = new Set(layout.steps.slice(start, end).map((step) => step.write?.writer));
  const writers = layout.writers.filter((writer) => layout.writers.length <= FIXED_LANES || active.has(writer));
  const lanesEnd = HEADING_HEIGHT + writers.length * LANE_HEIGHT;
  const spans = drawSpans(scene, lanesEnd);
  // A run that scrolls keeps one height, so that what is under it stays still.
  const rows = end - start < layout.steps.length ? Math.min(SPAN_ROWS, layout.spans.length) : spans.rows;
  const labels = writers.map((writer, lane) => {
    const label = el("div", { class: "lane" }, el("span", { title: writer }, shortName(writer)));
    label.style.top = `${HEADING_HEIGHT + lane * LANE_HEIGHT}px`;
    label.style.height = `${LANE_HEIGHT}px`;
    return label;
  });
  const plot = [...drawBands(scene), ...drawWrites(scene, writers), ...spans.elements];
  return { labels, plot, height: lanesEnd + rows * SPAN_HEIGHT + 8 };
}

/**
 * @param {HTMLElement} element
 * @param {Scene} scene
 * @param {{first: number, last: number}} steps
 */
function stretch(element, { start, end, pitch }, { first, last }) {
  const from = Math.max(first, start);
  element.style.left = `${(from - start) * pitch}px`;
  element.style.width = `${(Math.min(last + 1, end) - from) * pitch}px`;
  return element;
}

/** @param {Scene} scene */
function drawBands(scene) {
  const { run, layout, start, end, selected } = scene;
  /** @type {{event: number, first: number, last: number}[]} */
  const bands = [];
  for (let position = start; position < end; position++) {
    const { event } = layout.steps[position];
    const band = bands.at(-1);
    if (band?.event === event) band.last = position;
    else bands.push({ event, first: position, last: position });
  }
  const known = bands.filter(({ event }) => eventLabel(run, event));
  return known.map(({ event, ...steps }) => {
    const number = el("small", {}, run.summary ? "" : String(event));
    const attributes = {
      class: event % 2 ? "band odd" : "band",
      href: scene.link({ write: null, event }),
      title: eventName(run, event),
      tabindex: -1,
      role: "option",
      id: `event-${event}`,
      "aria-selected": String(selected.event === event),
    };
    return stretch(el("a", attributes, number, el("span", {}, eventLabel(run, event))), scene, steps);
  });
}

/**
 * Writes to one object are joined, so that a fight is a zigzag and a loop is a chain.
 * @param {Scene} scene
 * @param {string[]} writers
 */
function drawWrites({ layout, start, end, pitch, selected, link }, writers) {
  /** @type {Map<number, {x: number, y: number, step: import("./steps.js").Step}>} */
  const latest = new Map();
  const threads = [];
  const marks = [];
  for (const [column, step] of layout.steps.slice(start, end).entries()) {
    const { write, proves } = step;
    if (!write) continue;
    const x = (column + 0.5) * pitch;
    const y = HEADING_HEIGHT + (writers.indexOf(write.writer) + 0.5) * LANE_HEIGHT;
    const before = latest.get(write.object);
    // Along a lane, a thread would seem to join the other objects' writes that it passes.
    if (before && (before.y !== y || before.step === layout.steps[start + column - 1])) {
      const shared = proves.find((remark) => before.step.proves.includes(remark));
      const thread = el("i", { class: shared ? `thread proof ${lookOf(shared.code).tone}` : "thread" });
      thread.style.width = `${Math.hypot(x - before.x, y - before.y)}px`;
      thread.style.translate = `${before.x}px ${before.y}px`;
      thread.style.rotate = `${Math.atan2(y - before.y, x - before.x)}rad`;
      threads.push(thread);
    }
    latest.set(write.object, { x, y, step });

    const proof = proves.map((remark) => `, proves ${remark.code}`).join("");
    const attributes = {
      class: proves.length > 0 ? `write proof ${lookOf(proves[0].code).tone}` : "write",
      href: link(placeOfStep(step)),
      title: `Write ${write.seq}: ${write.writer}, ${write.verb} ${textAt(write.object)}, ${write.outcome}${proof}`,
      tabindex: -1,
      role: "option",
      id: `write-${write.seq}`,
      "aria-selected": String(selected.write === write.seq),
    };
    const mark = el("a", attributes, el("i", { class: `mark ${write.outcome}` }));
    mark.style.translate = `${x}px ${y}px`;
    marks.push(mark);
  }
  return [...threads, ...marks];
}

/**
 * The most serious findings get a row first. The list beside the diff has them all.
 * @param {Scene} scene
 * @param {number} top
 */
function drawSpans(scene, top) {
  /** @type {{first: number, last: number}[][]} */
  const rows = Array.from({ length: SPAN_ROWS }, () => []);
  const elements = [];
  for (const span of scene.layout.spans) {
    if (span.last < scene.start || span.first >= scene.end) continue;
    const row = rows.findIndex((taken) => taken.every(({ first, last }) => last < span.first || first > span.last));
    if (row < 0) continue;
    rows[row].push(span);
    const { code, object } = span.remark;
    const attributes = {
      class: `span ${lookOf(code).tone}`,
      href: scene.link(placeOfRemark(span.remark)),
      title: `${code} in ${textAt(object)}`,
      tabindex: -1,
      "aria-hidden": "true",
    };
    const isNarrow = (Math.min(span.last + 1, scene.end) - Math.max(span.first, scene.start)) * scene.pitch < 90;
    const element = stretch(el("a", attributes, isNarrow ? lookOf(code).letter : code), scene, span);
    element.style.top = `${top + 4 + row * SPAN_HEIGHT}px`;
    elements.push(element);
  }
  return { elements, rows: rows.filter((taken) => taken.length > 0).length };
}
