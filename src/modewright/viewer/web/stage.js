// Paints frames. A frame is { shapes, view, cut, task, modes }, and a shape keeps its `id` in time.

const MOVING_FIELDS = ["x", "y", "x0", "y0", "x1", "y1", "age"];
// In body radii. What moves farther than this in a step has jumped, and is not slid there.
const BODY_GLIDE = 4;
const PROP_GLIDE = 1.6;
const SWOOSH_STEPS = 5;
const STATUS_ROOM = 56;
// To keep the selected NPC in sight, the view widens up to this many times, and then pans.
const WIDEST = 2;
// In radii: enough to keep it clear of the legend.
const FOLLOW_MARGIN = 6;

const placeOf = (shape) => [shape.x1 ?? shape.x ?? 0, shape.y1 ?? shape.y ?? 0];
const isSolid = (colour) => !/^#.{8}$/.test(colour);
const bodiesOf = (frame) => frame.shapes.filter((shape) => shape.kind === "Body");
const colourOf = (body, frame) => (body.npc === null ? body.colour : modeColour(frame.modes[body.npc]));

// The same shape in another frame, if it is no farther away than `glide`.
function twin(shape, frame, glide) {
  frame.byId ??= new Map(frame.shapes.map((each) => [each.id, each]));
  const other = frame.byId.get(shape.id);
  if (!other) return null;
  const [[x0, y0], [x1, y1]] = [placeOf(shape), placeOf(other)];
  return Math.hypot(x1 - x0, y1 - y0) <= glide ? other : null;
}

function between(frame, next, share, radius) {
  if (!next || next.cut || !share) return frame;
  const shapes = frame.shapes.map((shape) => {
    const later = twin(shape, next, shape.kind === "Body" ? BODY_GLIDE * shape.radius : PROP_GLIDE * radius);
    if (!later || later === shape || later.age < shape.age) return shape;
    const blended = { ...shape };
    for (const field of MOVING_FIELDS) {
      if (field in shape) blended[field] = mix(shape[field], later[field], share);
    }
    const turn = later.heading - shape.heading;
    if (shape.kind === "Body" && Math.cos(turn) > -0.5) {
      blended.heading += Math.atan2(Math.sin(turn), Math.cos(turn)) * share;
    }
    return blended;
  });
  return { ...frame, shapes, view: frame.view.map((value, at) => mix(value, next.view[at], share)) };
}

function viewOf(frame, selected) {
  const body = bodiesOf(frame).find((each) => each.npc !== null && each.npc === selected);
  if (!body) return frame.view;
  // A board's view is already whole, and must not sway as bodies near its edge.
  const margin = body.radius * (frame.shapes.some((shape) => shape.kind === "Rectangle") ? 1 : FOLLOW_MARGIN);
  const [[x, halfWidth], [y, halfHeight]] = [body.x, body.y].map((at, axis) => {
    const [middle, usual] = [frame.view[axis], frame.view[axis + 2]];
    const [low, high] = [Math.min(middle - usual, at - margin), Math.max(middle + usual, at + margin)];
    const half = Math.min((high - low) / 2, WIDEST * usual);
    return [clamp((low + high) / 2, at + margin - half, at - margin + half), half];
  });
  return [x, y, halfWidth, halfHeight];
}

class Stage {
  constructor(canvas) {
    this.canvas = canvas;
  }

  // `time` is an index into `frames`, and may lie between two. `isLit` tells of a named sensor.
  paint(frames, time, selected = null, isLit = () => false) {
    const index = Math.floor(time);
    this.radius = Math.max(0, ...bodiesOf(frames[index]).map((body) => body.radius));
    const frame = between(frames[index], frames[index + 1], time - index, this.radius);
    const since = Math.max(0, index - THEME.TRAIL_STEPS);
    Object.assign(this, prepared(this.canvas), { frame, selected, isLit });
    this.past = frames.slice(since, index + 1).reverse();
    const { pen, width, height } = this;
    const [x, y, halfWidth, halfHeight] = viewOf(frame, selected);
    this.scale = Math.min(width / halfWidth, Math.max(height - STATUS_ROOM, 1) / halfHeight) / 2;
    this.origin = [width / 2 - x * this.scale, (height + STATUS_ROOM) / 2 - y * this.scale];
    this.paintFloor();
    pen.save();
    pen.translate(...this.origin);
    pen.scale(this.scale, this.scale);
    const shown = frame.shapes.filter((shape) => (shape.of_npc ?? selected) === selected);
    const bodies = bodiesOf(frame);
    for (const shape of shown) {
      // Over the scenery, and under every body.
      if (shape === bodies[0]) bodies.forEach((body) => this.paintGround(body));
      this[`paint${shape.kind}`]?.(shape);
    }
    bodies.forEach((body) => this.paintHealth(body));
    pen.restore();
    bodies.forEach((body) => this.paintMarkers(body));
  }

  showPicture(image) {
    const { pen, width, height } = prepared(this.canvas);
    const scale = Math.min(width / image.width, height / image.height);
    const [across, down] = [image.width * scale, image.height * scale];
    pen.imageSmoothingQuality = "high";
    pen.drawImage(image, (width - across) / 2, (height - down) / 2, across, down);
  }

  onScreen(body) {
    return [this.origin[0] + body.x * this.scale, this.origin[1] + body.y * this.scale];
  }

  npcAt(x, y) {
    const gap = (body) => Math.hypot(this.onScreen(body)[0] - x, this.onScreen(body)[1] - y);
    const npcs = bodiesOf(this.frame ?? { shapes: [] }).filter((body) => body.npc !== null);
    const near = npcs.filter((body) => gap(body) < body.radius * this.scale + 14);
    return near.sort((one, other) => gap(one) - gap(other))[0]?.npc ?? null;
  }

  // Tiles show that the camera moves. A board of rectangles is its own floor.
  paintFloor() {
    const { pen, width, height } = this;
    pen.fillStyle = THEME.FLOOR;
    pen.fillRect(0, 0, width, height);
    const side = 4 * this.radius * this.scale;
    if (!(side > 12) || this.frame.shapes.some((shape) => shape.kind === "Rectangle")) return;
    const [left, top] = this.origin.map((at) => (at % (2 * side)) - 2 * side);
    pen.fillStyle = THEME.TILE;
    for (let row = 0; top + row * side < height; row++) {
      for (let x = left + (row % 2) * side; x < width; x += 2 * side) {
        pen.fillRect(x, top + row * side, side, side);
      }
    }
  }

  // A shadow, and a trail in the colours of the modes that it came in.
  paintGround(body) {
    const { pen } = this;
    const trails = new Map();
    let head = body;
    for (const [age, frame] of this.past.entries()) {
      head = twin(head, frame, THEME.TRAIL_STRIDE * body.radius);
      if (!head) break;
      const colour = colourOf(head, frame);
      if (!trails.has(colour)) trails.set(colour, new Path2D());
      trails.get(colour).moveTo(head.x, head.y);
      trails.get(colour).arc(head.x, head.y, Math.abs(body.radius) * 0.5 * (1 - age / (THEME.TRAIL_STEPS + 4)), 0, TURN);
    }
    pen.globalAlpha = 0.25;
    trails.forEach((trail, fillStyle) => Object.assign(pen, { fillStyle }).fill(trail));
    pen.globalAlpha = 1;
    disc(pen, body.x, body.y + body.radius * 0.28, body.radius * 1.1, `${THEME.INK}70`);
  }

  paintBody(body) {
    const { pen } = this;
    if (body.npc !== null && body.npc === this.selected) {
      Object.assign(pen, { lineWidth: body.radius * 0.16, strokeStyle: THEME.WHITE });
      pen.beginPath();
      pen.arc(body.x, body.y, Math.abs(body.radius) * 1.36, 0, TURN);
      pen.stroke();
    }
    const colour = body.hurt ? THEME.WHITE : colourOf(body, this.frame);
    this.paintSprite(body.npc === null ? "other" : "npc", body, body.heading, colour);
  }

  paintSprite(name, { x, y, radius }, heading, colour) {
    const { pen } = this;
    pen.save();
    pen.translate(x, y);
    pen.scale(radius, radius);
    pen.rotate(heading);
    for (const [paint, numbers] of THEME.SPRITES[name]) {
      const fill = paint === "body" ? colour : paint;
      if (numbers.length === 3) disc(pen, ...numbers, fill);
      else polygon(pen, numbers, fill);
    }
    pen.restore();
  }

  paintHealth({ x, y, radius, health }) {
    if (health === null || health > 0.99) return;
    const [left, top] = [x - radius, y - radius * 1.7];
    const colour = health > THEME.LOW_HEALTH ? THEME.HEALTHY : THEME.AILING;
    line(this.pen, left, top, x + radius, top, radius * 0.38, THEME.INK);
    line(this.pen, left, top, left + 2 * radius * clamp(health, 0, 1), top, radius * 0.2, colour);
  }

  // A body's label, or a pointer at the edge to one that is out of sight.
  paintMarkers(body) {
    const { pen, width, height } = this;
    const [x, y] = this.onScreen(body);
    const [radius, colour] = [body.radius * this.scale, colourOf(body, this.frame)];
    pen.save();
    if (x < -radius || y < -radius || x > width + radius || y > height + radius) {
      const share = Math.min((width / 2 - 18) / Math.abs(x - width / 2), (height / 2 - 18) / Math.abs(y - height / 2));
      pen.translate(mix(width / 2, x, share), mix(height / 2, y, share));
      pen.rotate(Math.atan2(y - height / 2, x - width / 2));
      polygon(pen, [9, 0, -6, 7, -2, 0, -6, -7], colour);
    } else if (body.label) {
      Object.assign(pen, { font: font(13, 800), textAlign: "center", fillStyle: THEME.WHITE });
      pen.fillText(body.label, x, y + radius * 1.7 + 14);
    }
    pen.restore();
  }

  // A small solid circle is a thing, and any other an area.
  paintCircle(circle) {
    const { x, y, radius, colour } = circle;
    if (isSolid(colour) && radius <= this.radius) this.paintSprite("ball", circle, 0, colour);
    else disc(this.pen, x, y, radius, colour);
  }

  // A solid line that swings, such as a bat, leaves a swoosh.
  paintLine(shape) {
    const { pen } = this;
    let head = shape;
    for (const [age, frame] of this.past.slice(0, isSolid(shape.colour) ? SWOOSH_STEPS : 0).entries()) {
      const tail = twin(head, frame, PROP_GLIDE * this.radius);
      if (!tail || tail === shape) continue;
      pen.globalAlpha = 0.3 - age * 0.06;
      polygon(pen, [shape.x0, shape.y0, head.x1, head.y1, tail.x1, tail.y1], shape.colour);
      head = tail;
    }
    pen.globalAlpha = 1;
    const width = Math.max(shape.width, 1 / this.scale);
    line(pen, shape.x0, shape.y0, shape.x1, shape.y1, width, shape.colour);
  }

  // On whole pixels, so that no seams show between neighbours.
  paintRectangle({ x, y, width, height, colour }) {
    const pixels = this.scale * devicePixelRatio;
    const snapped = (value, axis) => {
      const origin = this.origin[axis] * devicePixelRatio;
      return (Math.round(value * pixels + origin) - origin) / pixels;
    };
    const [left, top] = [snapped(x, 0), snapped(y, 1)];
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, snapped(x + width, 0) - left || width, snapped(y + height, 1) - top || height);
  }

  paintRays({ of_npc: npc, turns, length, lights }) {
    const body = bodiesOf(this.frame).find((each) => each.npc === npc);
    if (!body) return;
    turns.forEach((turn, ray) => {
      const colour = lights.find(([group]) => this.isLit(`${group}_${ray}`))?.[1];
      const x = body.x + length * Math.cos(body.heading + turn);
      const y = body.y + length * Math.sin(body.heading + turn);
      line(this.pen, body.x, body.y, x, y, (colour ? 2.5 : 1.2) / this.scale, colour ?? "#ffffff40");
      disc(this.pen, x, y, (colour ? 4 : 2) / this.scale, colour ?? "#ffffff70");
    });
  }

  paintBurst({ x, y, radius, colour, age }) {
    const { pen } = this;
    const size = radius * (0.35 + 0.65 * Math.sqrt(age));
    Object.assign(pen, { globalAlpha: 1 - age, lineWidth: radius * 0.07 * (1 - age), strokeStyle: colour });
    pen.beginPath();
    pen.arc(x, y, Math.abs(size) * 0.72, 0, TURN);
    pen.stroke();
    for (let spark = 0; spark < THEME.SPARKS; spark++) {
      const angle = ((spark + 0.3) / THEME.SPARKS) * TURN;
      const [dx, dy] = [size * Math.cos(angle), size * Math.sin(angle)];
      line(pen, x + dx * 0.86, y + dy * 0.86, x + dx * 1.08, y + dy * 1.08, radius * 0.05, colour);
    }
    pen.globalAlpha = 1;
  }
}
