// Values, laid out as in a manifest.

import { journal, textAt } from "./journal.js";

/** @param {number} index */
export function isAbsent(index) {
  const value = journal.values[index];
  return typeof value === "object" && "literal" in value && value.literal === "null";
}

/** @param {number} index */
export function yamlOf(index) {
  return layOut(index).lines.join("\n");
}

/**
 * @param {number} index
 * @returns {{lines: string[], nested: boolean}} What is nested starts on the line after its key.
 */
function layOut(index) {
  const value = journal.values[index];
  if (typeof value === "string") return { lines: stringLines(value), nested: false };
  if ("literal" in value) return { lines: [value.literal], nested: false };
  const lines = "list" in value ? value.list.flatMap(itemLines) : value.map.flatMap(entryLines);
  return lines.length > 0 ? { lines, nested: true } : { lines: ["list" in value ? "[]" : "{}"], nested: false };
}

/** @param {number} item */
function itemLines(item) {
  return layOut(item).lines.map((line, position) => (position === 0 ? "- " : "  ") + line);
}

/** @param {[number, number]} entry */
function entryLines([key, value]) {
  const { lines, nested } = layOut(value);
  const name = quoted(textAt(key));
  if (nested) return [`${name}:`, ...lines.map((line) => `  ${line}`)];
  return [`${name}: ${lines[0]}`, ...lines.slice(1)];
}

/** @param {string} text */
function stringLines(text) {
  if (!text.trim().includes("\n")) return [quoted(text)];
  const lines = text.replace(/\n$/, "").split("\n");
  return [text.endsWith("\n") ? "|" : "|-", ...lines.map((line) => `  ${line}`)];
}

/**
 * Quotes keep "1" apart from 1, and are chosen so that the text needs no escapes.
 * @param {string} text
 */
function quoted(text) {
  if (/^[a-z/]([\w./:@-]*[\w/])?$/i.test(text) && !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text)) return text;
  return /["\\]/.test(text) && !/['\n]/.test(text) ? `'${text}'` : JSON.stringify(text);
}
