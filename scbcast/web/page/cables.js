// Draws the panel of cables: a diagram if the cluster is small, then each faulty cable, then the rest.
import { diagram } from './diagram.js';
import { h } from './dom.js';
import { counted, dotted, hostList } from './format.js';
import { groupBy } from './lists.js';
import { badge, note, openableRow, shortList } from './parts.js';

/** @typedef {import('./wiring.js').Cable} Cable */

const MOST_NODES_DRAWN = 8;

/** @type {(cable: Cable) => boolean} */
export const isFaulty = (cable) => cable.tone === 'bad' || cable.tone === 'warn';

/**
 * @param {import('./types.js').ClusterNode[]} nodes
 * @param {Cable[]} cables
 */
export function cablesPanel(nodes, cables) {
  if (cables.length === 0) return [note('No node reports a port in use.')];
  const alike = groupBy(cables.filter((cable) => !isFaulty(cable)), kindOf);
  return [
    nodes.length <= MOST_NODES_DRAWN && diagram(nodes, cables),
    shortList('faulty cables', cables.filter(isFaulty), 12, cableRow),
    ...alike.map((group) => (group.length > 1 ? foldedRow(group, nodes) : cableRow(group[0]))),
  ];
}

/** @type {(cable: Cable) => string} */
const rateOf = (cable) => (cable.tone === 'good' && cable.rate ? `${cable.rate} Gb/s` : '');

/** @type {(cable: Cable) => string} */
const kindOf = (cable) => dotted(cable.label, rateOf(cable), cable.farNode ? 'direct' : 'switched');

/** @param {Cable} cable */
function cableRow(cable) {
  return h('div', { 'data-key': cable.name, class: 'row cable' },
    badge(cable.tone, cable.label),
    h('span', {}, dotted(cable.name, rateOf(cable))));
}

/**
 * Returns one row for a group of like cables. A slow cable has its own rate, and so gets its own row.
 * @param {Cable[]} group
 * @param {import('./types.js').ClusterNode[]} nodes
 */
function foldedRow(group, nodes) {
  const [first] = group;
  const ends = new Set(group.flatMap((cable) => [cable.node, cable.farNode]));
  const names = hostList(nodes.map((node) => node.name).filter((name) => ends.has(name)));
  return openableRow({
    key: kindOf(first),
    kind: 'cable',
    summary: [
      badge(first.tone, first.label),
      h('span', { class: 'lines' },
        h('span', {}, dotted(counted(group.length, first.farNode ? 'direct cable' : 'cable'), rateOf(first))),
        h('small', {}, names)),
    ],
    details: [shortList(`(${kindOf(first)})`, group, 10, (cable) => h('p', {}, cable.name))],
  });
}
