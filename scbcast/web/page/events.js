// Draws the panel of events, with the newest first.
import { h } from './dom.js';
import { clock, counted } from './format.js';
import { eventTone } from './health.js';
import { search } from './lists.js';
import { badge, note, shortList } from './parts.js';

/** @typedef {import('./types.js').ClusterEvent & {missedBefore: number}} Entry */

/**
 * @param {import('./types.js').ClusterEvent[]} events Oldest first.
 * @param {{query: string, troubleOnly: boolean}} filter
 */
export function eventsPanel(events, { query, troubleOnly }) {
  if (events.length === 0) return [note('No events yet.')];
  const entries = events.map((event, index) => ({
    ...event,
    missedBefore: index === 0 ? 0 : event.seq - events[index - 1].seq - 1,
  }));
  const wanted = entries.filter(({ type }) => !troubleOnly || ['bad', 'warn'].includes(eventTone(type)));
  const found = search(wanted, query, ({ type, node, message }) => `${type} ${node ?? ''} ${message}`);
  if (found.length === 0) return [note(`Nothing matches in the last ${counted(events.length, 'event')}.`)];
  return [shortList('events', found.reverse(), 12, eventRow)];
}

/** @param {Entry} entry */
function eventRow({ seq, time, type, message, missedBefore }) {
  return h('div', { 'data-key': seq, class: 'row event' },
    h('time', { datetime: time, title: time }, clock(time)),
    badge(eventTone(type), type),
    h('span', {}, message),
    missedBefore > 0 && note(`This page missed ${counted(missedBefore, 'event')} here. See score events.`));
}
