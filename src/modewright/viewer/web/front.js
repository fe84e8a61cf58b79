// A run's final population on two of its objectives.

const PLOT = { left: 44, right: 326, top: 12, bottom: 154 };
// A click may mean any point this near.
const NEAR = 8;

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS($("front").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// An axis on which better scores lie towards `best`, with round numbers for ticks.
function axisOf(objective, worst, best) {
  const scores = DATA.points.map((point) => point.scores[objective]);
  const [least, most] = [Math.min(...scores), Math.max(...scores)];
  const rough = (most - least || 1) / 4;
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const [first, last] = [Math.floor(least / step), Math.max(Math.ceil(most / step), Math.floor(least / step) + 1)];
  const ends = DATA.objectives[objective].sign > 0 ? [worst, best] : [best, worst];
  return {
    place: (score) => mix(...ends, (score / step - first) / (last - first)),
    ticks: Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step),
  };
}

// `chosen` and what `choose` is given are indices into the points.
function showFront(chosen, choose) {
  const [across, up] = [$("x-axis").selectedIndex, $("y-axis").selectedIndex];
  const [x, y] = [axisOf(across, PLOT.left, PLOT.right), axisOf(up, PLOT.bottom, PLOT.top)];
  const grid = [
    ...x.ticks.flatMap((tick) => [
      svgElement("line", { x1: x.place(tick), x2: x.place(tick), y1: PLOT.top, y2: PLOT.bottom }),
      svgElement("text", { x: x.place(tick), y: PLOT.bottom + 19, "text-anchor": "middle" }, formatted(tick)),
    ]),
    ...y.ticks.flatMap((tick) => [
      svgElement("line", { x1: PLOT.left, x2: PLOT.right, y1: y.place(tick), y2: y.place(tick) }),
      svgElement("text", { x: PLOT.left - 10, y: y.place(tick) + 3, "text-anchor": "end" }, formatted(tick)),
    ]),
  ];
  const places = DATA.points.map(({ scores }) => [x.place(scores[across]), y.place(scores[up])]);
  const dots = DATA.points.map(({ name, team }, index) => {
    const look = { r: team === null ? 2.5 : 4.5, class: team === null ? "" : team ? "replayed" : "champion" };
    return svgElement("circle", { cx: places[index][0], cy: places[index][1], ...look }, svgElement("title", {}, name));
  });
  const layers = ["", "replayed", "champion"].flatMap((kind) => dots.filter((dot) => dot.getAttribute("class") === kind));
  const ring = svgElement("circle", { cx: places[chosen][0], cy: places[chosen][1], r: NEAR, class: "ring" });
  $("front").replaceChildren(...grid, ...layers, ring);
  $("front").onclick = (event) => {
    const click = new DOMPoint(event.clientX, event.clientY).matrixTransform($("front").getScreenCTM().inverse());
    const gap = (index) => Math.hypot(places[index][0] - click.x, places[index][1] - click.y);
    const near = [...places.keys()].filter((index) => gap(index) <= NEAR).sort((one, other) => gap(one) - gap(other));
    const isAgain = Math.hypot(click.x - $("front").clicked?.x, click.y - $("front").clicked?.y) < NEAR / 2;
    $("front").clicked = click;
    if (near.length) choose(near[isAgain || near[0] === chosen ? (near.indexOf(chosen) + 1) % near.length : 0]);
  };
  Object.assign($("point"), { selectedIndex: chosen, onchange: () => choose($("point").selectedIndex) });
  showPoint(DATA.points[chosen]);
}

function showPoint({ scores, team, pick }) {
  showScores(Object.fromEntries(DATA.objectives.map(({ name }, at) => [name, scores[at]])), $("point-scores"));
  $("no-replay").hidden = team !== null;
  $("pick").hidden = !pick;
  $("command").textContent = pick;
  $("copy").onclick = () => {
    getSelection().selectAllChildren($("command"));
    // If the browser refuses, the command is at least selected.
    navigator.clipboard?.writeText(pick).catch(() => {});
  };
}

// Starts on the first objective, and the one that conflicts with it the most.
function setUpFront(redraw) {
  $("point").replaceChildren(...DATA.points.map(({ name, team }) => element("option", {}, team === null ? `${name} (no replay)` : name)));
  if (!$("front-card").hidden) return;
  const gains = DATA.objectives.map(({ sign }, at) => {
    const values = DATA.points.map((point) => sign * point.scores[at]);
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    const spread = Math.hypot(...values.map((value) => value - mean));
    return values.map((value) => (value - mean) / spread);
  });
  const agreement = gains.map((values, at) => {
    const correlation = values.reduce((sum, value, point) => sum + value * gains[0][point], 0);
    return at === 0 ? 3 : Number.isNaN(correlation) ? 2 : correlation;
  });
  const chosen = { "x-axis": 0, "y-axis": agreement.indexOf(Math.min(...agreement)) };
  for (const [id, selectedIndex] of Object.entries(chosen)) {
    $(id).append(...DATA.objectives.map(({ name }) => element("option", {}, name)));
    Object.assign($(id), { selectedIndex, onchange: redraw });
  }
  $("front-card").hidden = false;
}
