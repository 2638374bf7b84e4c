// Draws the panel of events, with the newest first.
import { h } from './dom.js';
import { clock, counted } from './format.js';
import { eventTone } from './health.js';
import { search } from './lists.js';
import { badge, note, prose, shortList } from './parts.js';

/** @typedef {import('./types.js').ClusterEvent & {missedBefore: number}} Entry */

/**
 * @param {import('./feed.js').Feed} feed
 * @param {{query: string, troubleOnly: boolean}} filter
 */
export function eventsPanel({ events, state, status }, { query, troubleOnly }) {
  if (events.length === 0) {
    if (state !== 'live') return [note('The events are unknown until the watcher answers.')];
    return [note(status?.seq === 0 ? 'No events yet.' : 'The events are loading.')];
  }
  const entries = events.map((event, index) => ({
    ...event,
    missedBefore: index === 0 ? 0 : event.seq - events[index - 1].seq - 1,
  }));
  const wanted = entries.filter((entry) => !troubleOnly || ['bad', 'warn'].includes(eventTone(entry)));
  const found = search(wanted, query, ({ type, node, message }) => `${type} ${node ?? ''} ${message}`);
  if (found.length === 0) return [note(`Nothing matches in the last ${counted(events.length, 'event')}.`)];
  return [shortList('events', found.reverse(), 12, eventRow)];
}

/** @param {Entry} entry */
function eventRow(entry) {
  const { seq, time, type, message, missedBefore } = entry;
  return h('div', { 'data-key': seq, class: 'row event' },
    h('time', { datetime: time, title: time }, clock(time)),
    badge(eventTone(entry), type),
    prose(message),
    missedBefore > 0 && note(`This page missed ${counted(missedBefore, 'event')} here. See \`score events\`.`));
}
