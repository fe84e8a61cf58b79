// What the pages are built from. A page's scripts are joined into one module.

const $ = (id) => document.getElementById(id);
const DATA = JSON.parse($("data").textContent);
const THEME = DATA.theme;
const TURN = 2 * Math.PI;
const MOST_BUTTONS = 5;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mix = (from, to, share) => from + (to - from) * share;
const modeColour = (mode) => THEME.MODE_COLOURS[mode % THEME.MODE_COLOURS.length];
const cssColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const font = (size, weight = 400) => `${weight} ${size}px system-ui, sans-serif`;

function formatted(number) {
  const digits = Math.abs(number) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return (number + 0).toLocaleString("en", digits);
}

// Strings among the children become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Rebuilds a part of the page only when what it shows has changed.
function refill(parent, content, build) {
  const key = JSON.stringify(content);
  if (parent.shown !== key) parent.replaceChildren(...content.flatMap(build));
  parent.shown = key;
}

// A cleared canvas at the screen's resolution, with a pen that works in CSS pixels.
function prepared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const across = Math.round(width * devicePixelRatio);
  const down = Math.round(height * devicePixelRatio);
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineCap = pen.lineJoin = "round";
  return { pen, width, height };
}

function disc(pen, x, y, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, Math.abs(radius), 0, TURN);
  pen.fill();
}

function polygon(pen, numbers, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  for (let at = 0; at < numbers.length; at += 2) pen.lineTo(numbers[at], numbers[at + 1]);
  pen.fill();
}

function line(pen, x0, y0, x1, y1, width, colour) {
  Object.assign(pen, { lineWidth: width, strokeStyle: colour });
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
}

// A choice among [value, name] pairs; nothing if there is no choice to make.
function picker(label, options, chosen, choose) {
  if (options.length < 2) return [];
  const buttons = () =>
    options.map(([value, name]) =>
      element("button", { ariaPressed: value === chosen, onclick: () => choose(value) }, name));
  const list = () =>
    element(
      "select",
      { ariaLabel: label, onchange: (event) => choose(options[event.target.selectedIndex][0]) },
      ...options.map(([value, name]) => element("option", { selected: value === chosen }, name)));
  const choices = options.length > MOST_BUTTONS ? [list()] : buttons();
  const group = { className: "picker", role: "group", ariaLabel: label };
  return [element("div", group, element("span", {}, label), ...choices)];
}

const taskPicker = (chosen, choose, label = "task") =>
  picker(label, DATA.trialTasks.map((task) => [task, DATA.tasks[task]]), chosen, choose);

function showStatus(frame, otherwise = []) {
  const texts = frame.shapes.filter((shape) => shape.kind === "Text").map((shape) => `${shape.text}`);
  const changing = DATA.trialTasks.length < DATA.tasks.length ? [`Task: ${DATA.tasks[frame.task]}`] : [];
  refill($("status"), [...changing, ...(texts.length ? texts : otherwise)], (text) => {
    const [, name, value] = text.match(/^(.*?): (.*)$/s) ?? [];
    if (name === undefined) return element("div", {}, text);
    return element("div", {}, element("small", {}, name), element("b", {}, value));
  });
}

// Names what is on the screen.
function showFacts(brain, stage) {
  const facts = [["run", DATA.run], ["brain", brain], [DATA.stageNoun, stage], ["changed rules", DATA.rules || "none"]];
  refill($("facts"), facts.filter(([, value]) => value), ([name, value]) => element("span", {}, `${name} `, element("b", {}, value)));
}

function showLegend(modes) {
  refill($("legend"), modes.length > 1 ? modes.slice(0, THEME.MODE_COLOURS.length) : [], (name, mode) => {
    const dot = element("i");
    dot.style.background = modeColour(mode);
    return element("div", {}, dot, name);
  });
}

function showScores(scores, list = $("scores")) {
  refill(list, Object.entries(scores), ([name, score]) => [
    element("dt", {}, name),
    element("dd", { title: score }, formatted(score)),
  ]);
}
