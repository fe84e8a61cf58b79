// The player's keys: on the keyboard, as buttons on the screen, and as a pad under a thumb.

const KEY_SIGNS = { ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", ArrowDown: "↓" };
// In the same order: the ways that the pad points, and the keys that each may stand for.
const PAD_WAYS = [[0, -1, "ArrowUp", "KeyW"], [-1, 0, "ArrowLeft", "KeyA"], [1, 0, "ArrowRight", "KeyD"], [0, 1, "ArrowDown", "KeyS"]];
const PAD_DEAD_ZONE = 12;
// The cosine of 60 degrees: each way has a third of the circle, so that diagonals press two.
const PAD_SECTOR = 0.5;

class Controls {
  held = new Set();
  // Keys pressed since the last step, so that a tap between two steps still counts.
  tapped = new Set();
  lamps = [];
  codes = new Set(DATA.controls.flatMap(([, minus, plus]) => [...minus, ...plus]));

  constructor(onPress) {
    this.onPress = onPress;
    const padded = matchMedia("(pointer: coarse)").matches ? this.showPad() : [];
    for (const [name, ...sides] of DATA.controls) {
      const caps = sides.filter((codes) => codes.length && !codes.some((code) => padded.includes(code)));
      if (caps.length) $("controls").append(element("div", { className: "picker" }, element("span", {}, name), ...caps.map((codes) => this.keyCap(codes))));
    }
  }

  set(code, isDown) {
    if (isDown && !this.held.has(code)) {
      this.tapped.add(code);
      this.onPress();
    }
    this.held[isDown ? "add" : "delete"](code);
    for (const [lamp, codes] of this.lamps) lamp.classList.toggle("down", codes.some((each) => this.held.has(each)));
  }

  releaseAll() {
    this.held.forEach((code) => this.set(code, false));
  }

  // The keys for the next step.
  take() {
    const keys = [...new Set([...this.held, ...this.tapped])];
    this.tapped.clear();
    return keys;
  }

  keyCap(codes) {
    const signs = codes.map((code) => KEY_SIGNS[code] ?? code.replace(/^(Key|Digit)/, ""));
    const cap = element("button", { tabIndex: -1, onpointerdown: () => this.set(codes[0], true) }, signs.join(" "));
    cap.onpointerup = cap.onpointerleave = () => this.set(codes[0], false);
    this.lamps.push([cap, codes]);
    return cap;
  }

  // One thumb slides between eight directions. Gives the keys that the pad stands for.
  showPad() {
    const pad = $("pad");
    const codes = PAD_WAYS.map(([, , ...keys]) => keys.find((key) => this.codes.has(key)));
    const press = (dx, dy) =>
      PAD_WAYS.forEach(([x, y], way) => {
        const length = Math.hypot(dx, dy);
        if (codes[way]) this.set(codes[way], length > PAD_DEAD_ZONE && x * dx + y * dy > PAD_SECTOR * length);
      });
    pad.onpointerdown = pad.onpointermove = (event) => {
      const { left, top, width, height } = pad.getBoundingClientRect();
      if (event.buttons) press(event.clientX - left - width / 2, event.clientY - top - height / 2);
    };
    pad.onpointerup = pad.onpointerleave = () => press(0, 0);
    codes.forEach((code, way) => (code ? this.lamps.push([pad.children[way], [code]]) : (pad.children[way].hidden = true)));
    pad.hidden = !codes.some(Boolean);
    return codes;
  }
}
