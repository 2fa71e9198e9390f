// A run laid out in a row: a step for each write, and one for each event that had none.

import { eventCount, rankOf, unpackWrite } from "./journal.js";

/** @typedef {import("./journal.js").Remark} Remark */
/** @typedef {{event: number, write: import("./journal.js").Write | null, proves: Remark[]}} Step */
/** @typedef {ReturnType<typeof layOutSteps>} Layout */

/**
 * @param {import("./journal.js").Run} run
 * @param {number | null} object The only object to keep, if any.
 */
export function layOutSteps(run, object) {
  /** @param {{object: number}} item */
  const isKept = (item) => object === null || item.object === object;
  /** @type {Step[]} */
  const steps = [];
  /** @type {Map<number, number>} */
  const stepOfWrite = new Map();
  let nextEvent = 0;
  /** @param {number} end */
  const addSilentEvents = (end) => {
    for (; nextEvent < Math.min(end, eventCount(run)); nextEvent++) {
      steps.push({ event: nextEvent, write: null, proves: [] });
    }
  };
  for (const write of run.writes.map(unpackWrite).filter(isKept)) {
    addSilentEvents(write.event);
    nextEvent = Math.max(nextEvent, write.event + 1);
    stepOfWrite.set(write.seq, steps.length);
    steps.push({ event: write.event, write, proves: [] });
  }
  addSilentEvents(eventCount(run));

  /** @type {Map<number, {first: number, last: number}>} */
  const stepsOfEvent = new Map();
  for (const [position, { event }] of steps.entries()) {
    stepsOfEvent.set(event, { first: stepsOfEvent.get(event)?.first ?? position, last: position });
  }

  const remarks = run.remarks.filter(isKept).sort((one, other) => rankOf(one.code) - rankOf(other.code));
  const spans = remarks.flatMap((remark) => {
    const proofs = remark.proofs.flatMap((seq) => stepOfWrite.get(seq) ?? []).sort((one, other) => one - other);
    for (const position of proofs) steps[position].proves.push(remark);
    const span = proofs.length > 0 ? { first: proofs[0], last: proofs[proofs.length - 1] } : null;
    const place = span ?? stepsOfEvent.get(remark.event);
    return place && remark.id !== null ? [{ remark, ...place }] : [];
  });
  const writers = [...new Set(steps.flatMap((step) => step.write?.writer ?? []))];
  return { steps, stepOfWrite, stepsOfEvent, remarks, spans, writers };
}

/**
 * Where a remark is best seen: at the last write that proves it, or else at its event.
 * @param {Remark} remark
 */
export function placeOfRemark(remark) {
  const write = remark.proofs.at(-1) ?? null;
  return { write, event: write === null ? remark.event : null };
}

/** @param {Step} step */
export function placeOfStep({ write, event }) {
  return { write: write?.seq ?? null, event: write ? null : event };
}

/** @typedef {ReturnType<typeof placeOfStep>} Place A write or an event. */
