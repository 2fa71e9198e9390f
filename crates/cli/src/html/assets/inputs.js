// What the journal says now of each input: a trace, some releases, a log or a live run.

import { verdictsOf } from "./codes.js";
import { codesOf, isJudged, journal, playerOf, rankOf, shortName, textAt } from "./journal.js";

/** @typedef {import("./journal.js").Run} Run */
/** @typedef {{run: Run, verdicts: string[]}} Cell */
/**
 * @typedef {object} Input
 * @property {string} trace Its name.
 * @property {Map<string, Cell>} cells The newest run of each strategy or writer.
 * @property {Run | null} whole The run with all of a log's writes, or of a live run's or a tool's. Strategies have none.
 */

/** The inputs, and how many writes the journal holds. */
export function newestInputs() {
  /** @type {Map<string, Input>} */
  const inputs = new Map();
  let writes = 0;
  for (const run of journal.runs) {
    const isOfStrategy = run.strategy !== null && run.events.length > 0;
    const key = `${isOfStrategy} ${run.trace}`;
    const earlier = inputs.get(key);
    // The runs of a log's writers follow the log's own, and share its writes.
    const isPartOfLog = run.writer !== null && run.summary === null && earlier?.whole?.writer === null;
    const fresh = { trace: run.trace, cells: new Map(), whole: isOfStrategy ? null : run };
    const input = earlier && (isOfStrategy || isPartOfLog) ? earlier : fresh;
    input.cells.set(playerOf(run), { run, verdicts: verdictsOf(run) });
    inputs.set(key, input);
    if (!isPartOfLog) writes += run.writes.length;
  }
  for (const { whole, cells } of inputs.values()) {
    if (!whole?.finished || isJudged(whole) || (whole.summary === null && cells.size === 1)) continue;
    const codes = [...new Set([...cells.values()].flatMap((cell) => codesOf(cell.run)))];
    codes.sort((one, other) => rankOf(one) - rankOf(other));
    cells.set(playerOf(whole), { run: whole, verdicts: codes.length > 0 ? codes : ["clean"] });
  }
  return { inputs: [...inputs.values()], writes };
}

/**
 * The part of an input that a text is found in: its name, a strategy, a writer, or anything that a finding says.
 * @param {Input} input
 * @param {string} text
 * @returns {Input | null}
 */
export function narrowed(input, text) {
  /** @param {string | null | undefined} candidate */
  const has = (candidate) => candidate?.toLowerCase().includes(text.toLowerCase());
  if (has(input.trace)) return input;
  /** @param {import("./journal.js").Remark} remark */
  const says = ({ id, code, object, fields }) => [id, code, ...[object, ...fields.flat()].map(textAt)].some(has);
  const cells = [...input.cells].filter(
    ([player, { run }]) => has(player) || has(run.writer) || run.remarks.some(says),
  );
  const hasWriter = input.whole?.summary?.writers.some(({ name }) => has(name) || has(shortName(name)));
  return cells.length > 0 || hasWriter ? { ...input, cells: new Map(cells) } : null;
}
