// Undoes series.py.

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function valuesOf(series, count) {
  if ("same" in series) return new Array(count).fill(series.same);
  if ("each" in series) return series.each;
  let total = 0;
  return series.changes.map((change) => (total += change) * series.unit);
}

function shapesByFrame(histories, count) {
  const shapes = Array.from({ length: count }, () => []);
  histories.forEach((history, id) => {
    const orders = valuesOf(history.order, history.count);
    const isStill = Object.values(history.fields).every((series) => "same" in series);
    const fields = Object.entries(history.fields).map(([name, series]) => [name, valuesOf(series, history.count)]);
    let shape = null;
    valuesOf(history.frame, history.count).forEach((frame, at) => {
      if (!shape || !isStill) {
        shape = { kind: history.kind, id };
        for (const [name, values] of fields) shape[name] = values[at];
      }
      shapes[frame][orders[at]] = shape;
    });
  });
  return shapes;
}

async function unpack(packed) {
  const text = new Blob([bytesOf(packed)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(text).json();
  const over = (series) => valuesOf(series, data.count);
  const npcs = data.npcs.map((npc) => ({
    alive: over(npc.alive),
    mode: over(npc.mode),
    nodes: [...npc.sensors, ...npc.neurons].map(over),
    preferences: npc.preferences.map(over),
    actions: npc.actions.map(over),
    choices: DATA.actions.map((_, action) => npc.choices[action]?.map((row) => row.map(over))),
    lit: new Map(Object.entries(npc.lit).map(([name, series]) => [name, over(series)])),
  }));
  const [view, cut, task] = [data.view.map(over), over(data.cut), over(data.task)];
  const frames = shapesByFrame(data.histories, data.count).map((shapes, at) => ({
    shapes,
    view: view.map((values) => values[at]),
    cut: cut[at],
    task: task[at],
    modes: npcs.map((npc) => npc.mode[at]),
  }));
  const pictures = await Promise.all(data.pictures.map(imageOf));
  return { frames, npcs, pictureAt: (at) => pictures[Math.min(Math.floor(at / data.stride), pictures.length - 1)] };
}

function imageOf(base64) {
  return new Promise((resolve) => {
    const image = element("img", { onload: () => resolve(image), src: `data:image/webp;base64,${base64}` });
  });
}
