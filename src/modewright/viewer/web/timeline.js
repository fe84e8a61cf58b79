// Whole trials at a glance: the scrubber with its hits, and one NPC's modes.

const BAND = 12;
const CURVES = 76;

// [frame, whether an NPC was the victim] for each hit.
function hitsIn(frames) {
  return frames.flatMap((frame, at) =>
    bodiesOf(frame)
      .filter((body) => at && body.hurt && twin(body, frames[at - 1], Infinity)?.hurt == false)
      .map((body) => [at, body.npc !== null]));
}

function paintScrubber(canvas, hits, time, last) {
  const { pen, width, height } = prepared(canvas);
  const [xOf, middle] = [(at) => 8 + (at / (last || 1)) * (width - 16), height / 2];
  for (const [at, onNpc] of hits) {
    const side = onNpc ? 1 : -1;
    line(pen, xOf(at), middle + side * 7, xOf(at), middle + side * 11, 1.5, onNpc ? THEME.AILING : modeColour(0));
  }
  line(pen, xOf(0), middle, xOf(last), middle, 6, cssColour("raised"));
  line(pen, xOf(0), middle, xOf(time), middle, 6, cssColour("accent"));
  disc(pen, xOf(time), middle, 8, THEME.WHITE);
}

// A band in the colour of the mode that acts, over a curve for each mode's preference.
function paintModes(canvas, activity, preferring, time) {
  const { mode, alive, preferences } = activity;
  canvas.style.height = `${preferences.length ? BAND + CURVES : BAND}px`;
  const { pen, width, height } = prepared(canvas);
  const xOf = (at) => (at / mode.length) * width;
  const modeAt = (at) => (alive[at] ? mode[at] : null);
  for (let start = 0, end = 1; end <= mode.length; end++) {
    if (end < mode.length && modeAt(end) === modeAt(start)) continue;
    pen.fillStyle = alive[start] ? modeColour(mode[start]) : cssColour("raised");
    pen.fillRect(xOf(start), 0, xOf(end - start) + 0.3, BAND);
    start = end;
  }
  const living = preferences.flatMap((values) => values.filter((_, at) => alive[at]));
  const [low, high] = [Math.min(...living), Math.max(...living)];
  preferences.forEach((values, index) => {
    Object.assign(pen, { strokeStyle: modeColour(preferring[index]), lineWidth: 1.2 });
    pen.beginPath();
    values.forEach((value, at) => {
      const y = mix(height - 2, BAND + 8, (value - low) / (high - low || 1));
      if (alive[at]) pen[alive[at - 1] ? "lineTo" : "moveTo"](xOf(at + 0.5), y);
    });
    pen.stroke();
  });
  line(pen, xOf(time + 0.5), 0, xOf(time + 0.5), height, 1.5, THEME.WHITE);
}
