// Keeps and plots the heartbeat delays that this page has seen lately.
import { h } from './dom.js';
import { duration } from './format.js';

/** @typedef {{time: number, delay: number | undefined}[]} Series The delay is missing while it is unknown. */

const KEPT_MS = 120000;
const SHORTEST_AXIS_MS = 15000;
const WIDTH = 120;
const HEIGHT = 28;

export class Delays {
  constructor() {
    /** @type {{time: number, byNode: Map<string, number>, sorted: number[]}[]} */
    this.samples = [];
    this.outages = 0;
  }

  /**
   * @param {import('./types.js').Status} status
   * @param {number} outages The feed's count of them.
   */
  record(status, outages) {
    const time = Date.parse(status.time ?? '');
    const last = this.samples.at(-1);
    // An empty sample breaks each line, since nothing is known of the time that follows.
    if (outages > this.outages && last && last.byNode.size > 0) {
      this.samples.push({ time: last.time, byNode: new Map(), sorted: [] });
    }
    this.outages = outages;
    if (status.stale || time === last?.time) return;
    const byNode = new Map();
    for (const node of status.nodes) {
      if (node.heartbeat_delay_ms !== null) byNode.set(node.name, node.heartbeat_delay_ms);
    }
    this.samples = this.samples.filter((sample) => sample.time < time && sample.time >= time - KEPT_MS);
    this.samples.push({ time, byNode, sorted: [...byNode.values()].sort((a, b) => a - b) });
  }

  /** @type {(name: string) => Series} */
  ofNode(name) {
    return this.samples.map(({ time, byNode }) => ({ time, delay: byNode.get(name) }));
  }

  /** @type {(fraction: number) => Series} */
  quantile(fraction) {
    return this.samples.map(({ time, sorted }) => ({ time, delay: sorted[Math.ceil(fraction * sorted.length) - 1] }));
  }

  /** Returns the names of the nodes that answer now, ranked over all samples so that the order is steady. */
  slowestFirst() {
    const total = (/** @type {string} */ name) => this.samples.reduce((sum, { byNode }) => sum + (byNode.get(name) ?? 0), 0);
    return [...(this.samples.at(-1)?.byNode.keys() ?? [])]
      .map((name) => ({ name, total: total(name) }))
      .sort((a, b) => b.total - a.total)
      .map(({ name }) => name);
  }
}

/**
 * Plots a series on a scale from zero to its own peak, with the latest value and that peak beside it.
 * @param {Series} series
 */
export function delayPlot(series) {
  const peak = Math.max(0, ...series.map(({ delay }) => delay ?? 0));
  if (peak === 0) return h('span', { class: 'plot' });
  const latest = series[series.length - 1];
  const span = Math.max(latest.time - series[0].time, SHORTEST_AXIS_MS);
  const steps = series.map(({ time, delay }, index) => {
    if (delay === undefined) return '';
    const point = `${(WIDTH * (1 - (latest.time - time) / span)).toFixed(1)} ${(HEIGHT * (1 - delay / peak)).toFixed(1)}`;
    // The empty segment "h0" makes a lone sample show as a dot.
    return series[index - 1]?.delay === undefined ? `M${point}h0` : `L${point}`;
  });
  return h('span', { class: 'plot' },
    h('svg', { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': 'Heartbeat delay' },
      h('path', { d: steps.join('') })),
    h('span', {},
      latest.delay === undefined ? 'unknown' : duration(latest.delay),
      h('small', {}, `peak ${duration(peak)}`)));
}
