// Draws the panel of watchers, in the config's order, so that a takeover moves no row.
import { h } from './dom.js';
import { watcherHealth } from './health.js';
import { badge, prose } from './parts.js';

/** @param {import('./types.js').Watcher[]} watchers */
export function watchersPanel(watchers) {
  return watchers.map((watcher) => {
    const { tone, label } = watcherHealth(watcher);
    return h('div', { 'data-key': watcher.name, class: 'row watcher' },
      badge(tone, label),
      h('span', { class: 'lines' }, h('b', {}, watcher.name), prose(watcher.trouble)));
  });
}
