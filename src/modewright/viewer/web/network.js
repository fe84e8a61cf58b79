// One NPC's network, live: sensors on the left, hidden neurons by depth, and each mode's outputs.

const ROW = 15;
const SENSOR_LABELS = 128;
const OUTPUT_LABELS = 76;
const MOST_COLUMNS = 5;

// Each node's place, in the order sensors, hidden neurons, outputs.
function placesOf(diagram, width, height) {
  const [left, right] = [SENSOR_LABELS, width - OUTPUT_LABELS];
  const spread = (count, at) => ((at + 0.5) / count) * height;
  const deepest = Math.max(1, ...diagram.hidden.map((neuron) => neuron.depth));
  const count = Math.min(deepest, MOST_COLUMNS);
  const columns = diagram.hidden.map((neuron) => Math.ceil((neuron.depth / deepest) * count));
  const rows = outputRows(diagram);
  return [
    ...diagram.sensors.map((_, at) => [left, spread(diagram.sensors.length, at)]),
    ...columns.map((column, at) => {
      const fellows = columns.filter((each) => each === column).length;
      const above = columns.slice(0, at).filter((each) => each === column).length;
      return [mix(left, right, column / (count + 1)), spread(fellows, above + (column % 2 ? 0.15 : -0.15))];
    }),
    ...rows.map((row) => [right, spread(rows.at(-1) + 1, row)]),
  ];
}

// With a gap between one mode's outputs and the next's.
const outputRows = (diagram) => diagram.outputs.map((output, at) => at + output.modes[0] * 0.7);

function paintNetwork(canvas, diagram, activity, at) {
  const rows = Math.max(diagram.sensors.length, diagram.hidden.length / 2, outputRows(diagram).at(-1) + 1, 5);
  canvas.style.height = `${Math.ceil(rows * ROW)}px`;
  const { pen, width, height } = prepared(canvas);
  const places = placesOf(diagram, width, height);
  const [positive, negative, dim, raised] = ["positive", "negative", "dim", "raised"].map(cssColour);
  const valueOf = (node, step) => {
    const value = activity.alive[at] && step >= 0 ? activity.nodes[node][step] : 0;
    const sensor = diagram.sensors[node];
    return sensor && activity.alive[at] ? (value - sensor.offset) * sensor.scale : value;
  };
  for (const [source, target, weight, recurrent] of diagram.links) {
    const signal = weight * valueOf(source, recurrent ? at - 1 : at);
    const [[x0, y0], [x1, y1]] = [places[source], places[target]];
    const strength = Math.min(Math.abs(signal), 1.5) / 1.5;
    pen.globalAlpha = 0.14 + 0.7 * strength;
    pen.strokeStyle = signal > 0 ? positive : signal < 0 ? negative : dim;
    pen.lineWidth = 0.7 + 1.3 * strength;
    pen.setLineDash(recurrent ? [2, 4] : []);
    pen.beginPath();
    pen.moveTo(x0, y0);
    if (source === target) pen.bezierCurveTo(x0 - 26, y0 - 16, x0 - 26, y0 + 16, x0, y0);
    else if (x0 === x1) pen.quadraticCurveTo(x0 - 26, (y0 + y1) / 2, x1, y1);
    else pen.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
    pen.stroke();
  }
  Object.assign(pen, { font: font(10.5), textBaseline: "middle" });
  const firstOutput = places.length - diagram.outputs.length;
  places.forEach(([x, y], node) => {
    const value = valueOf(node, at);
    pen.globalAlpha = 1;
    disc(pen, x, y, 5.5, raised);
    disc(pen, x, y, 4.5 * Math.sqrt(Math.min(Math.abs(value), 1)), value > 0 ? positive : negative);
    const [sensor, output] = [diagram.sensors[node], diagram.outputs[node - firstOutput]];
    if (sensor) {
      Object.assign(pen, { textAlign: "right", fillStyle: value ? THEME.WHITE : dim });
      pen.fillText(sensor.name, x - 9, y, SENSOR_LABELS - 9);
    } else if (output) {
      const acts = output.modes.includes(activity.mode[at]);
      const fillStyle = modeColour(acts ? activity.mode[at] : output.modes[0]);
      Object.assign(pen, { textAlign: "left", fillStyle, globalAlpha: acts ? 1 : 0.45 });
      pen.fillText(output.name, x + 9, y, OUTPUT_LABELS - 9);
    }
  });
}

function sizeNote({ size: [sensors, neurons, links], ...shown }) {
  const isWhole = shown.links.length === links;
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  return `${counted(sensors, "sensor")}, ${counted(neurons, "neuron")}, ${isWhole ? "" : `${shown.links.length} of `}${counted(links, "link")}`;
}

function showSensors(diagram, activity, at) {
  if ($("sensors").diagram !== diagram) {
    const rows = diagram.sensors.map(({ name }, at) => [element("dt", {}, name, element("small", {}, diagram.meanings[at])), element("dd")]);
    Object.assign($("sensors"), { diagram }).replaceChildren(...rows.flat());
  }
  $("sensors").querySelectorAll("dd").forEach((cell, sensor) => {
    cell.textContent = activity.alive[at] ? formatted(activity.nodes[sensor][at]) : "–";
  });
}

function showActions(diagram, activity, at) {
  const rows = diagram.actions.flatMap((action) => {
    const { name, choices, low, high } = DATA.actions[action];
    const value = activity.actions[action][at];
    if (!activity.alive[at]) return [element("span", {}, name), element("b", { className: "wide" }, "–")];
    if (!choices) return gauge(name, value, (value - low) / (high - low || 1));
    return choiceRows(name, choices, value, diagram.instead ? [] : activity.choices[action].map((row) => row.map((each) => each[at])));
  });
  $("actions").replaceChildren(...rows);
}

// The allowed choice with the largest sum wins, unless `hold` keeps another. After tanh, several may all read 1.
function choiceRows(name, choices, winner, sums) {
  const own = sums.find(([choice]) => choice === winner)?.[1];
  const next = Math.max(...sums.filter(([choice, , allowed]) => allowed && choice !== winner).map(([, sum]) => sum));
  const scale = 2 * Math.max(...sums.map(([, sum]) => Math.abs(sum))) || 1;
  const lead = next > -Infinity && own >= next ? ` wins by ${own - next < 0.005 ? "under 0.01" : formatted(own - next)}` : "";
  return [
    element("span", {}, name),
    element("div", { className: "wide" }, element("b", {}, choices[winner]), lead),
    ...sums.flatMap(([choice, sum, allowed]) => gauge(choices[choice], sum, 0.5 + sum / scale, choice === winner ? "choice won" : allowed ? "choice" : "choice forbidden")),
  ];
}

// A bar from the middle to `share` of the width.
function gauge(name, value, share, className = "") {
  const bar = element("i");
  bar.style.left = `${clamp(share, 0, 0.5) * 100}%`;
  bar.style.width = `${Math.min(Math.abs(share - 0.5), 0.5) * 100}%`;
  return [element("span", { className }, name), element("div", { className: "gauge" }, bar), element("data", {}, formatted(value))];
}
