// Draws a job's attempts on a time axis that runs from its submission to its end or to now.
import { h } from './dom.js';
import { clock, duration } from './format.js';

/** @typedef {import('./types.js').Attempt} Attempt */

// An attempt's number is written on it if it takes up this much of the line.
const ROOM_FOR_NUMBER = 0.05;
const NO_FAILURES = ['cancelled', 'maintenance', 'growth', 'preempted'];

/** @type {(time: ?string, otherwise: number) => number} */
const timeOr = (time, otherwise) => (time ? Date.parse(time) : otherwise);

/** @type {(attempt: Attempt) => boolean} */
export const hasFailed = ({ failed, ending }) => failed !== null && !NO_FAILURES.includes(ending ?? '');

/**
 * Returns when each of the job's pauses began and ended, as far as the events go back.
 * @param {import('./types.js').Job} job
 * @param {import('./types.js').ClusterEvent[]} events
 */
function findPauses(job, events) {
  const turns = events.filter((event) => event.job === job.id && /^job\.(paused|resumed|stopping|ended)$/.test(event.type));
  const pauses = turns.flatMap(({ type, time }, index) =>
    (type === 'job.paused' ? [{ from: Date.parse(time), to: timeOr(turns[index + 1]?.time, Infinity) }] : []));
  // If the pause began before the oldest event, the attempt must not look as if it were running.
  if (job.state === 'paused' && turns.length === 0) pauses.push({ from: timeOr(events[0]?.time, 0), to: Infinity });
  return pauses;
}

/**
 * @param {import('./types.js').Job} job
 * @param {import('./types.js').ClusterEvent[]} events
 * @param {number} now By the watcher's clock.
 */
export function timeline(job, events, now) {
  const [oldest] = job.history;
  // The status holds only the latest attempts, and the time of the others must not look like waiting.
  const start = timeOr(oldest?.number > 1 ? oldest.started : job.submitted, now);
  const end = Math.max(timeOr(job.ended, now), start + 1);
  const fraction = (/** @type {number} */ time) => Math.min(Math.max((time - start) / (end - start), 0), 1);
  const percent = (/** @type {number} */ part) => `${(100 * part).toFixed(2)}%`;
  /** @type {(look: string, from: number, to: number) => import('./dom.js').Child} */
  const bar = (look, from, to) =>
    to > from && h('rect', { class: look, x: percent(from), width: percent(to - from), y: 9, height: 14 });

  const attempts = job.history.map((attempt) => {
    const ended = timeOr(attempt.ended, end);
    const from = fraction(timeOr(attempt.running, ended));
    const halted = fraction(timeOr(attempt.failed ?? attempt.stopping, ended));
    return h('g', {},
      h('title', {}, `Attempt ${attempt.number} on ${attempt.nodes}${attempt.cause ? `: ${attempt.cause}` : ''}`),
      bar('running', from, halted),
      bar('stalled', halted, fraction(ended)),
      job.attempts > 1 && halted - from > ROOM_FOR_NUMBER &&
        h('text', { x: percent((from + halted) / 2), y: 16 }, String(attempt.number)),
      hasFailed(attempt) && h('svg', { x: percent(halted) }, h('path', { class: 'failure', d: 'M-5 0h10l-5 9z' })));
  });
  const pauses = findPauses(job, events).flatMap(({ from, to }) =>
    ['blank', 'stalled'].map((look) => bar(look, fraction(from), fraction(to))));
  return h('span', { class: 'timeline' },
    h('svg', { role: 'img', 'aria-label': 'Timeline. Open the row for its attempts.' },
      h('line', { class: 'waiting', x2: '100%', y1: 16, y2: 16 }), ...attempts, ...pauses),
    h('small', {}, clock(start)),
    h('small', {}, duration(end - start)),
    h('small', {}, job.ended ? clock(end) : 'now'));
}

/**
 * Draws how far an array has come, in the place of a timeline.
 * @param {NonNullable<import('./types.js').Job['array']>} array
 */
export function taskBar(array) {
  let before = 0;
  /** @type {(look: string, count: number) => import('./dom.js').Child} */
  const part = (look, count) => {
    const x = `${100 * before / array.tasks}%`;
    before += count;
    return count > 0 && h('rect', { class: look, x, width: `${100 * count / array.tasks}%`, y: 9, height: 14 });
  };
  const ended = array.done + array.failed + array.cancelled;
  return h('span', { class: 'timeline' },
    h('svg', { role: 'img', 'aria-label': `${ended} of ${array.tasks} tasks have ended` },
      h('line', { class: 'waiting', x2: '100%', y1: 16, y2: 16 }),
      part('finished', array.done), part('failure', array.failed), part('stalled', array.cancelled),
      part('running', array.running)),
    h('small', {}, `${ended} ended`),
    h('small', {}, `${array.running} running`),
    h('small', {}, `${array.queued} waiting`));
}
