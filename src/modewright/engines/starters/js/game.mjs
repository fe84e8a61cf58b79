// Hunters chase a prey around a square field. Edit this into your own game.
import { trials } from "./modewright.mjs";

const GAME = {
  name: "chase",
  about: "The field is 20 by 20 metres, x to the right and y down. A tick is 0.1 s.",
  steps_per_second: 10,
  tasks: ["chase"],
  team: "hunters",
  sensors: [
    { name: "prey_x", about: "the prey's x minus mine", scale: 0.1 },
    { name: "prey_y", about: "the prey's y minus mine", scale: 0.1 },
    { name: "stamina", about: "ticks of dashing left", offset: 10, scale: 0.1 },
  ],
  actions: [
    { name: "move_x", about: "share of full speed", low: -1, high: 1 },
    { name: "move_y", about: "share of full speed", low: -1, high: 1 },
    { name: "gait", about: "a dash is twice as fast, but with no stamina it crawls", choices: ["walk", "dash"] },
  ],
  objectives: [
    { name: "catches", goal: "maximise", worst: 0, best: 20 },
    { name: "dashes", goal: "record", about: "ticks spent dashing" },
  ],
  rules: { hunters: { value: 2, low: 1, high: 16 }, prey_speed: { value: 0.2, about: "metres a tick" } },
};

const inField = (x) => Math.min(Math.max(x, 0), 20);

// One trial. For the same seed to give the same scores, draw only from `trial.random`.
async function play(trial) {
  const place = () => ({ x: 20 * trial.random(), y: 20 * trial.random() });
  const hunters = trial.npcs.map((brain) => ({ brain, ...place(), stamina: 20, dashes: 0 }));
  let prey = place(), catches = 0;
  trial.score("catches", catches);
  for (let tick = 0; tick < 200; tick++) {
    for (const hunter of hunters) {
      const sensors = [prey.x - hunter.x, prey.y - hunter.y, hunter.stamina];
      const actions = hunter.brain.step(sensors, trial.task);
      const dashing = actions[2] === 1, speed = !dashing ? 0.25 : hunter.stamina >= 1 ? 0.5 : 0.1;
      hunter.stamina = dashing ? Math.max(hunter.stamina - 1, 0) : Math.min(hunter.stamina + 0.5, 20);
      hunter.dashes += actions[2];
      hunter.x = inField(hunter.x + speed * actions[0]);
      hunter.y = inField(hunter.y + speed * actions[1]);
      if (Math.abs(prey.x - hunter.x) < 1 && Math.abs(prey.y - hunter.y) < 1) {
        trial.score("catches", ++catches); // at once, so that the search can tell which steps paid
        prey = place();
      }
    }
    prey.x = inField(prey.x + trial.rules.prey_speed * (2 * trial.random() - 1));
    prey.y = inField(prey.y + trial.rules.prey_speed * (2 * trial.random() - 1));
    if (trial.shown) await show(hunters, prey);
  }
  hunters.forEach((hunter, npc) => trial.score("dashes", hunter.dashes, npc));
}

// What `modewright watch` shows.
function show(hunters, prey) {
  const rows = Array.from({ length: 21 }, () => Array(21).fill(" ."));
  rows[Math.round(prey.y)][Math.round(prey.x)] = " o";
  for (const hunter of hunters) rows[Math.round(hunter.y)][Math.round(hunter.x)] = " H";
  console.log("\x1b[H\x1b[J" + rows.map((row) => row.join("")).join("\n"));
  return new Promise((resolve) => setTimeout(resolve, 50));
}

for await (const trial of trials(GAME)) await play(trial);
