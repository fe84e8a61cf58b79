// The live page: a replay page whose data is replaced as the run goes on, and the run's curves.

const CURVE = { width: 160, height: 40, margin: 3 };

function curveOf({ column, name, sign }, { columns, stages }) {
  const known = columns[column].filter((value) => value !== null);
  if (!known.length) return "";
  const [low, high, last] = [Math.min(...known), Math.max(...known), columns.generation.at(-1)];
  const x = (at) => mix(CURVE.margin, CURVE.width - CURVE.margin, (columns.generation[at] - 1) / (last - 1 || 1));
  const y = (value) => mix(CURVE.height - CURVE.margin, CURVE.margin, high > low ? (value - low) / (high - low) : 0.5);
  const points = columns[column].flatMap((value, at) => (value === null ? [] : `${x(at)},${y(value)}`));
  const changes = stages.flatMap((stage, at) =>
    at && stage !== stages[at - 1] ? svgElement("line", { x1: x(at), x2: x(at), y2: CURVE.height }, svgElement("title", {}, stage)) : []);
  return element("figure", {},
    element("figcaption", {}, name, element("b", {}, formatted(known.at(-1)))),
    svgElement("svg", { viewBox: `0 0 ${CURVE.width} ${CURVE.height}` }, ...changes, svgElement("polyline", { points: points.join(" ") })),
    element("small", {}, `${formatted(low)} to ${formatted(high)}; ${sign > 0 ? "more" : "less"} is better`));
}

function showEnding({ text, command, scores = {}, random }) {
  $("advice").textContent = text;
  Object.assign($("next"), { textContent: command, hidden: false });
  const rows = Object.entries(scores).map(([name, score]) => [name, formatted(score) + (name in random ? ` (${formatted(random[name])})` : "")]);
  if (rows.length) rows.unshift(["On fresh trials", "champion (random play)"]);
  refill($("result"), rows, ([name, cell]) => [element("dt", {}, name), element("dd", {}, cell)]);
}

whileVisible(DATA.pollSeconds, async () => {
  const { answer, trouble } = await post("news", DATA.generation ?? 0, "Its terminal says how the run ended.");
  if (trouble) return void ($("advice").textContent = trouble);
  const stage = answer.stages.at(-1);
  $("generation").textContent = `generation ${answer.columns.generation.at(-1)}${stage && `, ${DATA.stageNoun} ${stage}`}`;
  $("done").value = answer.ending?.scores ? 1 : answer.done;
  $("curves").replaceChildren(...DATA.curves.map((curve) => curveOf(curve, answer)));
  if (answer.snapshot) showReplays(answer.snapshot);
  $("advice").textContent = DATA.generation ? "" : "The first replay is on its way.";
  if (answer.ending) showEnding(answer.ending);
  return Boolean(answer.ending);
});
