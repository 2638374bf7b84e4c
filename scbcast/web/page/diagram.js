// Draws a small cluster: the nodes on a circle, the cables between them, and any switch in the middle.
import { h } from './dom.js';
import { nodeHealth } from './health.js';
import { groupBy } from './lists.js';
import { alongCables } from './wiring.js';

/** @typedef {import('./wiring.js').Cable} Cable */
/** @typedef {import('./dom.js').View} View */
/** @typedef {{x: number, y: number}} Point */

const WIDTH = 400;
const BOX = { width: 92, height: 30, letters: 9 };
const MIDDLE = { x: 0, y: 0 };

/**
 * @param {import('./types.js').ClusterNode[]} nodes
 * @param {Cable[]} cables With trouble first.
 */
export function diagram(nodes, cables) {
  // If there are direct cables, the management network is left out, because it would hide their shape.
  const hasDirect = cables.some((cable) => cable.farNode);
  const drawn = cables.filter((cable) => cable.farNode || cable.needed || !hasDirect);
  const hasSwitch = drawn.some((cable) => !cable.farNode);
  const places = placeOnCircle(alongCables(nodes.map((node) => node.name), drawn));
  const placeOf = (/** @type {?string} */ name) => places.get(name ?? '') ?? MIDDLE;
  const bundles = groupBy(drawn, (cable) => [cable.node, cable.farNode].sort().join());
  const heights = [0, ...[...places.values()].map(({ y }) => y)];
  const top = Math.min(...heights) - BOX.height;
  const viewBox = `${-WIDTH / 2} ${top} ${WIDTH} ${Math.max(...heights) + BOX.height - top}`;
  return h('svg', { class: 'diagram', viewBox, role: 'img', 'aria-label': 'The wiring, which is also listed below' },
    ...bundles.map((bundle) => wire(bundle, placeOf(bundle[0].node), placeOf(bundle[0].farNode))),
    hasSwitch && h('g', { class: 'switch' }, h('circle', { r: 27 }), h('text', {}, 'switch')),
    ...nodes.map((node) => box(node, placeOf(node.name))));
}

/** @param {string[]} names */
function placeOnCircle(names) {
  const radius = { x: names.length > 4 ? 150 : 135, y: Math.max(105, 20 * names.length) };
  const first = names.length === 2 ? -Math.PI : -Math.PI / 2;
  return new Map(names.map((name, index) => {
    const angle = first + (2 * Math.PI * index) / names.length;
    return [name, { x: Math.round(radius.x * Math.cos(angle)), y: Math.round(radius.y * Math.sin(angle)) }];
  }));
}

/**
 * Draws one line for all the cables between two points, in the style of the least healthy one.
 * @type {(bundle: Cable[], from: Point, to: Point) => View}
 */
function wire(bundle, from, to) {
  const [{ tone, label, rate }] = bundle;
  const alike = bundle.filter((cable) => cable.label === label && cable.rate === rate).length;
  const count = bundle.length === 1 ? '' : alike === bundle.length ? `${alike} × ` : `${alike} of ${bundle.length} `;
  const text = count + (tone === 'good' && rate && alike === bundle.length ? `${rate} Gb/s` : label);
  const hasRoom = Math.hypot(to.x - from.x, to.y - from.y) > 160;
  const middle = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 };
  return h('g', { class: `wire ${tone}` },
    h('title', {}, bundle.map((cable) => `${cable.name}: ${cable.label}`).join('\n')),
    h('line', { x1: from.x, y1: from.y, x2: to.x, y2: to.y }),
    hasRoom && h('rect', { x: middle.x - 3.6 * text.length - 5, y: middle.y - 10, width: 7.2 * text.length + 10, height: 20 }),
    hasRoom ? h('text', middle, text) : tone !== 'good' && shape(tone, middle));
}

/** @type {(node: import('./types.js').ClusterNode, place: Point) => View} */
function box(node, { x, y }) {
  const { tone, label } = nodeHealth(node);
  // A long name keeps its end, which is what tells it from its neighbours.
  const name = node.name.length > BOX.letters ? `…${node.name.slice(1 - BOX.letters)}` : node.name;
  return h('g', { class: `box ${tone}`, transform: `translate(${x} ${y})` },
    h('title', {}, `${node.name}: ${label}`),
    h('rect', { x: -BOX.width / 2, y: -BOX.height / 2, width: BOX.width, height: BOX.height, rx: 7 }),
    shape(tone, { x: 12 - BOX.width / 2, y: 0 }),
    h('text', { x: 9 }, name));
}

/** @type {(tone: import('./types.js').Tone, centre: Point) => View} */
const shape = (tone, { x, y }) => h('use', { href: `#shape-${tone}`, x: x - 7, y: y - 7, width: 14, height: 14 });
