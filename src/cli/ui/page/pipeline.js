// The stages with their measured times, and a dot for each event on its way through them.
import { blank, byId, colour, duration, make, number, setText, titled } from "./dom.js";
import { STAGES, WATCH, timesOf } from "./stories.js";

const HEIGHT = 52;
const MIDDLE = HEIGHT / 2;
const LANE_SPREAD = 7;
const TAIL = 22;
const LEG_MS = 260; // and more for each tenfold of the time that the stage really took
const LEG_MS_PER_DECADE = 70;
const BOARDING_MS = 150; // an event's first two hops are reported after its next two
const LAUNCH_GAP_MS = 60;
const MOST_WAIT_MS = 1000;
const SAMPLED_NOTICE_MS = 3000;
/** @type {Record<string, string>} */
const TONES = { ADDED: "green", MODIFIED: "blue", DELETED: "rose" };

const canvas = /** @type {HTMLCanvasElement} */ (byId("dots"));
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** @typedef {{story: Story, isFaint: boolean, stage: number, since: number, lane: number}} Dot */
/** @type {Dot[]} */
let dots = [];
let nextLaunch = 0;
let sampledUntil = 0;
let width = 0;
let isStale = true;

const cells = STAGES.map(({ name, meaning }) => {
  const [time, remark] = [make("span", "time"), make("span", "remark")];
  byId("stages").append(
    titled(make("li", "stage", make("span", "station", name), time, remark), meaning),
  );
  return { time, remark };
});

new ResizeObserver(() => {
  width = canvas.clientWidth;
}).observe(canvas);

/**
 * Dots leave at a bounded rate; an event that would wait too long gets none.
 * @param {Story} story
 * @param {boolean} isFaint
 */
export function launch(story, isFaint) {
  const now = performance.now();
  if (stillness.matches || document.hidden) return;
  if (nextLaunch > now + (isFaint ? 0 : MOST_WAIT_MS)) {
    if (!isFaint) sampledUntil = now + SAMPLED_NOTICE_MS;
    return;
  }
  const since = Math.max(now, nextLaunch);
  const lane = ((story.revision % 3) - 1) * LANE_SPREAD;
  dots.push({ story, isFaint, stage: -1, since: since + BOARDING_MS, lane });
  nextLaunch = since + LAUNCH_GAP_MS;
}

/** @param {Story} story @param {number} stage */
const timeAt = (story, stage) => story.times[stage] || (stage === WATCH ? story.lastDelivery : 0);

/**
 * How long the dot takes to the next stage; 0 if its event went no further.
 * @param {Dot} dot
 */
function legOf({ story, stage }) {
  const arrival = timeAt(story, stage + 1);
  if (!arrival) return 0;
  return LEG_MS + LEG_MS_PER_DECADE * Math.log10(Math.max(1, arrival - timeAt(story, stage)));
}

/** @param {number} stage */
const xOf = (stage) => ((stage + 0.5) * width) / STAGES.length;

/**
 * The dashed part is the network.
 * @param {CanvasRenderingContext2D} pen
 */
function drawRail(pen) {
  pen.strokeStyle = colour("rule");
  pen.globalAlpha = pen.lineWidth = 1;
  for (const [from, to] of [
    [0, WATCH],
    [WATCH, WATCH + 1],
    [WATCH + 1, STAGES.length - 1],
  ]) {
    pen.setLineDash(from === WATCH ? [3, 4] : []);
    pen.beginPath();
    pen.moveTo(xOf(from), MIDDLE - 0.5);
    pen.lineTo(xOf(to), MIDDLE - 0.5);
    pen.stroke();
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Dot} dot @param {number} progress */
function drawDot(pen, { story, isFaint, stage, lane }, progress) {
  const x = xOf(stage + progress);
  const y = MIDDLE + lane;
  const radius = isFaint ? 2 : 3.5;
  pen.fillStyle = colour(isFaint ? "faint" : TONES[story.type]);
  pen.globalAlpha = 0.25;
  pen.beginPath();
  pen.moveTo(x, y - radius);
  pen.lineTo(x - TAIL, y);
  pen.lineTo(x, y + radius);
  pen.fill();
  pen.globalAlpha = isFaint ? 0.6 : 1;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

/**
 * Returns whether the dot is still under way.
 * @param {Dot} dot
 * @param {number} now
 */
function advance(dot, now) {
  if (now < dot.since) return true;
  if (dot.stage < 0) dot.stage = dot.story.times.findIndex(Boolean);
  for (let leg; (leg = legOf(dot)) && now >= dot.since + leg; dot.stage++) dot.since += leg;
  return legOf(dot) > 0;
}

/**
 * For each frame.
 * @param {number} now
 */
export function animate(now) {
  if (dots.length === 0 && !isStale) return;
  isStale = false;
  dots = dots.filter((dot) => advance(dot, now));
  const pen = blank(canvas, width, HEIGHT);
  drawRail(pen);
  for (const dot of dots) {
    if (now >= dot.since) drawDot(pen, dot, (now - dot.since) / legOf(dot));
  }
}

/** @param {number} total of the events seen */
export function showTimes(total) {
  isStale = true;
  setText(cells[0].time, number(total));
  setText(cells[0].remark, "events seen");
  for (let stage = 1; stage < STAGES.length; stage++) {
    const times = timesOf(stage);
    setText(cells[stage].time, times ? duration(times.median) : "–");
    setText(cells[stage].remark, times ? `p99 ${duration(times.p99)}` : "none yet");
  }
  const which =
    performance.now() < sampledUntil
      ? "The dots are a sample of the events"
      : "Each dot is a real event";
  const motion = stillness.matches ? "" : `${which}, slowed down. `;
  setText(byId("pipeline-note"), `${motion}Times are medians of what each stage took lately.`);
}
