// Draws the panel of nodes. A small cluster gets a row for each; a big one gets rows for its trouble, and a map.
import { delayPlot } from './delays.js';
import { h } from './dom.js';
import { counted, dotted, duration, gibibytes, hostList } from './format.js';
import { nodeHealth, portHealth, worstFirst } from './health.js';
import { groupBy, isInHostList, search } from './lists.js';
import { badge, icon, note, openableRow, prose, shortList, table } from './parts.js';

/** @typedef {import('./types.js').ClusterNode & ReturnType<typeof nodeHealth>} JudgedNode */
/** @typedef {import('./delays.js').Delays} Delays */

export const SMALL_CLUSTER = 12;
const FOLD_FROM = 3;

/**
 * @param {import('./types.js').ClusterNode[]} reported
 * @param {Delays} delays
 * @param {string} query
 */
export function nodesPanel(reported, delays, query) {
  const nodes = reported.map((node) => ({ ...node, ...nodeHealth(node) }));
  const sorted = [...nodes].sort(worstFirst);
  const row = (/** @type {JudgedNode} */ node) => nodeRow(node, delays);
  if (nodes.length <= SMALL_CLUSTER) return [columnTitles(), ...sorted.map(row)];

  if (query) {
    const exact = sorted.filter((node) => isInHostList(query, node.name));
    const found = exact.length > 0 ? exact : search(sorted, query, (node) => `${node.name} ${node.label} ${node.reason}`);
    return [found.length > 0 ? shortList('matches', found, 6, row) : note('No node matches.'), nodeMap(nodes, found)];
  }
  const alike = groupBy(sorted.filter((node) => node.tone !== 'good'), (node) => `${node.label} ${node.cause ?? node.reason}`);
  const troubles = alike.flatMap((group) => (group.length >= FOLD_FROM ? [group] : group.map((node) => [node])));
  return [
    shortList('in trouble', troubles, 6, (group) => (group.length > 1 ? foldedRow(group) : row(group[0]))),
    nodeMap(nodes, []),
  ];
}

function columnTitles() {
  return h('div', { class: 'node titles', 'aria-hidden': 'true' },
    h('span', {}, 'State'), h('span', {}, 'Node'), h('span', {}, 'Heartbeat delay'));
}

/** @type {(node: JudgedNode, delays: Delays) => import('./dom.js').View} */
function nodeRow(node, delays) {
  const vitals = dotted(
    node.spare && 'spare',
    node.load !== null && `${node.slots_used}/${node.slots} slots · load ${node.load.toFixed(1)}`,
    node.memory_available !== null && `${gibibytes(node.memory_available)} free`,
    gpuFacts(node.gpus));
  const paths = node.paths.map((path) => [
    dotted(path.transport, path.address, path.device),
    badge(path.state === 'up' ? 'good' : 'bad', path.state),
    path.rtt_ms !== null && duration(path.rtt_ms),
  ]);
  const ports = node.ports.map((port) => {
    const { tone, label } = portHealth(port);
    return [port.name, badge(tone, label), port.rate_gbps !== null && `${port.rate_gbps} Gb/s`, port.far_end];
  });
  return openableRow({
    key: node.name,
    kind: 'node',
    summary: [
      badge(node.tone, node.label),
      h('span', { class: 'lines' }, h('b', {}, node.name), prose(node.reason), h('small', {}, vitals)),
      delayPlot(delays.ofNode(node.name)),
    ],
    details: [
      table(['Path to the watcher', 'State', 'Round trip'], paths),
      table(['Port', 'State', 'Rate', 'Far end'], ports),
      table(['GPU', 'Use', 'Memory', 'Heat', 'Throttled'], node.gpus.map(gpuCells)),
      node.tone !== 'good' && h('p', {}, 'For the evidence: ', h('code', {}, `score why ${node.name}`)),
    ],
  });
}

/** @type {(gpus: import('./types.js').Gpu[]) => string} */
function gpuFacts(gpus) {
  const uses = gpus.flatMap((gpu) => gpu.use_percent ?? []);
  const use = uses.length > 0 ? ` ${Math.round(uses.reduce((sum, one) => sum + one) / uses.length)}% busy` : '';
  const isHot = gpus.some((gpu) => gpu.throttle === 'heat');
  return dotted(gpus.length > 0 && counted(gpus.length, 'GPU') + use, isHot && 'throttled by heat');
}

/**
 * Shows a dash for what the driver does not tell, such as the unified memory of a DGX Spark.
 * @type {(gpu: import('./types.js').Gpu) => string[]}
 */
function gpuCells(gpu) {
  return [
    dotted(gpu.id, gpu.name, gpu.job !== null && `job ${gpu.job}`),
    gpu.use_percent === null ? '–' : `${gpu.use_percent}%`,
    gpu.memory_total === null ? '–' : `${gibibytes(gpu.memory_used ?? 0)} of ${gibibytes(gpu.memory_total)}`,
    gpu.temperature_c === null ? '–' : `${gpu.temperature_c} °C`,
    gpu.throttle === 'none' ? 'no' : gpu.throttle ?? '–',
  ];
}

/**
 * Returns one row for nodes that have the same trouble.
 * @param {JudgedNode[]} group
 */
function foldedRow(group) {
  const [first] = group;
  const reason = group.every((node) => node.reason === first.reason) ? first.reason : `for example: ${first.reason}`;
  const names = hostList(group.map((node) => node.name));
  return openableRow({
    key: `${first.label} ${first.cause ?? first.reason}`,
    kind: 'node folded',
    summary: [
      badge(first.tone, first.label),
      h('span', { class: 'lines' }, h('b', {}, `${counted(group.length, 'node')}: ${names}`), prose(reason)),
    ],
    details: [shortList(`${first.label} nodes`, group, 10, (node) => h('p', {}, h('b', {}, node.name), ' ', prose(node.reason)))],
  });
}

/**
 * Draws a cell for each node, in the config's order, so that a failed rack shows as adjacent cells.
 * @param {JudgedNode[]} nodes
 * @param {JudgedNode[]} found
 */
function nodeMap(nodes, found) {
  const marked = new Set(found);
  const cells = nodes.map((node) => {
    const look = node.tone !== 'good' ? 'troubled' : node.slots_used > 0 ? 'working' : 'idle';
    const title = dotted(node.name, node.label, node.reason);
    return h('i', { class: marked.has(node) ? `${look} found` : look, title, 'data-node': node.name },
      look === 'troubled' && icon(node.tone));
  });
  const up = nodes.filter((node) => node.tone === 'good');
  const working = up.filter((node) => node.slots_used > 0).length;
  return h('div', { 'data-key': 'map', class: 'map' },
    h('div', { class: 'cells', role: 'img', 'aria-label': 'A map of the nodes. Use "Find a node" to see one.' }, ...cells),
    h('ul', { class: 'legend' },
      h('li', {}, h('i', { class: 'working' }), `${counted(working, 'node')} up and working`),
      h('li', {}, h('i', { class: 'idle' }), `${counted(up.length - working, 'node')} up and idle`)));
}
