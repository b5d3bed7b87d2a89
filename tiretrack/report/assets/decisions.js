// What the reader decided. Each decision is stored under its footage, frame and box, so it outlasts a
// reload, and a report that is rebuilt with more videos.

const REVIEW_FORMAT = 1;
const undoSteps = [];

const storageKey = ({ digest, frame, box }) => `tiretrack/${REVIEW_FORMAT}/${digest}/${frame}/${box}`;

function withStorage(action) {
  try {
    action(window.localStorage);
  } catch {
    byId("no-storage").hidden = false;
  }
}

function loadDecision(tire) {
  tire.decision = tire.applied;
  withStorage((storage) => {
    for (const anchor of tire.anchors) {
      const stored = JSON.parse(storage.getItem(storageKey(anchor)));
      if (stored && stored.at > tire.decision.at) tire.decision = stored;
    }
  });
}

function setStatus(tire, status) {
  // Later than what it replaces, even when this device's clock is behind a colleague's.
  tire.decision = { status, at: Math.max(Date.now(), tire.decision.at + 1) };
  withStorage((storage) => storage.setItem(storageKey(tire.anchors[0]), JSON.stringify(tire.decision)));
}

// `changes` holds pairs of a tire and its new status, which one undo takes back together.
function decide(changes) {
  undoSteps.push(changes.map(([tire]) => [tire, tire.decision.status]));
  for (const [tire, status] of changes) setStatus(tire, status);
}

function undoDecision() {
  const changes = undoSteps.pop() ?? [];
  for (const [tire, status] of changes) setStatus(tire, status);
  return changes.map(([tire]) => tire);
}

const isPending = (tire) => tire.decision.status !== tire.applied.status;
const isKept = (tire) => ["confirmed", "collected"].includes(tire.decision.status);
const isListed = (tire) => isKept(tire) || (tire.decision.status === "unreviewed" && !tire.candidate);
const isDecided = (tire) => tire.decision.at > 0 || tire.decision.status !== "unreviewed";

function saveReview() {
  const lines = data.tires.filter(isDecided).map(({ number, anchors: [anchor], decision }) =>
    JSON.stringify({ tire_id: number, source: data.sources[anchor.digest], ...anchor, ...decision }));
  const text = `{"format": ${REVIEW_FORMAT}, "decisions": [\n${lines.join(",\n")}\n]}\n`;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = "tiretrack-review.json";
  link.click();
}
