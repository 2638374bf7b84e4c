// Shows why a job failed: the cause, the failing rank's last lines, and the stacks of a hang. These are private, and
// need the token of a link from `score dashboard`.
import { h } from './dom.js';
import { badge, note, prose } from './parts.js';
import { hasFailed } from './timeline.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {import('./types.js').Evidence} Evidence */
/** @typedef {{evidence?: Evidence, problem?: string}} Answer It is empty while it is on its way. */

const ANSWERS_KEPT = 50;
const ANSWER_LIMIT_MS = 40000;

/** @type {Map<string, Answer>} */
const answers = new Map();
/** @type {Map<number, number>} The attempt that the reader has chosen, by job. */
const chosen = new Map();
let onAnswer = () => {};

/** @param {() => void} callback It is called when an answer has come. */
export function startEvidence(callback) {
  onAnswer = callback;
}

/**
 * Moves the link's token out of the address bar, where a screenshot or a bookmark would pass it on. It then lasts as
 * long as the tab. Returns the job that the link names, if any.
 */
export function takeLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const token = link.get('token');
  if (!token) return null;
  sessionStorage.setItem('token', token);
  answers.clear();
  history.replaceState(null, '', location.pathname);
  return /^\d+$/.exec(link.get('job') ?? '')?.[0] ?? null;
}

/**
 * Choosing an attempt also asks again for any that could not be fetched.
 * @type {(job: number, attempt: number) => void}
 */
export function chooseAttempt(job, attempt) {
  chosen.set(job, attempt);
  for (const [key, answer] of answers) {
    if (answer.problem) answers.delete(key);
  }
}

/** @type {(url: string, token: string) => Promise<Answer>} */
async function fetchEvidence(url, token) {
  const request = new AbortController();
  setTimeout(() => request.abort(), ANSWER_LIMIT_MS);
  try {
    const response = await fetch(url, { headers: { Authorization: `Bearer ${token}` }, signal: request.signal });
    return response.ok ? { evidence: await response.json() } : { problem: await response.text() };
  } catch {
    return { problem: 'scbcast does not answer' };
  }
}

/** @type {(job: import('./types.js').Job, attempt: number, token: string) => Answer} */
function answerFor(job, attempt, token) {
  const url = `api/why?job=${job.id}&attempt=${attempt}`;
  // Until an attempt is over, its ranks may write more.
  const key = `${url} ${job.history.find(({ number }) => number === attempt)?.ended}`;
  if (!answers.has(key)) {
    if (answers.size === ANSWERS_KEPT) answers.delete([...answers.keys()][0]);
    answers.set(key, {});
    fetchEvidence(url, token).then((answer) => {
      answers.set(key, answer);
      onAnswer();
    });
  }
  return answers.get(key) ?? {};
}

/** @param {import('./types.js').Job} job */
export function evidenceView(job) {
  const token = sessionStorage.getItem('token');
  if (!token) {
    return note(`Its output and stacks are private. To see them, open the link that \`score dashboard ${job.id}\` prints, ` +
      `or run \`score why ${job.id}\`.`);
  }
  const failed = job.history.filter(hasFailed).map(({ number }) => number);
  const attempt = chosen.get(job.id) ?? failed.at(-1) ?? 0;
  const { evidence, problem } = answerFor(job, attempt, token);
  /** @type {(number: number, label: string, isPressed?: boolean) => Child} */
  const button = (number, label, isPressed) =>
    h('button', { 'data-job': job.id, 'data-attempt': number, 'aria-pressed': isPressed?.toString() }, label);
  return h('div', { class: 'evidence' },
    failed.length > 1 && h('p', { class: 'more' }, ...failed.map((one) => button(one, `Attempt ${one}`, one === attempt))),
    !evidence && !problem && note('Fetching the evidence from the nodes…'),
    problem && h('p', { class: 'note' }, prose(problem), ' ', button(attempt, 'Try again')),
    ...(evidence ? [...causeView(evidence), ...stacksView(evidence), ...outputView(evidence)] : []));
}

/** @type {(evidence: Evidence) => Child[]} */
function causeView({ task, attempt, cause, effects, advice }) {
  if (!cause) return [];
  return [
    h('h4', {}, `Why attempt ${attempt}${task === null ? '' : ` of task ${task}`} failed`),
    h('p', {}, prose(cause.message), !cause.certain && ' (to judge by the timing)'),
    effects.length > 0 && h('p', { class: 'note' }, prose(`After it: ${effects.map(({ message }) => message).join('; ')}`)),
    advice && h('p', {}, prose(advice)),
  ];
}

/** @type {(evidence: Evidence) => Child[]} */
function outputView({ output }) {
  if (!output) return [];
  const isTraceback = output.traceback.length > 0;
  const lines = isTraceback ? output.traceback : output.lines;
  const rank = `rank ${output.rank}${output.role ? ` of ${output.role}` : ''} on ${output.node}`;
  return [
    h('h4', {}, `${isTraceback ? 'Traceback' : 'Last lines'} of ${rank}`),
    lines.length > 0 ? h('pre', { class: 'output' }, lines.join('\n')) : note(output.error ?? 'It wrote nothing.'),
  ];
}

/** @type {(evidence: Evidence) => Child[]} */
function stacksView({ stacks }) {
  if (!stacks) return [];
  return [
    h('h4', {}, 'Where the ranks were'),
    h('p', {}, prose(stacks.summary)),
    ...stacks.groups.flatMap((group) => [group, ...group.odd_threads].map((stack) => stackView(stack, group.odd))),
    ...stacks.remarks.map(note),
  ];
}

/** @type {(stack: import('./types.js').Stack, isOdd: boolean) => Child} */
const stackView = ({ title, trouble, frames }, isOdd) =>
  frames.length + (trouble?.length ?? 0) > 0 && h('div', { class: 'stack' },
    h('p', {}, isOdd && badge('bad', 'differs'), h('b', {}, title)),
    trouble && note(`No native frames: ${trouble}`),
    h('ol', {}, ...frames.map((frame) => h('li', { class: frame.own ? 'own' : undefined },
      h('span', {}, frame.function ?? '?'), ' ', h('small', {}, [frame.file, frame.line].filter(Boolean).join(':'))))));
