// Draws the top of the page: a one-line summary of the cluster, and whether it is up to date.
import { isFaulty } from './cables.js';
import { h } from './dom.js';
import { clock, counted, whole } from './format.js';
import { jobHealth, nodeHealth, recentFailures, watcherHealth, worstFirst } from './health.js';
import { groupBy } from './lists.js';
import { badge, icon, prose } from './parts.js';

/** @typedef {import('./feed.js').Feed} Feed */
/** @typedef {import('./health.js').Health} Health */
/** @typedef {import('./types.js').Status} Status */
/** @typedef {import('./wiring.js').Cable} Cable */

/** @type {Record<Feed['state'], Health>} */
const CONNECTION = {
  connecting: { tone: 'quiet', label: 'Connecting' },
  live: { tone: 'good', label: 'Live' },
  stale: { tone: 'warn', label: 'Stale' },
  gone: { tone: 'bad', label: 'Offline' },
};

/** @type {(feed: Feed) => import('./dom.js').View} */
export const connection = ({ state }) => badge(CONNECTION[state].tone, CONNECTION[state].label);

/** @type {(healths: Health[]) => Health[]} */
const countByHealth = (healths) =>
  groupBy(healths.sort(worstFirst), ({ label }) => label)
    .map((group) => ({ tone: group[0].tone, label: `${whole(group.length)} ${group[0].label}` }));

/**
 * Keeps a standby that is in trouble from being counted with one that is well.
 * @type {(watcher: import('./types.js').Watcher) => Health}
 */
const countedAs = (watcher) => (watcher.trouble ? { tone: 'warn', label: 'in trouble' } : watcherHealth(watcher));

/** @type {(status: Status, cables: Cable[]) => import('./dom.js').Child[]} */
export function summary(status, cables) {
  /** @type {(title: string, healths: Health[]) => import('./dom.js').Child} */
  const link = (title, healths) =>
    healths.length > 0 && h('a', { 'data-key': title, href: `#${title.toLowerCase()}-panel` },
      h('small', {}, title), ...countByHealth(healths).map(({ tone, label }) => badge(tone, label)));
  return [
    link('Nodes', status.nodes.map(nodeHealth)),
    link('Cables', cables.some(isFaulty) ? cables.filter(isFaulty) : [...cables]),
    link('Jobs', [...status.jobs.filter((job) => !job.ended), ...recentFailures(status)].map(jobHealth)),
    link('Watchers', status.watchers.length > 1 ? status.watchers.map(countedAs) : []),
  ];
}

/** @param {Feed} feed */
export function warnings(feed) {
  const { state, status } = feed;
  /** @type {(tone: import('./types.js').Tone, headline: string, rest: string) => import('./dom.js').View} */
  const warning = (tone, headline, rest) =>
    h('p', { class: `warning ${tone}` }, icon(tone), h('span', {}, h('b', {}, headline), ' ', prose(rest)));
  const age = status?.time ? `This is the cluster as it was at ${clock(status.time)}.` : 'There is nothing to show yet.';
  if (state !== 'live' && feed.isShutDown())
    return [warning('held', 'The cluster has shut down.', `${age} Unless it is restarting, start it with \`score up\`.`)];
  return [
    state === 'gone' && warning('bad', 'scbcast does not answer.', `${age} Check scbcast and any tunnel. Retrying.`),
    state === 'stale' && warning('warn', 'scbcast cannot reach the watcher.', `${age} Check that scwatch is running.`),
    status?.store_error && warning('bad', 'The watcher cannot save its state.', status.store_error),
    state === 'live' && status?.watchers_warning && warning('bad', 'The cluster is at risk.', `${status.watchers_warning}.`),
  ];
}

/**
 * Returns the page's title, which shows trouble even while the tab is in the background.
 * @type {(feed: Feed, cables: Cable[]) => string}
 */
export function title({ state, status }, cables) {
  if (state !== 'live' || !status) return `${CONNECTION[state].label} · Scorewatch`;
  const troubles = countByHealth(status.nodes.map(nodeHealth)).filter(({ tone }) => tone !== 'good' && tone !== 'held');
  const parts = troubles.map(({ label }) => label);
  if (cables.some(isFaulty)) parts.push(counted(cables.filter(isFaulty).length, 'faulty cable'));
  const failed = recentFailures(status).length;
  if (failed > 0) parts.push(counted(failed, 'failed job'));
  if (status.watchers_warning) parts.push('watchers at risk');
  return parts.length > 0 ? `${parts.join(', ')} · Scorewatch` : 'Scorewatch';
}
