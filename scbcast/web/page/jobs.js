// Draws the panel of jobs: those under way with trouble first, the queue by priority, those that have failed, and
// the others that have ended.
import { h } from './dom.js';
import { evidenceView } from './evidence.js';
import { clock, dotted, duration, hostList, spaced, whole } from './format.js';
import { jobHealth, worstFirst } from './health.js';
import { isInHostList, search } from './lists.js';
import { badge, isOpen, note, openableRow, prose, shortList, table } from './parts.js';
import { hasFailed, taskBar, timeline } from './timeline.js';

/** @typedef {import('./types.js').Job} Job */
/** @typedef {import('./types.js').Attempt} Attempt */
/** @typedef {import('./types.js').ClusterEvent} ClusterEvent */

// The status has at least this many of the jobs that have ended.
const ENDED_IN_STATUS = 100;

/**
 * @param {import('./types.js').Status} status
 * @param {ClusterEvent[]} events
 * @param {string} query
 */
export function jobsPanel(status, events, query) {
  if (status.jobs.length === 0) return [note('No job has been submitted. Start one with `score run`.')];
  const jobs = query ? findJobs(status.jobs, query) : status.jobs;
  const inState = (/** @type {string[]} */ ...states) => jobs.filter((job) => states.includes(job.state));
  const latestFirst = (/** @type {Job} */ a, /** @type {Job} */ b) => (b.ended ?? '').localeCompare(a.ended ?? '');
  const active = inState('running', 'paused', 'stopping').sort((a, b) => worstFirst(jobHealth(a), jobHealth(b)));
  const queued = inState('queued').sort((a, b) => b.priority - a.priority || Math.sign(b.attempts) - Math.sign(a.attempts));
  const row = (/** @type {Job} */ job) => jobRow(job, events, Date.parse(status.time ?? ''));
  /** @type {(title: string, name: string, list: Job[], few: number) => import('./dom.js').Child[]} */
  const titled = (title, name, list, few) =>
    [list.length > 0 && h('h3', { 'data-key': name }, `${title} · ${whole(list.length)}`), shortList(name, list, few, row)];
  const isCut = status.jobs.filter((job) => job.ended).length >= ENDED_IN_STATUS;
  return [
    jobs.length === 0 && note('No job matches.'),
    shortList('under way', active, 8, row),
    ...titled('Queue', 'queued', queued, 5),
    ...titled('Failed', 'failed', inState('failed').sort(latestFirst), 3),
    ...titled('Done or cancelled', 'ended', inState('done', 'cancelled').sort(latestFirst), 4),
    isCut && note(`This page has only the last ${ENDED_IN_STATUS} jobs that ended. For earlier ones, see \`score list --all\`.`),
  ];
}

/** @type {(jobs: Job[], query: string) => Job[]} */
function findJobs(jobs, query) {
  const [, id] = /^job (\d+)$/i.exec(query) ?? [];
  if (id) return jobs.filter((job) => job.id === Number(id));
  const byWords = new Set(search(jobs, query, (job) => `job ${job.id} ${job.name} ${job.user} ${job.state} ${job.reason ?? ''}`));
  return jobs.filter((job) => byWords.has(job) || job.nodes.some((node) => isInHostList(query, node)));
}

/** @type {(job: Job, events: ClusterEvent[], now: number) => import('./dom.js').View} */
function jobRow(job, events, now) {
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
      h('span', { class: 'lines' }, h('b', {}, job.name), prose(reason), h('small', {}, facts)),
      job.array ? taskBar(job.array) : timeline(job, events, now),
    ],
    details: [
      h('p', {}, `Submitted ${clock(job.submitted)} · has run for ${duration(1000 * (job.run_time_s ?? 0))}`),
      table(['Role', 'State', 'Ranks', 'Nodes'],
        job.roles.map((role) => [role.name, role.state, String(role.ranks), hostList(role.nodes)])),
      table(['Attempt', 'Started', 'Nodes', 'End', 'Recovery'], job.history.map(attemptCells)),
      job.folders?.awaits_fetch && h('p', {}, 'For its kept folders: ', h('code', {}, `score fetch ${job.id}`)),
      job.array && h('p', {}, 'For each task: ', h('code', {}, `score list ${job.id}`)),
      (failure || !!job.array?.failed) && isOpen('job', job.id) && evidenceView(job),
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

/** @type {(attempt: Attempt, index: number, history: Attempt[]) => import('./dom.js').Child[]} */
function attemptCells(attempt, index, history) {
  const runningAgain = attempt.ending !== 'preempted' && history[index + 1]?.running;
  return [
    String(attempt.number),
    attempt.started ? clock(attempt.started) : '',
    attempt.nodes,
    attempt.cause ? prose(attempt.cause) : spaced(attempt.ending ?? (attempt.ended ? 'finished' : '')),
    attempt.failed && runningAgain ? duration(Date.parse(runningAgain) - Date.parse(attempt.failed)) : '',
  ];
}
