// The list of cards: filtering, sorting, and reviewing by key or tap.

const FILTERS = {
  tires: (tire) => !tire.candidate || isKept(tire),
  candidates: (tire) => tire.candidate,
  unreviewed: (tire) => tire.decision.status === "unreviewed",
  toCollect: (tire) => isListed(tire) && tire.decision.status !== "collected",
  rejected: (tire) => tire.decision.status === "rejected",
  all: () => true,
};
const ascending = (key) => (tires) => [...tires].sort((a, b) => key(a) - key(b));
const ORDERS = {
  number: (tires) => tires,
  scoreDown: ascending((tire) => -tire.score),
  scoreUp: ascending((tire) => tire.score),
  views: ascending((tire) => -tire.views),
  route: nearestNext,
};
const STATUS_KEYS = { y: "confirmed", s: "confirmed", n: "rejected", c: "collected" };
const STEP_KEYS = { arrowright: 1, arrowdown: 1, j: 1, arrowleft: -1, arrowup: -1, k: -1 };

let shown = [];
let current;
let overview;

// A walking order: from each tire to the nearest one that is left.
function nearestNext(tires) {
  const left = tires.filter((tire) => tire.place);
  const route = left.splice(0, 1);
  while (left.length) {
    const [latitude, longitude] = route.at(-1).place;
    const shrink = Math.cos((latitude * Math.PI) / 180);
    const gaps = left.map(({ place }) => (place[0] - latitude) ** 2 + ((place[1] - longitude) * shrink) ** 2);
    route.push(...left.splice(gaps.indexOf(Math.min(...gaps)), 1));
  }
  return [...route, ...tires.filter((tire) => !tire.place)];
}

// Run when a control changes, not after a decision: a card must not jump away from under a finger.
function arrange() {
  const lowest = Number(byId("min-score").value);
  const wanted = FILTERS[byId("show").value];
  for (const tire of data.tires) {
    tire.shown = tire.score >= lowest && wanted(tire);
    tire.card.hidden = !tire.shown;
  }
  shown = ORDERS[byId("sort").value](data.tires.filter((tire) => tire.shown));
  const inPlace = byId("cards").querySelectorAll("article:not([hidden])");
  if (shown.some((tire, index) => tire.card !== inPlace[index])) for (const tire of shown) byId("cards").append(tire.card);
  byId("candidate-hint").hidden = !shown.some((tire) => tire.candidate);
  refresh(data.tires);
  select(current?.shown ? current : shown[0]);
}

function refresh(changed) {
  for (const { card, decision } of changed) {
    card.dataset.status = decision.status;
    card.querySelector(".status").textContent = word(decision.status);
    for (const button of card.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === decision.status);
  }
  const count = (test) => data.tires.filter(test).length;
  const listed = count(isListed);
  const pending = count(isPending);
  byId("count").textContent = listed;
  byId("count-unreviewed").textContent = count((tire) => isListed(tire) && !isKept(tire));
  byId("count-to-collect").textContent = count(FILTERS.toCollect);
  for (const option of byId("show").options) option.textContent = `${word(option.dataset.t)} (${count(FILTERS[option.value])})`;
  byId("min-score-value").textContent = decimal(Number(byId("min-score").value).toFixed(2));
  byId("none").hidden = listed > 0;
  byId("none-shown").hidden = shown.length > 0 || listed === 0;
  byId("pending-count").textContent = pending;
  byId("pending").hidden = byId("discard").hidden = pending === 0;
  byId("undo").disabled = undoSteps.length === 0;
  byId("save").disabled = !data.tires.some(isDecided);
  overview?.update(changed);
}

function select(tire, reveal) {
  current?.card.classList.remove("current");
  current = tire;
  tire?.card.classList.add("current");
  if (reveal) tire?.card.scrollIntoView({ block: "nearest" });
  overview?.point(tire);
}

function step(by) {
  select(shown[shown.indexOf(current) + by] ?? current, true);
}

function review(changes) {
  decide(changes);
  refresh(changes.map(([tire]) => tire));
}

function undo() {
  const tires = undoDecision();
  refresh(tires);
  if (tires[0]?.shown) select(tires[0], true);
}

function onCardClick(tire, event) {
  select(tire);
  const { target } = event;
  if (target.matches("button")) review([[tire, target.value === tire.decision.status ? "unreviewed" : target.value]]);
  if (target.matches(".on-map")) {
    event.preventDefault();
    byId("map").scrollIntoView({ block: "nearest" });
    overview.point(tire, true);
  }
}

function onKey(event) {
  const key = event.key.toLowerCase();
  const inControl = event.target.matches("select, input");
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  if (key === "z") undo();
  else if (key in STEP_KEYS && !(inControl && key.startsWith("arrow"))) step(STEP_KEYS[key]);
  else if (key in STATUS_KEYS && current) {
    if (!event.repeat) {
      review([[current, STATUS_KEYS[key]]]);
      step(1);
    }
  } else return;
  event.preventDefault();
}

document.documentElement.classList.add("js");
byId("cards").querySelectorAll("article").forEach((card, index) => {
  const tire = Object.assign(data.tires[index], { card });
  loadDecision(tire);
  card.onclick = (event) => onCardClick(tire, event);
});
translate(preferredLanguage());
if (byId("map")) overview = createMap((tire) => select(tire, true));
arrange();

document.onkeydown = onKey;
byId("show").onchange = byId("sort").onchange = byId("min-score").oninput = arrange;
byId("language").onchange = ({ target }) => {
  translate(target.value);
  refresh(data.tires);
};
byId("undo").onclick = undo;
byId("save").onclick = saveReview;
byId("print").onclick = () => window.print();
byId("discard").onclick = () => review(data.tires.filter(isPending).map((tire) => [tire, tire.applied.status]));
// Another tab with the same report has decided something.
window.onstorage = () => {
  data.tires.forEach(loadDecision);
  refresh(data.tires);
};
