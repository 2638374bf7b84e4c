// Draws the panel of heartbeat delay, for a cluster that is too big for a plot of each node.
import { delayPlot } from './delays.js';
import { h } from './dom.js';
import { note } from './parts.js';

const SLOWEST_SHOWN = 3;

/** @type {(title: import('./dom.js').Child, series: import('./delays.js').Series) => import('./dom.js').View} */
const figure = (title, series) => h('div', { class: 'row figure' }, title, delayPlot(series));

/** @param {import('./delays.js').Delays} delays */
export function heartbeatsPanel(delays) {
  const slowest = delays.slowestFirst().slice(0, SLOWEST_SHOWN);
  if (slowest.length === 0) return [note('No delay is known now.')];
  return [
    figure('Median', delays.quantile(0.5)),
    figure('99th percentile', delays.quantile(0.99)),
    h('div', { class: 'row figure' }, h('small', {}, 'Slowest nodes')),
    ...slowest.map((name) => figure(h('button', { 'data-node': name }, name), delays.ofNode(name))),
  ];
}
