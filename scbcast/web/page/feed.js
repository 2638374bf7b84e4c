// Keeps the state and the latest events in step with scbcast, and finds it again after it has gone.
// The state is polled, because load and heartbeat delay change without an event.

/** @typedef {import('./types.js').Status} Status */
/** @typedef {import('./types.js').ClusterEvent} ClusterEvent */

const EVENTS_KEPT = 1000;
const BIG_CLUSTER = 200;
const PAUSE_MS = { usual: 1000, bigCluster: 3000, hiddenTab: 10000 };
const STEP_MS = 250;
const ANSWER_LIMIT_MS = 5000;
const DOWNLOAD_LIMIT_MS = 30000;

export class Feed {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    /** @type {'connecting' | 'live' | 'stale' | 'gone'} */
    this.state = 'connecting';
    /** @type {?Status} */
    this.status = null;
    /** @type {ClusterEvent[]} Oldest first. */
    this.events = [];
    /** @type {?EventSource} */
    this.stream = null;
    // This counts the polls that found scbcast or the watcher away.
    this.outages = 0;
  }

  async run() {
    for (;;) {
      this.accept(await fetchStatus());
      // A browser allows only six connections to a server, so a tab that nobody sees gives up its stream.
      if (this.state === 'gone' || document.hidden) this.closeStream();
      else if (this.state === 'live' && !this.stream) this.openStream();
      this.onChange();
      // The wait is taken in steps, because an event, or the reader's return to the tab, shortens it.
      const polled = performance.now();
      while (performance.now() - polled < this.pause()) await new Promise((resolve) => setTimeout(resolve, STEP_MS));
    }
  }

  pause() {
    if (document.hidden) return PAUSE_MS.hiddenTab;
    if (!this.status || !this.stream || this.lastEvent() > this.status.seq) return PAUSE_MS.usual;
    return this.status.nodes.length > BIG_CLUSTER ? PAUSE_MS.bigCluster : PAUSE_MS.usual;
  }

  /** @param {?Status} status */
  accept(status) {
    if (!status || status.stale) this.outages += 1;
    if (!status) {
      this.state = 'gone';
      return;
    }
    this.state = status.stale ? 'stale' : 'live';
    // An scbcast that has never reached the watcher knows less than this page, so its status is ignored.
    if (status.stale && status.nodes.length === 0) return;
    // A watcher with a new state folder numbers its events from 1 again.
    if (this.status && status.seq < this.status.seq) {
      this.events = [];
      this.closeStream();
    }
    this.status = status;
  }

  /** Returns whether the cluster was told to shut down, and has shown no sign of a start since. */
  isShutDown() {
    const turns = this.events.filter(({ type }) => /^(cluster\.|node\.up$|watcher\.elected$)/.test(type));
    return turns.at(-1)?.type === 'cluster.shutdown';
  }

  lastEvent() {
    return this.events.at(-1)?.seq ?? 0;
  }

  openStream() {
    const after = Math.max(this.lastEvent(), (this.status?.seq ?? 0) - EVENTS_KEPT / 2);
    this.stream = new EventSource(`api/events?after=${after}`);
    // The browser's own retries end at the first error status. The next poll opens it again, whatever happened.
    this.stream.onerror = () => this.closeStream();
    this.stream.onmessage = ({ data }) => this.record(JSON.parse(data));
  }

  closeStream() {
    this.stream?.close();
    this.stream = null;
  }

  /**
   * Snapshots and gaps are not needed: polling brings the state, and a gap shows in the numbers.
   * @param {ClusterEvent} event
   */
  record(event) {
    if (event.message === undefined || event.seq <= this.lastEvent()) return;
    if (this.events.push(event) > EVENTS_KEPT) this.events.shift();
    this.onChange();
  }
}

/** @returns {Promise<?Status>} Null if scbcast does not answer. */
async function fetchStatus() {
  const request = new AbortController();
  let timer = setTimeout(() => request.abort(), ANSWER_LIMIT_MS);
  try {
    const response = await fetch('api/status', { cache: 'no-store', signal: request.signal });
    clearTimeout(timer);
    timer = setTimeout(() => request.abort(), DOWNLOAD_LIMIT_MS);
    const status = await response.json();
    return Array.isArray(status.nodes) ? status : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}
