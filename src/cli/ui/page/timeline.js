// The latest events, newest first. Only the rows in view exist.
import { SIGNS, ranked, showDetail } from "./detail.js";
import { byId, clock, counted, duration, make, number, setText } from "./dom.js";
import * as filter from "./filter.js";
import { CACHE, spanOf } from "./stories.js";

const ROW_HEIGHT = 28;
const SPARE_ROWS = 3;
const MOST_EVENTS = 10000;
const MOST_NOISE = 2000; // counted apart, so that it pushes nothing else out
const MOST_CHANGES = 200000;
const TRIM_EVERY = 1000;
const LONGEST_SUMMARY = 160;

const scroller = byId("scroller");
const rows = byId("rows");

// All three are oldest first. While it is paused, `frozen` is what `kept` was then.
/** @type {Story[]} */
let kept = [];
/** @type {Story[] | null} */
let frozen = null;
/** @type {Story[]} */
let shown = [];
/** @type {Story | null} */
let chosen = null;
/** @type {WeakMap<Element, Story>} */
const storyOfRow = new WeakMap();

const counts = { sinceTrim: 0, sincePause: 0, sinceDraw: 0, noise: 0, forgotten: 0 };
let isStale = true;

function trim() {
  const room = { events: MOST_EVENTS, noise: MOST_NOISE, changes: MOST_CHANGES };
  const left = kept
    .reverse()
    .filter(
      (story) =>
        (story.isNoise ? room.noise-- : room.events--) > 0 &&
        (room.changes -= story.changes.length) > 0,
    );
  kept = left.reverse();
  counts.sinceTrim = 0;
  counts.forgotten += Math.max(0, -room.events);
  if (!frozen) shown = kept.filter(filter.admits);
}

/**
 * Returns whether the filter admits it.
 * @param {Story} story
 */
export function add(story) {
  const isAdmitted = filter.admits(story);
  filter.learn(story);
  kept.push(story);
  if (story.isNoise) counts.noise++;
  if (isAdmitted && frozen) counts.sincePause++;
  if (isAdmitted && !frozen) {
    shown.push(story);
    counts.sinceDraw++;
  }
  if (++counts.sinceTrim >= TRIM_EVERY) trim();
  return isAdmitted;
}

export function invalidate() {
  isStale = true;
}

/** @param {Story} story */
function summaryOf({ type, changes, omitted }) {
  const count = changes.length + omitted;
  if (type !== "MODIFIED")
    return type === "ADDED" ? `created, ${counted(count, "field")}` : "deleted";
  const [best] = ranked(changes);
  if (!best) return "no field changed";
  const { path, before, after, masked } = best;
  const values =
    after === undefined ? "removed" : before === undefined ? after : `${before} → ${after}`;
  const text = `${path.replace(/^(metadata|spec|status)\./, "")}: ${masked ? "(masked)" : values}`;
  return text.slice(0, LONGEST_SUMMARY) + (count > 1 ? `  (+${count - 1})` : "");
}

function addRow() {
  const object = make("span", "", make("span", "faint"), make("span", "name"));
  const cell = (/** @type {string} */ className) => make("span", className);
  const row = make(
    "div",
    "row",
    cell("faint"),
    cell("sign"),
    cell("resource"),
    object,
    cell("summary"),
    cell("writer"),
    cell("faint"),
  );
  row.id = `row-${rows.children.length}`;
  row.setAttribute("role", "option");
  rows.append(row);
}

/** @param {HTMLElement} row @param {Story} story @param {number} position */
function fillRow(row, story, position) {
  const [time, sign, resource, object, summary, writer, took] = row.children;
  row.style.transform = `translateY(${position * ROW_HEIGHT}px)`;
  row.setAttribute("aria-selected", String(story === chosen));
  if (story === chosen) scroller.setAttribute("aria-activedescendant", row.id);
  setText(writer, story.writer);
  setText(took, duration(spanOf(story).length));
  if (storyOfRow.get(row) === story) return;
  storyOfRow.set(row, story);
  setText(time, clock(story.times[CACHE]));
  sign.className = `sign ${story.type}`;
  sign.setAttribute("aria-label", story.type);
  setText(sign, SIGNS[story.type]);
  setText(resource, story.resource.split(".")[0]);
  setText(object.children[0], story.namespace && `${story.namespace}/`);
  setText(object.children[1], story.name);
  setText(summary, summaryOf(story));
}

/** Whoever has scrolled down keeps their place as events arrive. */
function drawRows() {
  const { scrollTop, clientHeight } = scroller;
  const top = scrollTop > 0 ? scrollTop + counts.sinceDraw * ROW_HEIGHT : 0;
  const height = shown.length * ROW_HEIGHT;
  counts.sinceDraw = 0;
  rows.style.height = `${height}px`;
  if (top !== scrollTop) scroller.scrollTop = top;

  const first = Math.max(
    0,
    Math.floor(Math.min(top, height - clientHeight) / ROW_HEIGHT) - SPARE_ROWS,
  );
  const count = Math.min(
    shown.length - first,
    Math.ceil(clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS,
  );
  while (rows.children.length < count) addRow();
  while (rows.children.length > count) rows.lastElementChild?.remove();
  scroller.removeAttribute("aria-activedescendant");
  for (let i = 0; i < count; i++)
    fillRow(
      /** @type {HTMLElement} */ (rows.children[i]),
      shown[shown.length - 1 - first - i],
      first + i,
    );
}

function emptyWords() {
  if (filter.isNarrowed()) return ["No event matches", "Loosen a filter, or show noise."];
  if (frozen) return ["Paused", "Resume to see what has happened since."];
  return ["Waiting for a write", "Try: kubectl create deployment web --image=nginx --replicas=5"];
}

function drawNotes() {
  const size = `${counts.forgotten ? "the latest " : ""}${counted(shown.length, "event")}`;
  setText(byId("tally"), frozen ? `${size}, paused; ${number(counts.sincePause)} new` : size);
  const noise = "Leases, Events and node heartbeats";
  setText(
    byId("noise-note"),
    filter.hidesNoise() ? `${noise} are hidden: ${number(counts.noise)} so far` : noise,
  );
  const empty = byId("no-events");
  empty.hidden = shown.length > 0;
  emptyWords().forEach((text, i) => setText(empty.children[i], text));
}

/** For each frame. */
export function draw() {
  if (!isStale) return;
  isStale = false;
  drawRows();
  drawNotes();
  showDetail(chosen);
}

function refilter() {
  filter.refresh();
  shown = (frozen ?? kept).filter(filter.admits);
  scroller.scrollTop = 0;
  invalidate();
}

function togglePause() {
  frozen = frozen ? null : [...kept];
  counts.sincePause = 0;
  setText(byId("pause"), frozen ? "Resume" : "Pause");
  byId("pause").classList.toggle("warn", frozen !== null);
  if (!frozen) refilter();
  invalidate();
}

/** @param {Story | null} story */
function choose(story) {
  chosen = story;
  invalidate();
  draw();
}

/**
 * Moves the choice down by `step` rows, and keeps it in view.
 * @param {number} step
 */
function move(step) {
  const current = chosen ? shown.lastIndexOf(chosen) : -1;
  const from =
    current < 0 ? Math.ceil(scroller.scrollTop / ROW_HEIGHT) - 1 : shown.length - 1 - current;
  const position = Math.max(0, Math.min(shown.length - 1, from + step));
  choose(shown[shown.length - 1 - position] ?? null);
  const top = position * ROW_HEIGHT;
  scroller.scrollTop = Math.min(
    top,
    Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight),
  );
}

/** @type {Record<string, number>} */
const STEPS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

scroller.addEventListener("keydown", (event) => {
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  move(STEPS[event.key]);
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "p") togglePause();
  else if (event.key === "/") byId("filter-name").focus();
  else if (event.key === "Escape") choose(null);
  else return;
  event.preventDefault();
});

// Not on a click, by which time the row may show another event.
rows.addEventListener("pointerdown", ({ target }) => {
  const row = target instanceof Element && target.closest(".row");
  if (row) choose(storyOfRow.get(row) ?? null);
});
byId("detail-close").addEventListener("click", () => {
  choose(null);
  scroller.focus();
});
byId("pause").addEventListener("click", togglePause);
byId("timeline").addEventListener("input", refilter);
scroller.addEventListener("scroll", invalidate);
new ResizeObserver(invalidate).observe(scroller);
filter.refresh();
