"""An export as a source file: a language's template around the statements of each step."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from modewright.exporters import spelling
from modewright.exporters.description import Description
from modewright.exporters.languages import Language
from modewright.exporters.preamble import preamble
from modewright.exporters.statements import StepWriter
from modewright.jit.approximations import TANH_ABOVE, TANH_BELOW, TANH_LIMIT


def write_source(language: Language, description: Description, prefix: str) -> str:
    name, snake = f"{prefix}Brain", f"{prefix}_brain".lstrip("_").lower()
    member, comma = ("member", ", ") if description.mixed else ("", "")
    usage = [
        line.format(name=name, snake=snake, member=member, comma=comma) for line in language.usage
    ]
    interface = description.interface
    lists = {
        "SENSOR": interface.sensor_names,
        "ACTION": interface.action_names,
        "TASK": list(interface.tasks),
    }
    templates = Environment(
        loader=PackageLoader("modewright.exporters"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"number": language.number, "literal": language.string}
    return templates.get_template(f"{language.template}.jinja").render(
        preamble="\n".join(
            language.comment.format(line).rstrip() for line in preamble(description, usage)
        ),
        name=name,
        snake=snake,
        upper=f"{prefix.upper()}_" if prefix else "",
        lists=lists,
        constants={
            kind: [f"{kind}_{word.upper()}" for word in spelling.identifiers(names, ["count"])]
            for kind, names in lists.items()
        },
        members=description.members,
        steps=["\n".join(StepWriter(m, language, snake).lines()) for m in description.members],
        mixed=description.mixed,
        memory_size=description.memory_size,
        reads_task=description.reads_task,
        limit=TANH_LIMIT,
        above=TANH_ABOVE,
        below=TANH_BELOW,
    )
