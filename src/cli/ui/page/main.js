// Reads the feed a batch at a time, and hands each part to its panel. The next batch is asked for
// only once the last is taken in, so a tab that cannot keep up skips ahead, and says so.
import { byId, clock, counted, number, setText } from "./dom.js";
import * as pipeline from "./pipeline.js";
import { showPlacement } from "./placement.js";
import { gather, restart } from "./stories.js";
import * as timeline from "./timeline.js";
import { showWatchers } from "./watchers.js";

const REST_MS = 100;
const RETRY_MS = 1000;
const PATIENCE_MS = 10000;
const FIGURES_MS = 500;
const RATE_INTERVALS = 4;
const MANY_LINES = 5000;
const FORBIDDEN = 403;

const cursor = { line: 0, edition: 0 };
/** @type {Status} */
let status = {};
let total = 0;
let dropped = 0;
let lastAbsence = 0;
let hasStarted = false;
let firstEnd = Infinity; // the lines before it are older than the tab
/** @type {{at: number, total: number}[]} */
let marks = [];

const isPastBacklog = () => cursor.line >= firstEnd;

/**
 * @param {string} label
 * @param {string} title of the banner, if there is trouble
 * @param {string} text
 */
function showState(label, title = "", text = "") {
  setText(byId("state"), label);
  byId("state").className = `pill ${title ? "bad" : "good"}`;
  byId("banner").hidden = !title;
  setText(byId("banner-title"), title);
  setText(byId("banner-text"), text);
  document.body.classList.toggle("away", title !== "");
}

/** @param {number} waiting lines that the tab has yet to read */
function showStatus(waiting) {
  if (status.failure !== undefined) {
    showState(
      "Server away",
      "The server is away. This page goes on when it is back.",
      `(${status.failure})`,
    );
    return;
  }
  showState(waiting > MANY_LINES ? "Catching up" : "Live");
  setText(byId("server"), status.server ?? "");
  byId("secrets").hidden = !status.showsSecrets;
}

function showGaps() {
  const gaps = [];
  if (dropped) gaps.push(`Events are missing: ${counted(dropped, "hop")} dropped to keep up`);
  if (lastAbsence)
    gaps.push(`Events were missed while the server was away, until ${clock(lastAbsence)}`);
  setText(byId("gaps"), gaps.join(". "));
}

/** @param {Hop} hop */
function takeHop(hop) {
  if (hop.hop === "dropped") dropped += hop.count ?? 0;
  if (hop.hop === "started") {
    if (hasStarted) lastAbsence = hop.at;
    restart();
  }
  hasStarted = true;
  const story = gather(hop);
  if (!story) return;
  total++;
  const isAdmitted = timeline.add(story);
  if (isPastBacklog()) pipeline.launch(story, !isAdmitted);
}

/** @param {Batch} batch */
function takeBatch(batch) {
  dropped += batch.missed;
  batch.lines.forEach(takeHop);
  Object.assign(cursor, { line: batch.line, edition: batch.edition });
  firstEnd = Math.min(firstEnd, batch.end);
  if (batch.lines.length > 0) timeline.invalidate();
  if (batch.placement) showPlacement(batch.placement);
  if (batch.watchers) {
    showWatchers(batch.watchers);
    setText(byId("revision"), String(batch.watchers.revision));
  }
  status = batch.status ?? status;
  showStatus(batch.end - batch.line);
  showGaps();
}

/** @returns {Promise<Batch | null>} */
async function nextBatch() {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), PATIENCE_MS);
  let advice = "Run it again, and open the URL that it prints.";
  try {
    const response = await fetch(`feed/${cursor.line}/${cursor.edition}`, { signal: abort.signal });
    if (response.ok) return await response.json();
    if (response.status === FORBIDDEN)
      advice = "It has been started again: open the new URL that it printed.";
  } catch {
    // The banner says so, and the next attempt may succeed.
  } finally {
    clearTimeout(timer);
  }
  showState("Disconnected", "listwatch ui does not answer.", advice);
  return null;
}

async function follow() {
  for (;;) {
    const batch = await nextBatch();
    if (batch) takeBatch(batch);
    if (batch && batch.line < batch.end) continue;
    await new Promise((wake) => setTimeout(wake, batch ? REST_MS : RETRY_MS));
  }
}

function showFigures() {
  const now = { at: performance.now(), total };
  marks = isPastBacklog() ? [...marks.slice(-RATE_INTERVALS), now] : [];
  const first = marks[0] ?? now;
  const seconds = (now.at - first.at) / 1000;
  setText(byId("rate"), number(seconds ? Math.round((total - first.total) / seconds) : 0));
  pipeline.showTimes(total);
}

/** @param {number} now */
function frame(now) {
  timeline.draw();
  pipeline.animate(now);
  requestAnimationFrame(frame);
}

showFigures();
setInterval(showFigures, FIGURES_MS);
requestAnimationFrame(frame);
follow();
