// Builds the small elements that every panel uses.
import { h } from './dom.js';
import { whole } from './format.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {import('./dom.js').View} View */
/** @typedef {import('./types.js').Tone} Tone */

const MORE_AT_ONCE = 50;

/**
 * Maps the name of a list to how many more of its items the reader has asked for.
 * @type {Map<string, number>}
 */
const extraItems = new Map();

/** @type {Set<?string>} */
let openRows = new Set();

/** Notes which rows the reader has opened, so that they stay open even if they move to another list. */
export function noteOpenRows() {
  openRows = new Set([...document.querySelectorAll('details[open]')].map((row) => row.getAttribute('data-row')));
}

/** @type {(kind: string, key: string | number) => boolean} */
export const isOpen = (kind, key) => openRows.has(`${kind} ${key}`);

/** @type {(tone: Tone) => View} */
export const icon = (tone) =>
  h('svg', { class: `icon ${tone}`, 'aria-hidden': 'true' }, h('use', { href: `#shape-${tone}` }));

/** @type {(tone: Tone, label: string) => View} */
export const badge = (tone, label) => h('span', { class: `badge ${tone}` }, icon(tone), label);

/**
 * Shows a sentence, with the commands between its backticks as code.
 * @type {(text: string | null | undefined) => View}
 */
export const prose = (text) =>
  h('span', {}, ...(text ?? '').split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? h('code', {}, part) : part)));

/** @type {(text: string) => View} */
export const note = (text) => h('p', { class: 'note' }, prose(text));

/** @type {(row: {key: string | number, kind: string, summary: Child[], details: Child[]}) => View} */
export function openableRow({ key, kind, summary, details }) {
  const name = `${kind} ${key}`;
  return h('details', { 'data-key': key, 'data-row': name, class: 'row', open: openRows.has(name) ? '' : undefined },
    h('summary', { class: kind }, ...summary),
    h('div', { class: 'details' }, ...details));
}

/**
 * Each cell names its column, because a phone shows the cells one below the other.
 * @type {(headings: string[], rows: Child[][]) => Child}
 */
export const table = (headings, rows) =>
  rows.length > 0 && h('table', {},
    h('thead', {}, h('tr', {}, ...headings.map((heading) => h('th', { scope: 'col' }, heading)))),
    h('tbody', {}, ...rows.map((cells) =>
      h('tr', {}, ...cells.map((cell, column) => h('td', { 'data-column': headings[column] }, cell))))));

/**
 * Shows the first few items, with buttons for more and for fewer.
 * @template T
 * @param {string} name
 * @param {T[]} items
 * @param {number} few
 * @param {(item: T) => Child} viewOf
 */
export function shortList(name, items, few, viewOf) {
  const shown = items.slice(0, few + (extraItems.get(name) ?? 0));
  const hidden = items.length - shown.length;
  const more = hidden > MORE_AT_ONCE ? `Show ${MORE_AT_ONCE} of ${whole(hidden)} more` : `Show ${hidden} more`;
  return h('div', { 'data-key': name },
    ...shown.map(viewOf),
    items.length > few && h('p', { class: 'more' },
      hidden > 0 && h('button', { 'data-more': name }, `${more} ${name}`),
      shown.length > few && h('button', { 'data-fewer': name }, 'Show fewer')));
}

/** @type {(name: string) => void} */
export const showMore = (name) => void extraItems.set(name, (extraItems.get(name) ?? 0) + MORE_AT_ONCE);

/** @type {(name: string) => void} */
export const showFewer = (name) => void extraItems.delete(name);
