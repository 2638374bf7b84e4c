// Works out the cables from the ports that the nodes report.
import { portHealth, worstFirst } from './health.js';

/**
 * @typedef {object} Ends
 * @property {string} node
 * @property {?string} farNode Null where the cable goes to a switch, or nobody knows where.
 * @property {string} name
 * @property {?number} rate
 * @property {boolean} needed
 */
/** @typedef {Ends & import('./health.js').Health} Cable */

/**
 * Lists each cable once, with trouble first. It is as healthy as its worse end. A port never in use has no cable.
 * @param {import('./types.js').ClusterNode[]} nodes
 */
export function findCables(nodes) {
  /** @type {Cable[]} */
  const cables = [];
  /** @type {Map<string, Cable>} By the one end that has been seen. */
  const halves = new Map();
  for (const node of nodes) {
    for (const port of node.ports) {
      if (!port.needed && !port.far_end && !port.was_active) continue;
      const end = `${node.name}:${port.name}`;
      const health = portHealth(port);
      // Where several ports share a subnet, the far end reads "n2:a or n2:b".
      const farEnd = port.far_end?.split(' or ').find((candidate) => halves.has(candidate)) ?? '';
      const half = halves.get(farEnd);
      if (half) {
        if (worstFirst(health, half) < 0) Object.assign(half, health);
        half.name = `${farEnd} – ${end}`;
        halves.delete(farEnd);
        continue;
      }
      const farNode = port.far_end?.split(':')[0] ?? null;
      const cable = { ...health, node: node.name, farNode, name: end, rate: port.rate_gbps, needed: port.needed };
      cables.push(cable);
      halves.set(end, cable);
    }
  }
  return cables.sort(worstFirst);
}

/**
 * Orders the names by a walk along the cables, so that a ring drawn on a circle has no crossing.
 * @param {string[]} names
 * @param {Cable[]} cables
 */
export function alongCables(names, cables) {
  /** @type {(a: string, b: string) => boolean} */
  const leadsTo = (a, b) => cables.some((cable) => cable.node === a && cable.farNode === b);
  /** @type {Set<string>} */
  const visited = new Set();
  const visit = (/** @type {string} */ name) => {
    if (visited.has(name)) return;
    visited.add(name);
    names.filter((other) => leadsTo(name, other) || leadsTo(other, name)).forEach(visit);
  };
  names.forEach(visit);
  return [...visited];
}
