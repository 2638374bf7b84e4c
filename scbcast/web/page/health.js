// Gives each state of a watcher, node, cable or job a label, a colour tone, and a sort order that puts trouble first.
import { counted, spaced } from './format.js';

/** @typedef {import('./types.js').Tone} Tone */
/** @typedef {{label: string, tone: Tone}} Health */

const DAY_MS = 24 * 60 * 60 * 1000;

/** @type {Tone[]} */
const WORST_FIRST = ['bad', 'warn', 'held', 'quiet', 'busy', 'good'];

/** @type {Record<string, Tone>} */
const JOB_TONES = { running: 'busy', paused: 'warn', stopping: 'warn', done: 'good', failed: 'bad' };

/** @type {(a: Health, b: Health) => number} */
export const worstFirst = (a, b) => WORST_FIRST.indexOf(a.tone) - WORST_FIRST.indexOf(b.tone);

/** @type {(job: import('./types.js').Job) => Health} */
export const jobHealth = (job) => ({
  label: job.state,
  tone: job.folders?.trouble || (job.array?.failed && !job.ended) ? 'warn' : JOB_TONES[job.state] ?? 'quiet',
});

/**
 * Returns the jobs that have failed within the last day.
 * @type {(status: import('./types.js').Status) => import('./types.js').Job[]}
 */
export const recentFailures = ({ jobs, time }) =>
  jobs.filter((job) => job.state === 'failed' && Date.parse(time ?? '') - Date.parse(job.ended ?? '') < DAY_MS);

/** @type {(watcher: import('./types.js').Watcher) => Health} */
export function watcherHealth({ state, trouble }) {
  if (state === 'lost') return { label: state, tone: 'bad' };
  return { label: state, tone: trouble ? 'warn' : 'good' };
}

/**
 * @param {import('./types.js').ClusterNode} node
 * @returns {Health & {reason: string}}
 */
export function nodeHealth(node) {
  const pathsDown = node.paths.filter((path) => path.state !== 'up').length;
  const drained = node.drained === null ? '' : `; drained${node.drained && ': '}${node.drained}`;
  const reason = (node.reason ?? spaced(node.cause ?? 'no scored is connected')) + drained;
  if (node.state === 'lost' || node.state === 'quarantined') return { label: node.state, tone: 'bad', reason };
  if (node.state === 'absent') return { label: 'absent', tone: 'quiet', reason };
  if (node.state !== 'up') return { label: node.state, tone: 'warn', reason };
  if (node.drained !== null) return { label: 'drained', tone: 'held', reason: node.drained };
  if (pathsDown === 0) return { label: 'up', tone: 'good', reason: '' };
  return { label: 'path down', tone: 'warn', reason: `up, but without ${counted(pathsDown, 'path')} to the watcher` };
}

/**
 * @param {import('./types.js').Port} port
 * @returns {Health}
 */
export function portHealth(port) {
  if (port.state === 'active') return port.stable ? { label: 'up', tone: 'good' } : { label: 'unsettled', tone: 'warn' };
  if (port.state === 'unknown') return { label: 'unknown', tone: 'quiet' };
  if (!port.needed && !port.far_end) return { label: 'unused', tone: 'quiet' };
  return { label: port.state, tone: port.state === 'down' || port.state === 'missing' ? 'bad' : 'warn' };
}

/** @type {(event: import('./types.js').ClusterEvent) => Tone} */
export function eventTone({ type, severity }) {
  if (severity === 'error' || /\.(lost|down|quarantined|hung|partitioned|unhealthy)$|_failed$/.test(type)) return 'bad';
  if (/\.(unstable|paused|stopping|restarted|absent|moved|shutdown)$/.test(type)) return 'warn';
  if (/\.(up|undrained)$/.test(type)) return 'good';
  if (/\.(started|resumed|elected)$/.test(type)) return 'busy';
  return type === 'node.drained' ? 'held' : 'quiet';
}
