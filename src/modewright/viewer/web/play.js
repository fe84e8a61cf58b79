// The live page: it sends the keys that are down, and paints the frames that come back.

const KEY_SIGNS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };
const GAME_KEYS = new Set(DATA.controls.flatMap(([, minus, plus]) => [...minus, ...plus]));
const STEP_MS = 1000 / DATA.stepsPerSecond;

const stage = new Stage($("stage"));
const held = new Set();
// Keys pressed since the last step, so that a tap between two steps still counts.
const tapped = new Set();
const keyCaps = [];
// `phase` is "loading", "ready", "running", "paused", "over" or "lost".
let match = { phase: "loading", task: DATA.startTask, frames: [] };

function enter(phase, headline = "", advice = "") {
  Object.assign(match, { phase, due: performance.now(), stale: true });
  document.body.dataset.phase = phase;
  $("banner").hidden = !headline;
  $("headline").textContent = headline;
  $("advice").textContent = advice;
  showScores(phase === "over" ? match.frames.at(-1).scores : {});
}

// The server's answer, or nothing if it failed or a restart has overtaken it.
async function ask(command, body) {
  const asker = match;
  let trouble = "The game's server has stopped.";
  try {
    const response = await fetch(command, { method: "POST", body: JSON.stringify(body) });
    if (response.ok) return await response.json().then((answer) => (asker === match ? answer : null));
    trouble = await response.text();
  } catch {
    // No answer came, which `trouble` already says.
  }
  if (asker === match) enter("lost", trouble, "Press Enter to try again.");
  return null;
}

async function restart(task = match.task) {
  $("pickers").replaceChildren(...taskPicker(task, restart));
  // Waits its turn, so that the server's newest match is also ours.
  const earlier = match.request;
  const own = (match = { task, frames: match.frames });
  enter("loading");
  own.request = Promise.resolve(earlier).then(() => own === match && ask("start", { task }));
  const answer = await own.request;
  if (!answer) return;
  Object.assign(match, { id: answer.match, frames: answer.frames, arrived: 0, request: null });
  enter("ready", DATA.about || "Ready?", "Press a control to start.");
}

async function advance() {
  const now = performance.now();
  if (match.phase !== "running" || match.request || now < match.due) return;
  const steps = Math.min(1 + Math.floor((now - match.due) / STEP_MS), DATA.mostSteps);
  match.due = Math.max(match.due + steps * STEP_MS, now);
  match.request = ask("step", { match: match.id, keys: [...new Set([...held, ...tapped])], steps });
  tapped.clear();
  const answer = await match.request;
  if (!answer) return;
  const frames = [...match.frames, ...answer.frames].slice(-THEME.TRAIL_STEPS - 2);
  Object.assign(match, { frames, arrived: performance.now(), request: null, stale: true });
  document.body.dataset.step = frames.at(-1).step;
  if (frames.at(-1).done) enter("over", "Trial over. The team scored:", "Press Enter to play again.");
}

function tick() {
  advance();
  const { frames, phase, arrived, stale } = match;
  if (frames.length && (stale || phase === "running")) {
    // Glides from the frame before to the newest one.
    const share = phase === "running" ? clamp((performance.now() - arrived) / STEP_MS, 0, 1) : 1;
    stage.paint(frames, Math.max(0, frames.length - 2 + share));
    const scores = Object.entries(frames.at(-1).scores);
    showStatus(frames.at(-1), scores.map(([name, score]) => `${name}: ${formatted(score)}`));
    match.stale = false;
  }
  requestAnimationFrame(tick);
}

function togglePause() {
  if (match.phase === "running") enter("paused", "Paused", "Press a control to go on.");
  else if (match.phase === "paused") enter("running");
}

function setKey(code, isDown) {
  if (isDown && !held.has(code)) {
    tapped.add(code);
    if (match.phase === "ready" || match.phase === "paused") {
      tapped.clear();
      tapped.add(code);
      enter("running");
    }
  }
  held[isDown ? "add" : "delete"](code);
  for (const [cap, codes] of keyCaps) cap.classList.toggle("down", codes.some((each) => held.has(each)));
}

// Shows a control's keys, and stands in for them on a touch screen.
function keyCap(codes) {
  const signs = codes.map((code) => KEY_SIGNS[code] ?? code.replace(/^(Key|Digit)/, ""));
  const cap = element("button", { tabIndex: -1, onpointerdown: () => setKey(codes[0], true) }, signs.join(" "));
  cap.onpointerup = cap.onpointerleave = () => setKey(codes[0], false);
  keyCaps.push([cap, codes]);
  return cap;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (GAME_KEYS.has(event.code)) setKey(event.code, true);
  else if (event.code === "Escape") togglePause();
  else if (event.code === "Enter" && !event.target.matches(".picker :focus-visible")) restart();
  else return;
  event.preventDefault();
});
addEventListener("keyup", (event) => setKey(event.code, false));
addEventListener("blur", () => {
  [...held].forEach((code) => setKey(code, false));
  if (match.phase === "running") togglePause();
});
$("pause").onclick = togglePause;
$("restart").onclick = () => restart();
$("controls").append(
  ...DATA.controls.map(([name, ...sides]) =>
    element("div", { className: "picker" }, element("span", {}, name), ...sides.filter((codes) => codes.length).map(keyCap))));
new ResizeObserver(() => (match.stale = true)).observe($("stage"));

showLegend(DATA.modes);
restart();
requestAnimationFrame(tick);
