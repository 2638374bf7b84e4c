// Draws the panel of jobs: those under way with trouble first, then the queue by priority, then the latest to end.
import { h } from './dom.js';
import { clock, dotted, duration, hostList, spaced, whole } from './format.js';
import { jobHealth, worstFirst } from './health.js';
import { badge, note, openableRow, shortList, table } from './parts.js';
import { hasFailed, taskBar, timeline } from './timeline.js';

/** @typedef {import('./types.js').Job} Job */

/**
 * @param {Job[]} jobs
 * @param {number} now By the watcher's clock.
 */
export function jobsPanel(jobs, now) {
  if (jobs.length === 0) return [note('No job has been submitted. Start one with score run.')];
  const inState = (/** @type {string[]} */ ...states) => jobs.filter((job) => states.includes(job.state));
  const active = inState('running', 'paused', 'stopping').sort((a, b) => worstFirst(jobHealth(a), jobHealth(b)));
  const ended = inState('done', 'failed', 'cancelled').sort((a, b) => (b.ended ?? '').localeCompare(a.ended ?? ''));
  const queued = inState('queued').sort((a, b) => b.priority - a.priority || Math.sign(b.attempts) - Math.sign(a.attempts));
  const row = (/** @type {Job} */ job) => jobRow(job, now);
  return [
    shortList('under way', active, 8, row),
    queued.length > 0 && h('h3', { 'data-key': 'queue' }, `Queue · ${whole(queued.length)}`),
    shortList('queued', queued, 5, row),
    queued.length > 0 && ended.length > 0 && h('h3', { 'data-key': 'ended' }, 'Ended'),
    shortList('ended', ended, 4, row),
  ];
}

/** @type {(job: Job, now: number) => import('./dom.js').View} */
function jobRow(job, now) {
  const { tone, label } = jobHealth(job);
  const failure = job.history.filter(hasFailed).at(-1);
  const reason = job.reason ?? job.folders?.trouble ?? (failure && `attempt ${failure.number} failed: ${failure.cause}`);
  const roleFacts = job.roles.map((role) => `${role.name} ${role.state}`);
  const facts = dotted(`job ${job.id}`, job.user, ...queueFacts(job), hostList(job.nodes),
    job.attempts > 1 && `attempt ${job.attempts}`,
    !!job.exit_code && `exit code ${job.exit_code}`, folderFacts(job, now), ...(job.ended ? [] : roleFacts));
  return openableRow({
    key: job.id,
    kind: 'job',
    summary: [
      badge(tone, label),
      h('span', { class: 'lines' }, h('b', {}, job.name), h('span', {}, reason), h('small', {}, facts)),
      job.array ? taskBar(job.array) : timeline(job, now),
    ],
    details: [
      h('p', {}, `Submitted ${clock(job.submitted)} · has run for ${duration(1000 * (job.run_time_s ?? 0))}`),
      table(['Role', 'State', 'Ranks', 'Nodes'],
        job.roles.map((role) => [role.name, role.state, String(role.ranks), hostList(role.nodes)])),
      table(['Attempt', 'Started', 'Nodes', 'End', 'Recovery'], job.history.map(attemptCells)),
      job.folders?.awaits_fetch && h('p', {}, 'For its kept folders: ', h('code', {}, `score fetch ${job.id}`)),
      job.array && h('p', {}, 'For each task: ', h('code', {}, `score list ${job.id}`)),
      (failure || !!job.array?.failed) && h('p', {}, 'For the evidence: ', h('code', {}, `score why ${job.id}`)),
    ],
  });
}

/** @type {(job: Job) => (string | false | null)[]} */
const queueFacts = (job) => [
  job.priority !== 0 && `priority ${job.priority}`,
  job.preemptible && 'preemptible',
  job.share && 'takes turns',
  job.expected_start && `starts by ${clock(job.expected_start)}`,
];

/**
 * Says how much work a loss would cost now.
 * @type {(job: Job, now: number) => string}
 */
function folderFacts({ folders, ended }, now) {
  if (!folders || ended) return '';
  const needsCopies = folders.kept.length > folders.shared.length;
  const safe = folders.generation_time
    ? `generation ${folders.generation} is safe, ${duration(now - Date.parse(folders.generation_time))} old`
    : 'no safe generation yet';
  return dotted(needsCopies && safe, folders.copy_percent !== null && `copying, ${folders.copy_percent}% done`);
}

/** @type {(attempt: import('./types.js').Attempt, index: number, history: import('./types.js').Attempt[]) => string[]} */
function attemptCells(attempt, index, history) {
  const runningAgain = history[index + 1]?.running;
  return [
    String(attempt.number),
    attempt.started ? clock(attempt.started) : '',
    attempt.nodes,
    attempt.cause ?? spaced(attempt.ending ?? (attempt.ended ? 'finished' : '')),
    attempt.failed && runningAgain && attempt.ending !== 'preempted' ? duration(Date.parse(runningAgain) - Date.parse(attempt.failed)) : '',
  ];
}
