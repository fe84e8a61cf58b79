"""A replay as a GIF: one trial of each task, side by side."""

from collections.abc import Iterator
from io import BytesIO
from math import ceil

from PIL import Image, ImageDraw, ImageOps

from modewright.backends.fresh import lineup_for
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.viewer import look
from modewright.viewer.painting import font, painted
from modewright.viewer.recording import Recording, record
from modewright.viewer.scenes import Scenes

USUAL_STEPS, MOST_STEPS = 240, 2000
_MOST_PANELS = 3
_WIDTHS = {1: 520, 2: 380, 3: 280}
_HEIGHT, _CAPTION, _GAP = 290, 32, 4
_MOST_FRAMES_A_SECOND = 15
_COLOURS, _PALETTE_SAMPLES = 48, 12
_PICTURE_BYTES = 2**26
_LAST_FRAME_MS = 700


def replay_gif(
    team: Brain | Team,
    game: GameSpec,
    *,
    seed: int = 0,
    task: str | None = None,
    steps: int = USUAL_STEPS,
) -> bytes:
    """The first `steps` of the first trial of `evaluate --seed SEED`, in `task` or up to three."""
    lineup = lineup_for(team, game)
    with Scenes(game) as scenes:
        tasks, world = scenes.tasks(task)[:_MOST_PANELS], scenes.at(None)
        trials = [record(world, lineup, each, seed, 0, steps + 1, _PICTURE_BYTES) for each in tasks]
    if not any(trial.pictures.images or any(f.shapes for f in trial.frames) for trial in trials):
        raise ModewrightError(f"{game.name} draws nothing, so it makes no GIF. Give it a `draw`.")
    rate = game.steps_per_second
    stride = ceil(rate / _MOST_FRAMES_A_SECOND)
    moments = range(0, max(len(trial.frames) for trial in trials), stride)
    # One palette and no dithering: still colours neither flicker nor take room.
    palette = _palette(
        list(_sheets(game, trials, moments[:: ceil(len(moments) / _PALETTE_SAMPLES)]))
    )
    first, *rest = (
        sheet.quantize(palette=palette, dither=Image.Dither.NONE)
        for sheet in _sheets(game, trials, moments)
    )
    durations = [round(1000 * stride / rate, -1)] * len(rest) + [_LAST_FRAME_MS]
    file = BytesIO()
    # Pillow's optimising masks unchanged pixels, which only adds noise under a moving camera.
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return file.getvalue()


def _sheets(game: GameSpec, trials: list[Recording], moments: range) -> Iterator[Image.Image]:
    width = _WIDTHS[len(trials)]
    for moment in moments:
        sheet = Image.new(
            "RGB", ((width + _GAP) * len(trials) - _GAP, _CAPTION + _HEIGHT), look.INK
        )
        for index, trial in enumerate(trials):
            at = min(moment, len(trial.frames) - 1)
            sheet.paste(_panel(game, trial, at, width), (index * (width + _GAP), 0))
        yield sheet


def _panel(game: GameSpec, trial: Recording, at: int, width: int) -> Image.Image:
    panel, frame = Image.new("RGB", (width, _CAPTION + _HEIGHT), look.INK), trial.frames[at]
    if trial.pictures.images:
        scene = ImageOps.pad(trial.pictures.at(at), (width, _HEIGHT), color=look.INK)
    else:
        scene = painted(trial.frames[: at + 1], (width, _HEIGHT))
    panel.paste(scene, (0, _CAPTION))
    pen, middle = ImageDraw.Draw(panel), _CAPTION // 2
    title = f"task: {game.tasks[frame.task]}" if len(game.tasks) > 1 else game.name
    pen.text((10, middle), title, look.WHITE, font(16), "lm")
    room = width - font(16).getlength(title) - 40
    statuses = ("     ".join(frame.texts[:count]) for count in (2, 1))
    status = next((text for text in statuses if font(13).getlength(text) < room), "")
    pen.text((width - 10, middle), status, look.mode_colour(1), font(13), "rm")
    return panel


def _palette(samples: list[Image.Image]) -> Image.Image:
    """The look's own colours exactly, and the rest as found in `samples`."""
    own = [look.TILE, look.STUD, look.INK, look.WHITE, look.HEALTHY, look.AILING]
    own += look.MODE_COLOURS
    width, height = samples[0].size
    strip = Image.new("RGB", (width, height * len(samples)))
    for index, sample in enumerate(samples):
        strip.paste(sample, (0, index * height))
    palette = strip.quantize(_COLOURS - len(own), Image.Quantize.FASTOCTREE)
    palette.putpalette(
        bytes.fromhex("".join(c[1:] for c in own)) + bytes(palette.getpalette() or [])
    )
    return palette
