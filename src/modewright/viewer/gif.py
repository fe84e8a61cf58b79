"""A replay as a GIF: one trial of each task, side by side."""

from collections.abc import Sequence
from contextlib import closing
from functools import cache
from io import BytesIO
from itertools import product
from math import ceil, cos, hypot, sin, sqrt, tau

from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from modewright.backends.batch import Lineup
from modewright.contract.game import GameSpec
from modewright.contract.shapes import Body, Circle, Line, Rectangle, Text
from modewright.contract.world import open_world
from modewright.core.errors import ModewrightError
from modewright.core.seeds import reported_seed
from modewright.viewer import theme
from modewright.viewer.frames import Burst, Frame
from modewright.viewer.replay import Replay

USUAL_STEPS, MOST_STEPS = 240, 2000
_WIDTHS = {1: 520, 2: 380, 3: 280}  # of a panel, by their number
_HEIGHT, _CAPTION, _GAP = 290, 32, 4
_MOST_FRAMES_A_SECOND = 15
_COLOURS, _PALETTE_SAMPLES = 48, 12
_PICTURE_BYTES = 2**26
_LAST_FRAME_MS = 700
# Pillow draws hard edges, so paint larger and shrink.
_SUPERSAMPLE = 3
_SWOOSH_STEPS = 4
_STUD = 2
_SOLID = 255

Colour = tuple[int, ...]


def replay_gif(
    lineup: Lineup, game: GameSpec, seed: int, task: str | None, steps: int, stage: str | None
) -> bytes:
    """The first `steps` of the first trial of `evaluate --seed SEED`, in `task` or up to three."""
    tasks = [game.trial_task(task)] if task else game.trial_tasks[: max(_WIDTHS)]
    with closing(open_world(game)) as world:
        trials = [
            Replay(world, lineup, each, reported_seed(seed, each), steps + 1, _PICTURE_BYTES)
            for each in tasks
        ]
    titles = [f"task: {name}" if len(game.tasks) > 1 else game.name for name in game.tasks]
    titles = [f"{title}, {stage}" if stage else title for title in titles]
    if not any(trial.pictures.images or any(f.shapes for f in trial.frames) for trial in trials):
        raise ModewrightError(
            f"{game.name} draws nothing, so it makes no GIF. A game needs a `draw`, and an "
            "environment the render mode `rgb_array`."
        )
    rate = game.steps_per_second
    stride = ceil(rate / _MOST_FRAMES_A_SECOND)
    moments = range(0, max(len(trial.frames) for trial in trials), stride)
    samples = moments[:: ceil(len(moments) / _PALETTE_SAMPLES)]
    # One palette and no dithering: still colours neither flicker nor take room.
    palette = _palette([_image(titles, trials, moment) for moment in samples])
    first, *rest = (
        _image(titles, trials, moment).quantize(palette=palette, dither=Image.Dither.NONE)
        for moment in moments
    )
    durations = [round(1000 * stride / rate, -1)] * len(rest) + [_LAST_FRAME_MS]
    file = BytesIO()
    # Pillow's optimising masks unchanged pixels, which only adds noise under a moving camera.
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return file.getvalue()


def _image(titles: Sequence[str], trials: Sequence[Replay], moment: int) -> Image.Image:
    """A panel for each trial, under its task's title and as much of its status as fits."""
    width = _WIDTHS[len(trials)]
    image = Image.new("RGB", ((width + _GAP) * len(trials) - _GAP, _CAPTION + _HEIGHT), theme.INK)
    pen, middle = ImageDraw.Draw(image), _CAPTION // 2
    for index, trial in enumerate(trials):
        at, left = min(moment, len(trial.frames) - 1), index * (width + _GAP)
        if trial.pictures.images:
            scene = ImageOps.pad(trial.pictures.at(at), (width, _HEIGHT), color=theme.INK)
        else:
            scene = _Canvas(trial.frames[: at + 1], width, _HEIGHT).paint()
        image.paste(scene, (left, _CAPTION))
        title, shapes = titles[trial.frames[at].task], trial.frames[at].shapes.values()
        pen.text((left + 10, middle), title, theme.WHITE, _font(16), "lm")
        room = width - _font(16).getlength(title) - 40
        texts = [str(shape.text) for shape in shapes if isinstance(shape, Text)]
        statuses = ("     ".join(texts[:count]) for count in (2, 1))
        status = next((text for text in statuses if _font(13).getlength(text) < room), "")
        pen.text((left + width - 10, middle), status, theme.mode_colour(1), _font(13), "rm")
    return image


def _palette(samples: list[Image.Image]) -> Image.Image:
    """The theme's own colours exactly, and the rest as found in `samples`."""
    own = [theme.TILE, theme.STUD, theme.INK, theme.WHITE, theme.HEALTHY, theme.AILING]
    own += theme.MODE_COLOURS
    width, height = samples[0].size
    strip = Image.new("RGB", (width, height * len(samples)))
    for index, sample in enumerate(samples):
        strip.paste(sample, (0, index * height))
    palette = strip.quantize(_COLOURS - len(own), Image.Quantize.FASTOCTREE)
    palette.putpalette(
        bytes.fromhex("".join(c[1:] for c in own)) + bytes(palette.getpalette() or [])
    )
    return palette


@cache
def _rgba(colour: str, opacity: float = 1.0) -> Colour:
    red, green, blue, alpha = ImageColor.getcolor(colour, "RGBA")  # type: ignore[misc]
    return red, green, blue, round(alpha * opacity)


@cache
def _font(size: float) -> ImageFont.FreeTypeFont:
    """Matplotlib's, since Pillow's own has no accents."""
    from matplotlib import get_data_path

    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)


class _Canvas:
    """Paints the last of `frames`, with trails through those before it."""

    def __init__(self, frames: Sequence[Frame], width: int, height: int) -> None:
        size = width * _SUPERSAMPLE, height * _SUPERSAMPLE
        self._frames, self._frame = frames[-theme.TRAIL_STEPS :], frames[-1]
        view = self._frame.view
        self._scale = min(size[0] / view.half_width, size[1] / view.half_height) / 2
        self._origin = (size[0] / 2 - view.x * self._scale, size[1] / 2 - view.y * self._scale)
        self._image = Image.new("RGB", size, theme.TILE)
        self._pen = ImageDraw.Draw(self._image, "RGBA")

    def paint(self) -> Image.Image:
        shapes = self._frame.shapes
        bodies = {key: shape for key, shape in shapes.items() if isinstance(shape, Body)}
        radius = max((body.radius for body in bodies.values()), default=0)
        if not any(isinstance(shape, Rectangle) for shape in shapes.values()):
            self._studs(4 * radius * self._scale)
        for key, shape in shapes.items():
            if key == next(iter(bodies), None):
                for each, body in bodies.items():
                    self._trail_and_shadow(each, body)
            match shape:
                case Body():
                    colour = theme.WHITE if shape.hurt else self._frame.colour_of(shape)
                    sprite = "other" if shape.npc is None else "npc"
                    self._sprite(sprite, shape, shape.heading or 0, colour)
                case Burst():
                    self._burst(shape)
                case Circle(x, y, size, colour, of_npc=None):
                    if _rgba(colour)[3] == _SOLID and size <= radius:
                        self._sprite("ball", shape, 0, colour)
                    else:
                        self._disc(x, y, size, _rgba(colour))
                case Line(x0, y0, x1, y1, width, colour, of_npc=None):
                    if _rgba(colour)[3] == _SOLID:
                        self._swoosh(key, shape, 2 * radius)
                    self._line(x0, y0, x1, y1, width, _rgba(colour))
                case Rectangle(x, y, width, height, colour):
                    right, bottom = x + width, y + height
                    self._polygon((x, y, right, y, right, bottom, x, bottom), _rgba(colour))
        for body in bodies.values():
            self._health(body)
            if body.label:
                x, y = self._pixels((body.x, body.y + body.radius * 1.5))
                self._pen.text((x, y), str(body.label), theme.WHITE, _font(11 * _SUPERSAMPLE), "ma")
        return self._image.reduce(_SUPERSAMPLE)

    def _studs(self, gap: float) -> None:
        """Marks that show the camera's motion. The page's tiles would swell a GIF by half."""
        if gap < 12 * _SUPERSAMPLE:
            return
        xs, ys = (
            # On the final image's pixels, so that their edges stay hard.
            [round((origin % gap + at * gap) / _SUPERSAMPLE) for at in range(int(side / gap) + 1)]
            for origin, side in zip(self._origin, self._image.size)
        )
        for x, y in product(xs, ys):
            left, top, side = x * _SUPERSAMPLE, y * _SUPERSAMPLE, _STUD * _SUPERSAMPLE - 1
            self._pen.rectangle((left, top, left + side, top + side), theme.STUD)

    def _trail_and_shadow(self, key: object, body: Body) -> None:
        head = body
        for age, frame in enumerate(reversed(self._frames)):
            tail = frame.shapes.get(key)
            if not isinstance(tail, Body):
                break
            if hypot(tail.x - head.x, tail.y - head.y) > theme.TRAIL_STRIDE * body.radius:
                break
            size = body.radius * 0.5 * (1 - age / (theme.TRAIL_STEPS + 4))
            self._disc(tail.x, tail.y, size, _faded(frame.colour_of(tail)))
            head = tail
        self._disc(body.x, body.y + body.radius * 0.28, body.radius * 1.1, _rgba(theme.INK, 0.44))

    def _sprite(self, name: str, body: Body | Circle, heading: float, colour: str) -> None:
        along, across = body.radius * cos(heading), body.radius * sin(heading)
        for paint, numbers in theme.SPRITES[name]:
            points: list[float] = []
            for x, y in zip(numbers[::2], numbers[1::2]):
                points += body.x + x * along - y * across, body.y + x * across + y * along
            fill = _rgba(colour if paint == "body" else paint)
            if len(numbers) == 3:
                self._disc(points[0], points[1], numbers[2] * body.radius, fill)
            else:
                self._polygon(points, fill)

    def _health(self, body: Body) -> None:
        if body.health is None or body.health >= 1:
            return
        left, top, width = body.x - body.radius, body.y - body.radius * 1.7, 2 * body.radius
        colour = _rgba(theme.HEALTHY if body.health > theme.LOW_HEALTH else theme.AILING)
        self._line(left, top, left + width, top, width * 0.19, _rgba(theme.INK))
        self._line(left, top, left + width * max(body.health, 0), top, width * 0.1, colour)

    def _swoosh(self, key: object, line: Line, most: float) -> None:
        head = line
        for age, frame in enumerate(self._frames[-2 : -2 - _SWOOSH_STEPS : -1]):
            tail = frame.shapes.get(key)
            if not isinstance(tail, Line) or hypot(tail.x1 - head.x1, tail.y1 - head.y1) > most:
                return
            corners = (line.x0, line.y0, head.x1, head.y1, tail.x1, tail.y1)
            self._polygon(corners, _rgba(line.colour, 0.3 - 0.06 * age))
            head = tail

    def _burst(self, burst: Burst) -> None:
        x, y, left = burst.x, burst.y, 1 - burst.age
        size = burst.radius * (0.35 + 0.65 * sqrt(burst.age))
        colour, width = _rgba(burst.colour, round(left, 1)), burst.radius * 0.07 * left
        self._pen.ellipse(self._box(x, y, size * 0.72), None, colour, round(width * self._scale))
        for spark in range(theme.SPARKS):
            angle = (spark + 0.3) / theme.SPARKS * tau
            dx, dy = size * cos(angle), size * sin(angle)
            ends = (x + dx * 0.86, y + dy * 0.86, x + dx * 1.08, y + dy * 1.08)
            self._line(*ends, burst.radius * 0.05, colour)

    def _pixels(self, numbers: Sequence[float]) -> list[float]:
        return [self._origin[at % 2] + float(n) * self._scale for at, n in enumerate(numbers)]

    def _box(self, x: float, y: float, radius: float) -> list[float]:
        return self._pixels((x - abs(radius), y - abs(radius), x + abs(radius), y + abs(radius)))

    def _disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self._pen.ellipse(self._box(x, y, radius), colour)

    def _polygon(self, numbers: Sequence[float], colour: Colour) -> None:
        self._pen.polygon(self._pixels(numbers), colour)

    def _line(
        self, x0: float, y0: float, x1: float, y1: float, width: float, colour: Colour
    ) -> None:
        pixels = max(round(width * self._scale), _SUPERSAMPLE)
        self._pen.line(self._pixels((x0, y0, x1, y1)), colour, pixels)
        # Round ends, unless they would show through.
        if colour[3] == _SOLID:
            self._disc(x0, y0, width / 2, colour)
            self._disc(x1, y1, width / 2, colour)


@cache
def _faded(colour: str) -> Colour:
    """A solid colour part of the way from the floor's to this one."""
    return tuple(round(a + (b - a) * 0.25) for a, b in zip(_rgba(theme.TILE), _rgba(colour)[:3]))
