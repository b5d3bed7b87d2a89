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

// `savedAt` is the time of the tire's last decision that went into a file.
function store(tire, decision) {
  tire.decision = decision;
  withStorage((storage) => {
    for (const anchor of tire.anchors) storage.removeItem(storageKey(anchor));
    if (decision !== tire.applied) storage.setItem(storageKey(tire.anchors[0]), JSON.stringify(decision));
  });
}

function setStatus(tire, status) {
  const { at, savedAt } = tire.decision;
  // A slip that is taken back before it is saved leaves no trace, or it would overrule a colleague's review.
  if (status === tire.applied.status && !savedAt) store(tire, tire.applied);
  // Later than what it replaces, even when this device's clock is behind a colleague's.
  else store(tire, { status, at: Math.max(Date.now(), at + 1), savedAt });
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
const isUnsaved = (tire) => tire.decision !== tire.applied && tire.decision.savedAt !== tire.decision.at;

// Named by its last decision, so that yesterday's file in the Downloads folder is not taken for today's.
function reviewName() {
  const latest = new Date(data.tires.reduce((at, tire) => Math.max(at, tire.decision.at), 0));
  return `review-${latest.toLocaleString("sv").replace(" ", "-").replace(/[^\d-]/g, "")}.json`;
}

function saveReview() {
  const lines = data.tires.filter(isDecided).map(({ number, anchors: [anchor], decision: { status, at } }) =>
    JSON.stringify({ tire_id: number, source: data.sources[anchor.digest], ...anchor, status, at }));
  const text = `{"format": ${REVIEW_FORMAT}, "decisions": [\n${lines.join(",\n")}\n]}\n`;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = reviewName();
  link.click();
  for (const tire of data.tires.filter(isUnsaved)) store(tire, { ...tire.decision, savedAt: tire.decision.at });
}
