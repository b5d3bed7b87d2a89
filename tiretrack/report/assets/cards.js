// The list of cards: filtering, sorting, and reviewing by key or tap.

const VIEWS = {
  Tires: isListed,
  Unreviewed: (tire) => isListed(tire) && !isKept(tire),
  Candidates: (tire) => tire.candidate && tire.decision.status === "unreviewed",
  ToCollect: (tire) => isListed(tire) && tire.decision.status !== "collected",
  Rejected: (tire) => tire.decision.status === "rejected",
  All: () => true,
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
const columns = () => getComputedStyle(byId("cards")).gridTemplateColumns.split(" ").length;
const STEP_KEYS = { arrowright: () => 1, arrowleft: () => -1, arrowdown: columns, arrowup: () => -columns() };

let view = "Tires";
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
  for (const tire of data.tires) {
    tire.shown = tire.score >= lowest && VIEWS[view](tire);
    tire.card.hidden = !tire.shown;
  }
  shown = ORDERS[byId("sort").value](data.tires.filter((tire) => tire.shown));
  const inPlace = byId("cards").querySelectorAll("article:not([hidden])");
  if (shown.some((tire, index) => tire.card !== inPlace[index])) for (const tire of shown) byId("cards").append(tire.card);
  byId("candidate-hint").hidden = !shown.some(VIEWS.Candidates);
  refresh(data.tires);
  select(current?.shown ? current : shown[0]);
}

function refresh(changed) {
  for (const { card, decision } of changed) {
    card.dataset.status = decision.status;
    card.querySelector(".status").textContent = word(decision.status);
    for (const button of card.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === decision.status);
  }
  showCounts();
  overview?.update(changed);
}

function showCounts() {
  const count = (test) => data.tires.filter(test).length;
  const fill = (selector, text) => (document.querySelector(selector).textContent = text);
  const [listed, unsaved, pending] = [count(isListed), count(isUnsaved), count(isPending)];
  const reviewed = count((tire) => tire.decision.status !== "unreviewed");
  const due = reviewed + count(VIEWS.Unreviewed);
  fill("#count", listed);
  fill("#count-to-collect", count(VIEWS.ToCollect));
  for (const tab of byId("show").children) {
    tab.querySelector("b").textContent = count(VIEWS[tab.value]);
    tab.setAttribute("aria-pressed", tab.value === view);
  }
  fill("#min-score-value", decimal(Number(byId("min-score").value).toFixed(2)));
  fill("#reviewed b", `${reviewed} / ${due}`);
  Object.assign(document.querySelector("progress"), { max: due || 1, value: reviewed });
  fill("#unsaved b", unsaved);
  fill("#saved code", `tiretrack report --review ${reviewName()}`);
  byId("none").hidden = listed > 0;
  byId("none-shown").hidden = shown.length > 0 || listed === 0;
  byId("more").hidden = !["Tires", "Unreviewed"].includes(view) || count(VIEWS.Candidates) === 0;
  byId("pending").hidden = pending + unsaved === 0;
  byId("discard").hidden = pending === 0;
  byId("unsaved").hidden = unsaved === 0;
  byId("saved").hidden = unsaved > 0;
  byId("undo").disabled = undoSteps.length === 0;
  byId("save").disabled = !data.tires.some(isDecided);
}

function showView(name) {
  view = name;
  current?.card.classList.remove("current");
  current = undefined;
  arrange();
  byId("scroller").scrollTop = 0;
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
  if (tires.some((tire) => !tire.shown)) arrange();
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
  else if (key in STEP_KEYS && !inControl) step(STEP_KEYS[key]());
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
for (const tab of byId("show").children) tab.onclick = () => showView(tab.value);
byId("to-candidates").onclick = () => {
  showView("Candidates");
  byId("filters").scrollIntoView({ block: "nearest" });
};
byId("sort").onchange = byId("min-score").oninput = arrange;
byId("language").onchange = ({ target }) => {
  translate(target.value);
  refresh(data.tires);
};
byId("undo").onclick = undo;
byId("save").onclick = () => {
  saveReview();
  showCounts();
};
byId("print").onclick = () => window.print();
byId("discard").onclick = () => {
  decide(data.tires.filter(isPending).map((tire) => [tire, tire.applied.status]));
  arrange();
};
// Another tab with the same report has decided something.
window.onstorage = () => {
  data.tires.forEach(loadDecision);
  refresh(data.tires);
};
