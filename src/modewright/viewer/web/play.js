// The play page: it sends the keys that are down, and paints the frames that come back.

const STEP_MS = 1000 / DATA.stepsPerSecond;
const NEWS_SECONDS = 3;
const LOOK_SECONDS = 1;

const stage = new Stage($("stage"));
const controls = new Controls(resume);
// `phase` is "loading", "ready", "running", "paused", "over" or "lost".
const match = { phase: "loading", id: -1, frames: [], news: { text: "", until: 0 } };
// One request at a time, so that answers come in order.
let queue = Promise.resolve();

const newest = () => match.frames.at(-1);
const place = () => ({ match: match.id, step: newest()?.step ?? 0 });

function enter(phase, trouble) {
  Object.assign(match, { phase, due: performance.now(), stale: true });
  const status = newest()?.status;
  const result = !status ? "Game over" : status.won === null ? "A draw" : status.won ? "You won!" : "You lost";
  const [headline, advice] = {
    loading: ["Starting", ""],
    ready: ["Ready?", "Press one of the controls shown to start."],
    running: ["Playing", ""],
    paused: ["Paused", "Press a control to go on."],
    over: [result, status ? "Restart to play again." : "This game names no winner. Restart to play again."],
    lost: [newest()?.done ? result : "No connection", trouble],
  }[phase];
  document.body.dataset.phase = phase;
  $("headline").textContent = headline;
  $("headline").className = phase === "over" ? ({ true: "positive", false: "negative" }[status?.won] ?? "") : "";
  $("advice").textContent = advice;
  $("restart").className = phase === "over" ? "primary" : "";
  $("scores-card").hidden = phase !== "over";
  showScores(newest()?.scores ?? {});
  if (phase !== "running") controls.tapped.clear();
}

// An answer that names a match replaces ours: we have restarted, reloaded, or missed some steps.
function ask(command, body) {
  const send = async () => {
    const { answer, trouble } = await post(command, body(), "Run modewright play again, and use the page that it opens.");
    if (trouble) return enter("lost", trouble);
    const replaces = "match" in answer;
    if (replaces) {
      Object.assign(match, { id: answer.match, task: answer.task, frames: [], news: { text: "", until: 0 } });
      $("pickers").replaceChildren(...taskPicker(answer.task, restart, "NPCs' task"));
    }
    answer.frames.forEach(receive);
    if (newest().done) enter("over");
    else if (replaces || match.phase === "lost") enter(newest().step ? "paused" : "ready");
  };
  return (queue = queue.then(send));
}

function receive(frame) {
  const text = frame.status?.news;
  if (text && (frame.done || text !== newest()?.status.news)) match.news = { text, until: frame.step + NEWS_SECONDS * DATA.stepsPerSecond };
  else if (frame.done) match.news.text = "";
  Object.assign(match, { frames: [...match.frames.slice(-THEME.TRAIL_STEPS - 1), frame], arrived: performance.now(), stale: true });
  document.body.dataset.step = frame.step;
}

function restart(task) {
  enter("loading");
  ask("start", () => ({ task }));
}

async function advance() {
  const now = performance.now();
  if (match.phase !== "running" || match.waiting || now < match.due) return;
  const steps = Math.min(1 + Math.floor((now - match.due) / STEP_MS), DATA.mostSteps);
  Object.assign(match, { due: Math.max(match.due + steps * STEP_MS, now), waiting: true });
  await ask("step", () => ({ ...place(), keys: controls.take(), steps }));
  match.waiting = false;
}

function tick() {
  advance();
  const { frames, phase, arrived, stale, news } = match;
  if (frames.length && (stale || phase === "running")) {
    // Glides from the frame before to the newest one.
    const share = phase === "running" ? clamp((performance.now() - arrived) / STEP_MS, 0, 1) : 1;
    stage.paint(frames, Math.max(0, frames.length - 2 + share));
    const { scores, status, step } = newest();
    showStatus(newest(), Object.entries(scores).map(([name, score]) => `${name}: ${formatted(score)}`));
    refill($("goal"), status ? [status.goal] : [], String);
    refill($("news"), step < news.until && phase !== "lost" ? [news.text] : [], String);
    match.stale = false;
  }
  requestAnimationFrame(tick);
}

function resume() {
  if (match.phase === "ready" || match.phase === "paused") enter("running");
}

function pause() {
  controls.releaseAll();
  if (match.phase === "running") enter("paused");
}

const togglePause = () => (match.phase === "running" ? pause() : resume());

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const confirms = ["Enter", "Space"].includes(event.code) && event.target === document.body && !event.repeat;
  if (controls.codes.has(event.code)) controls.set(event.code, true);
  else if (event.code === "Escape") togglePause();
  else if (confirms && event.code === "Enter" && match.phase === "over") restart(match.task);
  else if (confirms) resume();
  else return;
  event.preventDefault();
});
addEventListener("keyup", (event) => controls.set(event.code, false));
// A button that kept the focus would take Space and Enter from the game.
addEventListener("click", (event) => event.target.closest?.("button")?.blur());
addEventListener("blur", pause);
document.addEventListener("visibilitychange", pause);
$("controls-card").oncontextmenu = () => false;
$("pause").onclick = togglePause;
$("restart").onclick = () => restart(match.task);
new ResizeObserver(() => (match.stale = true)).observe($("stage"));

$("about").textContent = DATA.about;
showFacts(DATA.brain, DATA.stage);
showLegend(DATA.modes);
// While we wait, the server may stop or come back, and another tab may play on.
whileVisible(LOOK_SECONDS, () => match.phase !== "running" && ask("look", place));
requestAnimationFrame(tick);
