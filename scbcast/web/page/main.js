// Connects the feed and the reader's controls to the panels.
import { cablesPanel } from './cables.js';
import { Delays } from './delays.js';
import { patch } from './dom.js';
import { eventsPanel } from './events.js';
import { chooseAttempt, startEvidence, takeLink } from './evidence.js';
import { Feed } from './feed.js';
import { heartbeatsPanel } from './heartbeats.js';
import { jobsPanel } from './jobs.js';
import { SMALL_CLUSTER, nodesPanel } from './nodes.js';
import { noteOpenRows, showFewer, showMore } from './parts.js';
import { connection, summary, title, warnings } from './summary.js';
import { watchersPanel } from './watchers.js';
import { findCables } from './wiring.js';

// A burst of events is drawn once.
const GATHER_MS = 100;

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));

const delays = new Delays();
const feed = new Feed(drawSoon);
let isDrawDue = false;
/** @type {?string} The job that a link has named, until its row has been opened. */
let linkedJob = null;

function drawSoon() {
  if (!isDrawDue) setTimeout(draw, GATHER_MS);
  isDrawDue = true;
}

function draw() {
  isDrawDue = false;
  noteOpenRows();
  const { status } = feed;
  const cables = findCables(status?.nodes ?? []);
  document.title = title(feed, cables);
  document.body.dataset.state = status ? feed.state : 'empty';
  patch(element('connection'), [connection(feed)]);
  patch(element('warnings'), warnings(feed));
  if (!status) return;

  delays.record(status, feed.outages);
  const isSmall = status.nodes.length <= SMALL_CLUSTER;
  input('node-filter').hidden = isSmall;
  element('heartbeats-panel').hidden = isSmall;
  element('watchers-panel').hidden = status.watchers.length < 2 && !status.watchers[0]?.trouble;
  patch(element('summary'), summary(status, cables));
  patch(element('watchers'), watchersPanel(status.watchers));
  patch(element('nodes'), nodesPanel(status.nodes, delays, input('node-filter').value.trim()));
  patch(element('cables'), cablesPanel(status.nodes, cables));
  patch(element('heartbeats'), isSmall ? [] : heartbeatsPanel(delays));
  patch(element('jobs'), jobsPanel(status, feed.events, input('job-filter').value.trim()));
  openLinkedJob();
  const filter = { query: input('event-filter').value, troubleOnly: input('trouble-only').checked };
  patch(element('events'), eventsPanel(feed, filter));
}

function followLink() {
  linkedJob = takeLink();
  // The search brings the job's row into a list that would be too short to show it.
  if (linkedJob) input('job-filter').value = `job ${linkedJob}`;
  drawSoon();
}

function openLinkedJob() {
  const row = linkedJob && document.querySelector(`[data-row="job ${linkedJob}"]`);
  if (!(row instanceof HTMLDetailsElement)) return;
  linkedJob = null;
  row.open = true;
  row.scrollIntoView();
}

/** @param {MouseEvent} click */
function onClick({ target }) {
  const control = target instanceof Element && target.closest('[data-more], [data-fewer], [data-node], [data-attempt]');
  if (!(control instanceof HTMLElement)) return;
  const { more, fewer, node, job, attempt } = control.dataset;
  if (more) showMore(more);
  if (fewer) showFewer(fewer);
  if (attempt) chooseAttempt(Number(job), Number(attempt));
  if (node) {
    input('node-filter').value = input('node-filter').value === node ? '' : node;
    input('node-filter').scrollIntoView({ block: 'nearest' });
  }
  draw();
}

document.addEventListener('click', onClick);
document.addEventListener('input', drawSoon);
// This event does not bubble, so it is caught on its way down.
document.addEventListener('toggle', drawSoon, true);
window.addEventListener('hashchange', followLink);
startEvidence(drawSoon);
followLink();
feed.run();
