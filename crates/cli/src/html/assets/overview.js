// The whole of a long run in one strip, which also scrolls the timeline.

import { clamp, el } from "./dom.js";

const OVERVIEW_BARS = 240;

/**
 * @param {import("./steps.js").Step[]} steps
 * @param {(position: number) => void} centreOn
 */
export function overview(steps, centreOn) {
  const length = Math.min(OVERVIEW_BARS, steps.length);
  const bars = Array.from({ length }, (_, bar) => {
    const [from, to] = [bar, bar + 1].map((edge) => Math.floor((edge * steps.length) / length));
    const part = steps.slice(from, to);
    const changed = part.filter((step) => step.write?.outcome === "changed").length;
    const element = el("i", { class: part.some((step) => step.proves.length > 0) ? "proof" : null });
    element.style.height = `${20 + (80 * changed) / part.length}%`;
    return element;
  });
  const frame = el("b");
  const title = "The whole run. A bar's height is its share of changes, and a red one holds a finding's proof.";
  const element = el("div", { class: "overview", "aria-hidden": "true", title }, bars, frame);

  /** @param {PointerEvent} event */
  const drag = (event) => {
    if (event.buttons !== 1) return;
    element.setPointerCapture(event.pointerId);
    const { left, width } = element.getBoundingClientRect();
    centreOn(Math.floor(clamp((event.clientX - left) / width, 0, 1) * steps.length));
  };
  element.addEventListener("pointerdown", drag);
  element.addEventListener("pointermove", drag);

  /**
   * @param {number} start
   * @param {number} shown
   */
  const frameSteps = (start, shown) => {
    element.hidden = shown >= steps.length;
    frame.style.left = `${(100 * start) / steps.length}%`;
    frame.style.width = `${(100 * shown) / steps.length}%`;
  };
  return { element, frameSteps };
}
