// The replay page: which trial is on, where in it we are, and which NPC is selected.

const REST_SECONDS = 1.5;

const view = new Stage($("stage"));
const choice = { point: 0, team: 0, trial: 0 };
const state = { time: 0, playing: !matchMedia("(prefers-reduced-motion)").matches, npc: 0, picked: false, stale: true };
let replay = null;

const stageName = (stage) => (DATA.stages.length > 1 ? new Map(DATA.stages).get(stage) : "");
const stageNote = (stage) => stageName(stage) && `, ${DATA.stageNoun} ${stageName(stage)}`;
const lastFrame = () => replay.frames.length - 1;

// `changes` replace parts of the page's data.
function showReplays(changes) {
  Object.assign(DATA, changes);
  $("front-stage").textContent = stageNote(DATA.start.stage);
  if (DATA.points.length) setUpFront(() => choose({}));
  choose({ ...DATA.start, task: choice.task ?? DATA.start.task, point: 0 });
}

async function choose(changes) {
  Object.assign(choice, changes);
  choice.team = DATA.points[choice.point]?.team ?? choice.team;
  const team = DATA.teams[choice.team];
  const fits = (keys) => team.trials.filter((trial) => keys.every((key) => trial[key] === choice[key]));
  // A team from the front has fewer trials than the champion.
  const [trial] = [...fits(["task", "stage", "trial"]), ...fits(["task"])];
  Object.assign(choice, { stage: trial.stage, trial: trial.trial });
  const stages = DATA.stages.filter(([stage]) => team.trials.some((each) => each.stage === stage));
  const trials = fits(["task", "stage"]).map((each) => [each.trial, `${each.trial + 1}`]);
  $("pickers").replaceChildren(
    ...taskPicker(choice.task, (task) => choose({ task })),
    ...picker(DATA.stageNoun, stages, choice.stage, (stage) => choose({ stage })),
    ...picker("trial", trials, choice.trial, (number) => choose({ trial: number })));
  if (DATA.points.length) showFront(choice.point, (point) => choose({ point }));
  showFacts(choice.team ? DATA.points.find((point) => point.team === choice.team).name : DATA.brain, stageName(trial.stage));
  if (choice.wanted === trial) return;
  choice.wanted = trial;
  const unpacked = await unpack(trial.packed);
  if (choice.wanted === trial) load(team, trial, unpacked);
}

function load(team, trial, unpacked) {
  replay = { ...unpacked, team, hits: hitsIn(unpacked.frames) };
  Object.assign(state, { time: 0, stale: true, npc: state.picked ? state.npc : mostInView(replay) });
  $("scrub").max = lastFrame();
  const part = trial.steps > lastFrame() ? `; ${lastFrame()} of ${trial.steps} steps shown` : "";
  $("trial-name").textContent = `trial ${trial.trial + 1} of seed ${DATA.seed}${stageNote(trial.stage)}${part}`;
  showScores(trial.scores);
  $("scores-card").hidden = !Object.keys(trial.scores).length;
  showLegend(team.diagrams.map((diagram) => diagram.modes).sort((one, other) => other.length - one.length)[0]);
  $("roster").replaceChildren(
    ...replay.npcs.map((_, npc) => element("button", { ariaLabel: `NPC ${npc}`, onclick: () => select(npc) }, npc)));
}

// The camera follows the selected NPC, so the first selection is one that stays near the action.
function mostInView({ frames, npcs }) {
  const counts = npcs.map(() => 0);
  for (const frame of frames) {
    const [x, y, halfWidth, halfHeight] = frame.view;
    for (const body of bodiesOf(frame)) {
      if (body.npc !== null) counts[body.npc] += Math.abs(body.x - x) < halfWidth && Math.abs(body.y - y) < halfHeight;
    }
  }
  return counts.indexOf(Math.max(...counts));
}

function select(npc) {
  if (npc !== null) Object.assign(state, { npc, picked: true, stale: true });
}

function seek(time) {
  if (replay) Object.assign(state, { time: clamp(time, 0, lastFrame()), playing: false, stale: true });
}

function togglePause() {
  const time = replay && state.time >= lastFrame() && !state.playing ? 0 : Math.floor(state.time);
  Object.assign(state, { time, playing: !state.playing, stale: true });
}

function paint() {
  const time = Math.min(state.time, lastFrame());
  const at = Math.floor(time);
  const [frame, activity, picture] = [replay.frames[at], replay.npcs[state.npc], replay.pictureAt(at)];
  if (picture) view.showPicture(picture);
  else view.paint(replay.frames, time, state.npc, (sensor) => activity.lit.get(sensor)?.[at]);
  showStatus(frame, picture || frame.shapes.length ? [] : ["This game draws nothing."]);
  paintScrubber($("hits"), replay.hits, time, lastFrame());
  $("scrub").value = at;
  $("clock").value = `${at} / ${lastFrame()}`;
  $("pause").classList.toggle("is-paused", !state.playing);
  if (state.stale || at !== state.inspected) inspect(activity, at);
  Object.assign(state, { stale: false, inspected: at });
}

function inspect(activity, at) {
  const diagram = replay.team.diagrams[state.npc] ?? replay.team.diagrams[0];
  replay.npcs.forEach(({ alive, mode }, npc) => {
    const button = $("roster").children[npc];
    Object.assign(button, { className: alive[at] ? "" : "out", ariaPressed: npc === state.npc });
    button.style.background = modeColour(mode[at]);
  });
  const acting = diagram.modes.length > 1 ? `acts in ${diagram.modes[activity.mode[at]]}` : "has one mode";
  $("acting").textContent = `NPC ${state.npc}${diagram.role && ` (${diagram.role})`} ${activity.alive[at] ? diagram.instead ?? acting : "is out"}`;
  $("size").textContent = sizeNote(diagram);
  $("modes-card").hidden = diagram.modes.length < 2;
  $("modes-title").textContent = activity.preferences.length ? "Mode preferences over time" : "Mode over time";
  showActions(diagram, activity, at);
  showSensors(diagram, activity, at);
  paintModes($("modes"), activity, diagram.preferring, at);
  paintNetwork($("network"), diagram, activity, at);
}

function tick(now) {
  const seconds = Math.min((now - (state.then ?? now)) / 1000, 0.25);
  state.then = now;
  if (replay && state.playing) {
    const rate = DATA.stepsPerSecond * $("speed").value;
    state.time += seconds * rate;
    if (state.time > lastFrame() + REST_SECONDS * rate) state.time = 0;
  }
  if (replay && (state.playing || state.stale)) paint();
  requestAnimationFrame(tick);
}

const stepBy = (steps) => replay && seek(Math.min(Math.floor(state.time), lastFrame()) + steps);
$("back").onclick = () => stepBy(-1);
$("forward").onclick = () => stepBy(1);
$("pause").onclick = togglePause;
$("scrub").oninput = (event) => seek(event.target.valueAsNumber);
$("modes").onclick = (event) => replay && seek(Math.floor((event.offsetX / event.target.clientWidth) * replay.frames.length));
$("stage").onclick = (event) => select(view.npcAt(event.offsetX, event.offsetY));
$("stage").onpointermove = (event) => {
  event.target.style.cursor = view.npcAt(event.offsetX, event.offsetY) === null ? "" : "pointer";
};
addEventListener("keydown", (event) => {
  const command = { Space: togglePause, ArrowLeft: () => stepBy(-1), ArrowRight: () => stepBy(1) }[event.code];
  if (!command || event.altKey || event.metaKey) return;
  // Some browsers would still open a list, or press a button, that has the focus.
  if (event.code === "Space") event.target.blur();
  event.preventDefault();
  command();
});
new ResizeObserver(() => (state.stale = true)).observe($("stage"));

requestAnimationFrame(tick);
