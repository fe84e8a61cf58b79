"""Source files: a language's template around the statements of each step."""

import re
from itertools import accumulate

from jinja2 import Environment, PackageLoader, StrictUndefined

from modewright.brain.interface import MOST_STEPS
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.exporters.header import header
from modewright.exporters.languages import LANGUAGES, identifiers
from modewright.exporters.model import Model
from modewright.exporters.steps import LoopedStep, UnrolledStep
from modewright.jit.approximations import TANH_ABOVE, TANH_BELOW, TANH_LIMIT


def write_source(to: str, model: Model, prefix: str) -> str:
    language, snake = LANGUAGES[to], f"{prefix}_brain".lstrip("_").lower()

    def commented_header(*usage: str) -> str:
        return "\n".join(language.comment.format(line).rstrip() for line in header(model, usage))

    template = _templates(to, snake).get_template(f"{to}.jinja")
    return template.render(
        header=commented_header,
        name=f"{prefix}Brain",
        upper=f"{prefix.upper()}_" if prefix else "",
        lists=model.lists,
        constants={
            kind: [f"{kind}_{word.upper()}" for word in identifiers(names, ["count"])]
            for kind, names in model.lists.items()
        },
        numbers=_numbers(model),
        mode_names=model.mode_names,
        first_modes=[0, *accumulate(len(member.modes) for member in model.members[:-1])],
        flag_count=model.flag_count,
        members=model.members,
        steps=[UnrolledStep(language, snake, member, model).text() for member in model.members],
        mixed=model.mixed,
        memory_size=model.memory_size,
        reads_task=model.reads_task,
    )


def _numbers(model: Model) -> dict[str, int]:
    """A constant for each choice and each mode, and for the places in `allowed`."""
    groups = {
        "CHOICE": [
            # Without its sign, -1 would pass for 1.
            (f"{action.name} {re.sub(r'^-(?=[0-9.])', 'minus ', choice)}", index)
            for action in model.flags
            for index, choice in enumerate(action.choices)
        ],
        "ALLOWED": [(action.name, flags.start) for action, flags in model.flags.items()],
    }
    for number, member in enumerate(model.members):
        modes = [(mode.name or str(index), index) for index, mode in enumerate(member.modes)]
        groups[f"MEMBER_{number}_MODE" if model.mixed else "MODE"] = modes
    numbers = {
        f"{kind}_{word.upper()}": value
        for kind, pairs in groups.items()
        for word, (_, value) in zip(identifiers([name for name, _ in pairs], ["count"]), pairs)
    }
    return numbers | ({"ALLOWED_COUNT": model.flag_count} if model.flag_count else {})


def write_library(to: str, template: str) -> str:
    """A file of an engine's library, whose `step` runs any brain that it is given as data."""
    step = LoopedStep(LANGUAGES[to], "mw").text
    return _templates(to, "mw").from_string(template).render(step=step)


def _templates(to: str, snake: str) -> Environment:
    templates = Environment(
        loader=PackageLoader("modewright.exporters"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"number": LANGUAGES[to].number, "literal": LANGUAGES[to].string}
    templates.globals.update(
        snake=snake,
        most_steps=MOST_STEPS,
        largest_input=SENSOR_MAGNITUDE,
        limit=TANH_LIMIT,
        above=TANH_ABOVE,
        below=TANH_BELOW,
    )
    return templates
