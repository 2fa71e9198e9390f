// How each verdict looks. The letter tells it apart, and the tone only says how much it matters.

import { el } from "./dom.js";
import { codesOf, isJudged } from "./journal.js";

/** @type {Map<string, [letter: string, tone: string, meaning: string]>} */
const LOOKS = new Map([
  ["clean", ["✓", "good", "No finding."]],
  ["not judged", ["–", "plain", "These writes were recorded, and not judged."]],
  ["unfinished", ["…", "plain", "This run was cut off or still going, so it may lack writes and has no verdict."]],
  ["clobbered", ["C", "wrong", "A write removed or reset what someone else had set."]],
  ["crashed", ["X", "wrong", "The operator died on an input that the server accepts."]],
  ["rejected", ["R", "wrong", "The server keeps refusing the write."]],
  ["destructive-change", ["D", "wrong", "The release deletes or strands data, or drops what is still in use."]],
  ["missed-update", ["M", "wrong", "The writer came to rest while a wanted field did not hold its value."]],
  ["stale-field", ["S", "wrong", "Something that is no longer wanted is still there."]],
  ["fight", ["F", "churn", "Two writers keep undoing each other."]],
  ["hot-loop", ["H", "churn", "Each reconcile changes the object, and so triggers the next."]],
  ["churn", ["U", "churn", "The object is changed again each time that the writer is woken."]],
  ["needless-rollout", ["N", "churn", "A write changed a pod template in which nothing was wrong."]],
  ["needless-write", ["W", "waste", "A write was sent although there was nothing to change."]],
]);

/** @param {string} code */
export function lookOf(code) {
  const [letter, tone, meaning] = LOOKS.get(code) ?? ["i", "plain", ""];
  return { letter, tone, meaning };
}

/**
 * A run's codes, or the one word that stands for having none.
 * @param {import("./journal.js").Run} run
 */
export function verdictsOf(run) {
  if (!run.finished) return ["unfinished"];
  const codes = codesOf(run);
  if (run.summary?.cutShort) return [...codes, "unfinished"];
  return codes.length > 0 ? codes : [isJudged(run) ? "clean" : "not judged"];
}

/** @param {string} code */
export function badge(code) {
  const { letter, tone, meaning } = lookOf(code);
  const tile = el("span", { class: `tile ${tone}`, "aria-hidden": "true" }, letter);
  return el("span", { class: "badge", title: meaning || null }, tile, code);
}
