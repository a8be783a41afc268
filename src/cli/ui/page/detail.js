// One event: its diff, and its hops with their times.
import { byId, counted, duration, make, number, titled } from "./dom.js";
import { CACHE, STAGES, WATCH, spanOf } from "./stories.js";

/** @type {Record<string, string>} */
export const SIGNS = { ADDED: "+", MODIFIED: "~", DELETED: "−" };

const CONTEXT_LINES = 1;
const TELLING = /^(spec\.|data|status\.phase|metadata\.deletionTimestamp)/;
const DULL = /(Time|Timestamp|[gG]eneration|\.uid)$/;

/** @type {Story | null} */
let shown = null;
let shownHops = "";

/**
 * Two texts, with an ellipsis for the lines that both begin or end with.
 * @param {string} before
 * @param {string} after
 */
function withoutCommonLines(before, after) {
  const [old, young] = [before.split("\n"), after.split("\n")];
  const most = Math.min(old.length, young.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === young[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === young.at(-1 - tail)) tail++;
  return [old, young].map((lines) => {
    if (tail > CONTEXT_LINES + 1) lines.splice(CONTEXT_LINES - tail, Infinity, "…");
    if (head > CONTEXT_LINES + 1) lines.splice(0, head - CONTEXT_LINES, "…");
    return lines.join("\n");
  });
}

/** @param {Change} change */
const rankOf = ({ path }) => (TELLING.test(path) ? 0 : DULL.test(path) ? 2 : 1);

/**
 * What says most about the event comes first.
 * @param {Change[]} changes
 */
export const ranked = (changes) => [...changes].sort((a, b) => rankOf(a) - rankOf(b));

/** @param {Change} change */
function changeLine({ step, path, before, after, masked }) {
  if (before && after) [before, after] = withoutCommonLines(before, after);
  const line = make("div", `change ${step}`, make("span", "path", path));
  line.classList.toggle("block", `${before}${after}`.includes("\n"));
  if (masked)
    line.append(titled(make("span", "faint", "(masked)"), "listwatch ui --show-secrets shows it"));
  if (before !== undefined) line.append(make("del", "", before));
  if (before !== undefined && after !== undefined) line.append(make("span", "arrow faint", "→"));
  if (after !== undefined) line.append(make("ins", "", after));
  return line;
}

/** @param {Story} story */
function diffOf({ changes, omitted }) {
  const lines = ranked(changes).map(changeLine);
  if (omitted)
    lines.push(make("p", "faint", `And ${number(omitted)} more, which listwatch history prints.`));
  return lines.length
    ? lines
    : [make("p", "faint", "Only its version or its managedFields changed.")];
}

/** @param {Story} story */
function hopsOf(story) {
  const { times, deliveries, deliveryCount } = story;
  const whole = spanOf(story);
  /** @param {string} label @param {string} tone @param {number} from @param {number} to */
  const line = (label, tone, from, to) => {
    const bar = make("i", tone);
    bar.style.setProperty("--start", `${(100 * (from - whole.from)) / whole.length}%`);
    bar.style.setProperty("--length", `${(100 * Math.max(0, to - from)) / whole.length}%`);
    const name = titled(make("span", "clip", label), label);
    return make(
      "div",
      "hop",
      name,
      make("span", "bar", bar),
      make("span", "", duration(to - from)),
    );
  };

  const lines = [];
  for (let stage = 1; stage < STAGES.length; stage++) {
    if (times[stage - 1] && times[stage])
      lines.push(
        line(
          STAGES[stage].name,
          stage < WATCH ? "changed" : "good",
          times[stage - 1],
          times[stage],
        ),
      );
  }
  lines.push(...deliveries.map(({ agent, at }) => line(`→ ${agent}`, "", times[CACHE], at)));
  const rest = deliveryCount - deliveries.length;
  if (rest > 0)
    lines.push(line(`→ ${counted(rest, "other")}`, "", times[CACHE], story.lastDelivery));
  return lines;
}

/** @param {Story} story */
function originOf({ revision, request, writer }) {
  const parts = [`revision ${revision}`, writer];
  if (request?.verb)
    parts.push(
      `${request.verb} ${request.subresource ?? ""} by ${request.user}`,
      request.agent ?? "",
    );
  else parts.push(request ? "by the server itself" : "no request seen");
  return parts.filter(Boolean).join(" · ");
}

/**
 * Also brings the same story's hops up to date.
 * @param {Story | null} story
 */
export function showDetail(story) {
  byId("detail").hidden = !story;
  if (story && story !== shown) {
    const origin = originOf(story);
    byId("detail-title").replaceChildren(
      make("span", `pill ${story.type}`, story.type),
      make("b", "clip", `${story.resource}/${story.name}`),
      titled(make("span", "faint clip", origin), origin),
    );
    byId("diff").replaceChildren(...diffOf(story));
    byId("diff").scrollTop = 0;
  }
  const hops = story ? `${story.times} ${story.deliveryCount}` : "";
  if (story && (story !== shown || hops !== shownHops))
    byId("hops").replaceChildren(...hopsOf(story));
  [shown, shownHops] = [story, hops];
}
