// One write with its diff and causes, or one event with its findings.

import { badge, lookOf } from "./codes.js";
import { batchedList, el } from "./dom.js";
import { eventLabel, eventName, journal, textAt } from "./journal.js";
import { isAbsent, yamlOf } from "./yaml.js";

/** @typedef {import("./journal.js").Remark} Remark */
/** @typedef {Remark["fields"][number]} Field */

/**
 * @param {import("./journal.js").Run} run
 * @param {import("./journal.js").Write} write
 * @param {Remark[]} proved
 * @param {Remark[]} remarks All of the run's.
 */
export function writeDetail(run, write, proved, remarks) {
  const facts = [
    `Write ${write.seq} by ${write.writer}`,
    eventName(run, write.event),
    write.reconcile !== null && `reconcile ${write.reconcile}`,
    `status ${write.status}`,
    write.time,
  ];
  const unproved = remarks.filter((it) => it.proofs.length === 0 && it.event === write.event);
  const related = [...proved, ...unproved.filter((remark) => remark.object === write.object)];
  const outcome = el("span", { class: "outcome" }, el("i", { class: `mark ${write.outcome}` }), write.outcome);
  return [
    el("header", {}, el("h2", {}, `${write.verb} ${textAt(write.object)}`), outcome),
    el("p", { class: "facts" }, facts.filter(Boolean).join(" · ")),
    write.refusal && el("p", { class: "refusal" }, write.refusal),
    write.changes.length > 0
      ? batchedList("changes", write.changes, (change) => changeDetail(change, proved))
      : el("p", { class: "empty" }, withoutChanges(write)),
    batchedList("remarks", related, (remark) => remarkDetail(run, remark)),
    !isAbsent(write.request) && folded("Request body", write.request),
    write.event in run.events && folded(`Event ${write.event}, as in the trace`, run.events[write.event][1]),
  ];
}

/**
 * @param {import("./journal.js").Run} run
 * @param {number} event
 * @param {boolean} hasWrites
 * @param {Remark[]} remarks All of the run's.
 */
export function eventDetail(run, event, hasWrites, remarks) {
  const related = remarks.filter((remark) => remark.event === event);
  const label = eventLabel(run, event);
  const numbered = label ? `Event ${event}: ${label}` : `Event ${event}`;
  return [
    el("header", {}, el("h2", {}, run.summary?.steps[event] ?? numbered)),
    !hasWrites && el("p", { class: "empty" }, "No write was sent."),
    batchedList("remarks", related, (remark) => remarkDetail(run, remark)),
    event in run.events && folded(`Event ${event}, as in the trace`, run.events[event][1]),
  ];
}

/** @param {import("./journal.js").Write} write */
function withoutChanges({ outcome, isBodiless }) {
  if (outcome === "unknown") return "The server accepted this write, and the log does not show its effect.";
  if (outcome === "changed" && isBodiless) return "The object changed, and the log does not show how.";
  if (outcome === "changed") return "Only the server's bookkeeping changed, such as managedFields.";
  return outcome === "refused" ? "Nothing was stored." : "The server accepted this write, and no field changed.";
}

/**
 * @param {import("./journal.js").PackedChange} change
 * @param {Remark[]} proved
 */
function changeDetail([path, before, after], proved) {
  const name = textAt(path);
  /** @param {Field} field */
  const concerns = ([field]) => overlap(textAt(field), name);
  const codes = new Set(proved.filter((remark) => remark.fields.some(concerns)).map((remark) => remark.code));
  return [
    el("div", { class: "path" }, el("code", {}, name || "the whole object"), [...codes].map(badge)),
    !isAbsent(before) && el("del", {}, el("pre", {}, yamlOf(before))),
    !isAbsent(after) && el("ins", {}, el("pre", {}, yamlOf(after))),
  ];
}

/**
 * Whether two paths are one field, or one is inside the other.
 * @param {string} one
 * @param {string} other
 */
function overlap(one, other) {
  const [outer, inner] = one.length < other.length ? [one, other] : [other, one];
  return inner.startsWith(outer) && /^($|[.[])/.test(inner.slice(outer.length));
}

/**
 * @param {import("./journal.js").Run} run
 * @param {Remark} remark
 */
function remarkDetail(run, remark) {
  const { id, code, fields } = remark;
  const { tone, meaning } = lookOf(code);
  const groups = Map.groupBy(fields, ([, cause, fix]) => `${cause} ${fix}`);
  const causes = batchedList("causes", [...groups.values()], (alike) => causeDetail(run, remark, alike));
  const command = id === null ? el("small", {}, "note") : explainCommand(id);
  const heading = el("header", {}, badge(code), el("span", { class: "meaning" }, meaning), command);
  return el("article", { class: `remark ${tone}` }, heading, causes);
}

/** @param {string} id */
export function explainCommand(id) {
  return el("code", { class: "command" }, `sim explain ${id}${journal.journalFlag}`);
}

/**
 * @param {import("./journal.js").Run} run
 * @param {Remark} remark
 * @param {Field[]} fields Those of its fields that share a cause and a fix.
 */
export function causeDetail(run, remark, fields) {
  const [, cause, fix] = fields[0];
  const paths = fields.map(([path]) => textAt(path) || textAt(remark.object));
  const place = run.summary?.places[remark.id ?? ""]?.[remark.fields.indexOf(fields[0])];
  const line = place?.text ? ` | ${place.text.trim()}` : "";
  const rows = [
    ["Where", el("code", {}, paths.join("\n"))],
    ["File", place ? el("code", {}, `${place.file}:${place.line}${line}`) : ""],
    ["Cause", textAt(cause)],
    ["Fix", textAt(fix)],
  ].filter(([, value]) => value);
  return el(
    "dl",
    {},
    rows.flatMap(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]),
  );
}

/**
 * @param {string} summary
 * @param {number} value
 */
function folded(summary, value) {
  const details = el("details", {}, el("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(el("pre", {}, yamlOf(value))), { once: true });
  return details;
}
