// Who watches what and how far behind, and who polls instead.
import { byId, counted, duration, emptyState, make, number, setText, titled } from "./dom.js";

const LATE_MICROSECONDS = 1e6;
const NOTICEABLE_MICROSECONDS = 5e4;

const list = byId("watcher-list");

/**
 * @param {Interest} interest
 * @param {string} tone
 * @param {string} verdict
 * @param {string} figure
 */
function entry(interest, tone, verdict, figure) {
  const { resource, name, namespace, labelSelector, fieldSelector, agent, user, own } = interest;
  const scope = [namespace && `in ${namespace}`, labelSelector, fieldSelector]
    .filter(Boolean)
    .join(" ");
  const what = name ? `${resource}/${name}` : resource;
  const who = own ? "this page" : `${agent}, as ${user}`;
  return { tone, what, scope, who, verdict, figure };
}

/** @param {Watcher} watcher */
function watcherEntry(watcher) {
  const { state, sent, behindEvents, behindMicroseconds, behindIsLowerBound } = watcher;
  if (state === "current") return entry(watcher, "good", "current", `${number(sent)} sent`);
  const events = `${behindIsLowerBound ? "at least " : ""}${counted(behindEvents, "event")}`;
  if (state === "listing") return entry(watcher, "warn", "still listing", events);
  if (behindEvents === 0) return entry(watcher, "warn", "reading history", `${number(sent)} sent`);
  const tone =
    behindMicroseconds >= LATE_MICROSECONDS
      ? "bad"
      : behindMicroseconds >= NOTICEABLE_MICROSECONDS
        ? "warn"
        : "good";
  return entry(watcher, tone, `${duration(behindMicroseconds)} behind`, events);
}

/** @param {Repeater} repeater */
function repeaterEntry(repeater) {
  const verdict = `${repeater.habit} every ${duration(repeater.intervalMilliseconds * 1000)}`;
  return entry(repeater, "warn", verdict, counted(repeater.requests, "request"));
}

/**
 * Rows are reused, since most of them stay as they are.
 * @param {ReturnType<typeof entry>[]} entries
 */
function drawEntries(entries) {
  list.querySelector(".empty")?.remove();
  while (list.children.length > entries.length) list.lastElementChild?.remove();
  while (list.children.length < entries.length)
    list.append(
      make(
        "li",
        "",
        make("b", "clip"),
        make("span", "lag"),
        make("span", "faint clip"),
        make("span", "faint"),
      ),
    );
  entries.forEach(({ tone, what, scope, who, verdict, figure }, index) => {
    const row = /** @type {HTMLElement} */ (list.children[index]);
    titled(row, `${what} ${scope}\n${who}`).className = `watcher ${tone}`;
    [`${what} ${scope}`, verdict, who, figure].forEach((text, i) => setText(row.children[i], text));
  });
}

/** @param {Watchers} report */
export function showWatchers({ watchers, watcherCount, behind, repeaters, repeaterCount }) {
  const late = watchers.map(watcherEntry).filter(({ tone }) => tone !== "good");
  // A moment's lag moves nobody: these go by whether they have been sent anything, then by age.
  watchers.sort((a, b) => Math.sign(b.sent) - Math.sign(a.sent) || b.id - a.id);
  const timely = watchers.map(watcherEntry).filter(({ tone }) => tone === "good");
  drawEntries([...late, ...repeaters.map(repeaterEntry), ...timely]);
  const unlisted = watcherCount - watchers.length + repeaterCount - repeaters.length;
  if (unlisted > 0)
    list.append(emptyState("li", `And ${number(unlisted)} more`, "listwatch watchers prints all."));
  const lag = behind
    ? `${number(behind)} of ${number(watcherCount)} behind`
    : `${number(watcherCount)}, all current`;
  setText(byId("watchers-note"), repeaterCount ? `${lag}; ${number(repeaterCount)} polling` : lag);
}
