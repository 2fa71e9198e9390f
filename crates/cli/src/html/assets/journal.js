// The journal, as data.rs packs it. A run is unpacked only when it is opened.

/** @typedef {string | {literal: string} | {list: number[]} | {map: [number, number][]}} PackedValue */
/** @typedef {[path: number, before: number, after: number]} PackedChange */
/**
 * @typedef {[seq: number, event: number, reconcile: number | null, writer: number, verb: number, object: number,
 *   status: number, refusal: number, changed: number | null, request: number, changes: number | null,
 *   time: number]} PackedWrite A null is what an audit log does not show.
 */
/**
 * @typedef {object} Remark A finding, or a note if it has no id.
 * @property {string | null} id
 * @property {string} code
 * @property {number} event
 * @property {number} object
 * @property {[path: number, cause: number, fix: number][]} fields
 * @property {number[]} proofs
 */
/** @typedef {{file: string, line: number, text: string | null}} FilePlace */
/** @typedef {{name: string, writes: number, wasted: number, unclear: number}} WriterCounts */
/**
 * @typedef {object} Summary As summary.rs writes it.
 * @property {string[]} steps
 * @property {Record<string, (FilePlace | null)[]>} places By a finding's id, for each of its fields.
 * @property {WriterCounts[]} writers
 * @property {string[]} done
 * @property {string[]} caveats
 * @property {string | null} cutShort
 */
/**
 * @typedef {object} Run
 * @property {number} number
 * @property {string} trace
 * @property {string | null} strategy
 * @property {string | null} writer
 * @property {string} kubernetes
 * @property {boolean} fixedPoint
 * @property {boolean} finished
 * @property {[type: number, body: number][]} events
 * @property {Remark[]} remarks
 * @property {PackedWrite[]} writes
 * @property {Summary | null} summary
 */
/**
 * @typedef {object} Journal
 * @property {boolean} showsSecrets
 * @property {string} journalFlag What `sim explain` needs to find this journal.
 * @property {string[]} codes Most serious first.
 * @property {Run[]} runs Oldest first.
 * @property {number[]} damagedRuns The numbers of those that are left out.
 * @property {string[]} texts
 * @property {PackedValue[]} values
 * @property {PackedChange[][]} changes
 */
/** @typedef {ReturnType<typeof unpackWrite>} Write */

/** @type {Journal} */
export const journal = JSON.parse(document.getElementById("journal")?.textContent ?? "");

/** @param {number} index */
export function textAt(index) {
  return journal.texts[index];
}

/** @param {PackedWrite} packed */
export function unpackWrite(packed) {
  const [seq, event, reconcile, writer, verb, object, status, refusal, changed, request, changes, time] = packed;
  // A write whose answer was lost has an error status, and still changed the object.
  const known = changed ? "changed" : status >= 400 ? "refused" : "no-op";
  return {
    seq,
    event,
    reconcile,
    writer: textAt(writer) || "(unnamed)",
    verb: textAt(verb),
    object,
    status,
    refusal: textAt(refusal),
    outcome: changed === null ? "unknown" : known,
    request,
    changes: changes === null ? [] : journal.changes[changes],
    isBodiless: changes === null,
    time: textAt(time),
  };
}

/** @param {Run} run */
export function isJudged(run) {
  return run.finished && (run.strategy !== null || run.writer !== null);
}

/**
 * The heading of a run's column.
 * @param {Run} run
 */
export function playerOf(run) {
  return run.strategy ?? (run.writer === null ? "all writers" : `writer ${shortName(run.writer)}`);
}

/**
 * The codes of a run's findings, most serious first.
 * @param {Run} run
 */
export function codesOf(run) {
  const codes = new Set(run.remarks.filter((remark) => remark.id !== null).map((remark) => remark.code));
  return [...codes].sort((one, other) => rankOf(one) - rankOf(other));
}

/** @param {string} code */
export function rankOf(code) {
  const rank = journal.codes.indexOf(code);
  return rank < 0 ? journal.codes.length : rank;
}

/** @param {Run} run */
export function eventCount(run) {
  return Math.max(run.events.length, run.summary?.steps.length ?? 0);
}

/**
 * A step's name, or else an event's type. Empty in a log, which has neither.
 * @param {Run} run
 * @param {number} event
 */
export function eventLabel(run, event) {
  return run.summary?.steps[event] ?? (event in run.events ? textAt(run.events[event][0]) : "");
}

/**
 * The same in a sentence, where a trace's event has its number.
 * @param {Run} run
 * @param {number} event
 */
export function eventName(run, event) {
  return run.summary?.steps[event] ?? (event in run.events ? `event ${event} (${eventLabel(run, event)})` : "");
}

/**
 * A writer's name without the prefix that most have.
 * @param {string} writer
 */
export function shortName(writer) {
  return writer.replace(/^system:serviceaccount:([^:]+):/, "$1/");
}

/**
 * The times of the first and the last write, if a real clock timed them.
 * @param {{time: string}[]} writes
 */
export function periodOf(writes) {
  const [first, last] = [writes.at(0), writes.at(-1)].map((write) => write?.time.replace(/\.\d+/, ""));
  return first && last ? `${first} to ${last}` : "";
}
