// Pods on nodes: a card for each node of a small cluster, and a map of tiles for a large one.
import {
  blank,
  byId,
  colour,
  counted,
  darkScheme,
  emptyState,
  make,
  number,
  setText,
  titled,
} from "./dom.js";
import { narrowTo } from "./filter.js";

const STATES = ["ready", "pending", "terminating", "failed", "succeeded"];
const HUES = ["sky", "indigo", "lime", "teal"];
const MOST_CARDS = 12;
const MAP_SHARE = 0.22; // of the window's height
const SMALLEST_TILE = 4;
const LARGEST_TILE = 36;

const cards = byId("places");
const map = /** @type {HTMLCanvasElement} */ (byId("map"));

/**
 * On the map.
 * @type {Place[]}
 */
let tiles = [];
let pitch = LARGEST_TILE;
let columns = 1;
let pointed = -1;
/** @type {Map<string, string>} */
let hues = new Map();

/** @param {Place} place */
const podCount = ({ counts }) => Object.values(counts).reduce((sum, count) => sum + count, 0);

/** @param {Place["pods"][number]} pod */
const ownerOf = ({ namespace, owner }) => owner && `${namespace}/${owner}`;

/**
 * Where there are few owners, each has a hue for its ready pods, so that a rollout can be seen.
 * @param {Place[]} places
 */
function assignHues(places) {
  const owners = new Set(places.flatMap(({ pods }) => pods.map(ownerOf).filter(Boolean)));
  if (owners.size > HUES.length) owners.clear();
  hues = new Map([...hues].filter(([owner]) => owners.has(owner)));
  for (const owner of owners) {
    const free = HUES.find((hue) => ![...hues.values()].includes(hue));
    if (free && !hues.has(owner)) hues.set(owner, free);
  }
}

/** @param {Place[]} places */
function drawOwners(places) {
  const owners = places.flatMap(({ pods }) => pods.map(ownerOf));
  byId("owners").replaceChildren(
    ...[...hues].map(([owner, hue]) => {
      const label = `${owner.split("/")[1]} ×${owners.filter((each) => each === owner).length}`;
      return titled(
        make("span", "", make("i", `pod ready ${hue}`), make("span", "clip", label)),
        owner,
      );
    }),
  );
}

/** @param {Place} place */
function card(place) {
  const pods = place.pods.map((each) => {
    const { name, namespace, state } = each;
    const hue = hues.get(ownerOf(each)) ?? "";
    const pod = titled(make("button", `pod ${state} ${hue}`), `${namespace}/${name}: ${state}`);
    Object.assign(pod.dataset, { name, namespace });
    return pod;
  });
  const label = titled(make("b", "clip", place.name || "No node"), place.name);
  if (place.name && place.state !== "ready") label.append(make("small", "", place.state));
  const total = make("span", "faint", number(podCount(place)));
  return make(
    "div",
    place.name ? "place" : "place unscheduled",
    label,
    make("div", "pods", ...pods),
    total,
  );
}

/**
 * Keeps the keyboard's focus on the same pod.
 * @param {Place[]} places
 */
function drawCards(places) {
  const focus = document.activeElement instanceof HTMLElement ? document.activeElement.dataset : {};
  cards.replaceChildren(...places.map(card));
  for (const pod of focus.name ? cards.querySelectorAll("button") : []) {
    if (pod.dataset.name === focus.name && pod.dataset.namespace === focus.namespace) pod.focus();
  }
}

/**
 * A tile fills from below with its pods, and the fullest node fills its own.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} index
 * @param {number} fullest
 */
function drawTile(pen, index, fullest) {
  const { counts, state } = tiles[index];
  const size = pitch - (pitch > 12 ? 2 : 1);
  const [x, y] = [(index % columns) * pitch, Math.floor(index / columns) * pitch];
  pen.fillStyle = colour("line");
  pen.fillRect(x, y, size, size);
  let floor = y + size;
  for (const podState of STATES.filter((each) => counts[each])) {
    const height = Math.max(1, (size * counts[podState]) / fullest);
    floor = Math.max(y, floor - height);
    pen.fillStyle = colour(podState);
    pen.fillRect(x, floor, size, height);
  }
  if (state === "ready" && index !== pointed) return;
  pen.strokeStyle = colour(index === pointed ? "text" : state === "cordoned" ? "amber" : "rose");
  pen.lineWidth = 2;
  pen.strokeRect(x + 1, y + 1, size - 2, size - 2);
}

function caption() {
  const place = tiles[pointed];
  if (!place) return "Each tile is a node, filled by its pods.";
  const pods = STATES.filter((state) => place.counts[state]).map(
    (state) => `${place.counts[state]} ${state}`,
  );
  return `${place.name} (${place.state}): ${pods.join(", ") || "no pods"}`;
}

function drawMap() {
  if (map.hidden) return;
  const width = map.clientWidth;
  const fitting = Math.floor(Math.sqrt((width * innerHeight * MAP_SHARE) / tiles.length));
  pitch = Math.max(SMALLEST_TILE, Math.min(LARGEST_TILE, fitting));
  columns = Math.max(1, Math.floor(width / pitch));
  const height = Math.ceil(tiles.length / columns) * pitch;
  map.style.height = `${height}px`;
  const pen = blank(map, width, height);
  const fullest = tiles.reduce((most, place) => Math.max(most, podCount(place)), 1);
  tiles.forEach((_, index) => drawTile(pen, index, fullest));
  setText(byId("map-caption"), caption());
}

/** @param {string} state */
const swatch = (state) => (state === "ready" && hues.size > 0 ? "" : make("i", `pod ${state}`));

/** @param {Place[]} places */
function drawTotals(places) {
  const totals = STATES.map((state) =>
    places.reduce((sum, { counts }) => sum + (counts[state] ?? 0), 0),
  );
  const entries = STATES.flatMap((state, i) =>
    totals[i] ? [make("span", "", swatch(state), `${number(totals[i])} ${state}`)] : [],
  );
  const waiting = places.find(({ name }) => !name);
  if (waiting) entries.push(make("span", "warn", `${number(podCount(waiting))} unscheduled`));

  const nodesThatAre = (/** @type {string} */ state) =>
    places.filter((place) => place.state === state).length;
  for (const state of ["not ready", "cordoned", "missing"].filter(nodesThatAre))
    entries.push(
      make(
        "span",
        state === "cordoned" ? "warn" : "bad",
        `${counted(nodesThatAre(state), "node")} ${state}`,
      ),
    );
  byId("legend").replaceChildren(...entries);

  const nodes = places.length - nodesThatAre("missing") - nodesThatAre("unscheduled");
  const pods = totals.reduce((sum, count) => sum + count);
  setText(byId("placement-note"), `${counted(pods, "pod")}, ${counted(nodes, "node")}`);
}

const byName = new Intl.Collator("en", { numeric: true });

/** @param {Placement} placement */
export function showPlacement({ named, places }) {
  const isSmall = named && places.length <= MOST_CARDS;
  places.sort((a, b) => Number(!a.name) - Number(!b.name) || byName.compare(a.name, b.name));
  tiles = isSmall ? [] : places.filter(({ name }) => name);
  map.hidden = byId("map-caption").hidden = tiles.length === 0;
  const carded = isSmall ? places : [];
  assignHues(carded);
  drawCards(carded);
  drawOwners(carded);
  if (places.length === 0)
    cards.append(emptyState("div", "No nodes, and no pods", "listwatch up simulates three nodes."));
  drawMap();
  drawTotals(places);
}

/** @param {number} index */
function point(index) {
  if (index === pointed) return;
  pointed = index;
  drawMap();
}

map.addEventListener("pointermove", ({ offsetX, offsetY }) =>
  point(Math.floor(offsetY / pitch) * columns + Math.min(columns - 1, Math.floor(offsetX / pitch))),
);
map.addEventListener("pointerleave", () => point(-1));
map.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: columns, ArrowUp: -columns }[event.key];
  if (!step) return;
  event.preventDefault();
  point(Math.max(0, Math.min(tiles.length - 1, pointed + step)));
});
cards.addEventListener("click", ({ target }) => {
  const { name, namespace = "" } =
    target instanceof HTMLElement ? target.dataset : /** @type {DOMStringMap} */ ({});
  if (name) narrowTo("pods", namespace, name);
});
addEventListener("resize", drawMap);
darkScheme.addEventListener("change", drawMap);
