"""One check names every mistake at its line, and nothing else."""

import re

import pytest
from small_games import write

import modewright
from modewright import GameError, ModewrightError

# Each edits one line of the game that `new` writes: the old text, the new, and the reason given.
MISTAKES = {
    "field": ("state.tags += 1", "state.tgas += 1", "field 'tgas'"),
    "inner field": ("dx, dy = state.rival.x", "dx, dy = state.rival.xx", "field 'xx'"),
    "sensor": ("sensors.rival_near[", "sensors.rival_naer[", "field 'rival_naer'"),
    "action": ("actions.east[", "actions.est[", "field 'est'"),
    "rule": (">= rules.steps", ">= rules.length", "field 'length'"),
    "score": ("scores.tags[", "scores.points[", "field 'points'"),
    "variable": ("= dy / gap", "= dy / gpa", "'gpa' is not defined"),
    "function": ("gap = max(math.hypot(", "gap = max(math.hypto(", "no attribute 'hypto'"),
    "index": ("rules.speed * actions.south[npc]", "actions.south[npc + 2]", "IndexError"),
    "division": ("pace * south / length)", "pace / (state.clock - 3))", "ZeroDivisionError"),
    "random": ("y[npc] = mw.random_between(state,", "y[npc] = random.uniform(", "randomness"),
    "generator": ("max(math.hypot(east, south), 1.0)", "sum(1.0 for _ in (1, 2))", "comprehension"),
    "dictionary": (
        "    nearest, least_gap = 0, math.inf",
        "    nearest, least_gap = 0, FAR['a']",
        "`FAR`",
    ),
    "format": (
        "    place_rival(state)\n\n",
        "    print(f'{state.x[0]:.1f}'[:0], end='')\n\n",
        "f-string",
    ),
    "text": ("if state.task == FLEE else", "if state.task == 'flee' else", "compared with text"),
    "unwritten": ("sensors.y[npc] = 2 * state.y[npc] / FIELD - 1", "pass", "'y' is never written"),
    "parameters": ("def score(state, rules, scores)", "def score(state, scores)", "must be a func"),
    "syntax": ("if gap < least_gap:", "if gap < least_gap", "SyntaxError"),
    "import": ("import math", "import math; import nowhere", "No module named 'nowhere'"),
    "class": ('mw.Continuous("south")', 'mw.Continous("south")', "no attribute 'Continous'"),
    "argument": ("    tasks=[", "    taks=[", "keyword argument 'taks'"),
    "task": ('"flee.tags"', '"flea.tags"', "unknown task 'flea'"),
    "repeat": ('"x", "y"],', '"x", "y", "x"],', "more than one sensor"),
    "type": ('"tags": int', '"tags": 0', "'tags' cannot be 0"),
    "team": ('team="team_size"', 'team="teamsize"', "unknown rule 'teamsize'"),
    "colour": ('colour="#22303c"', 'color="#22303c"', "Did you mean 'colour'"),
}
AT_THE_DEFINITION = {"unwritten": "def sense"}


def game_with(*names):
    """The file, and the line and reason that are expected for each mistake."""
    modewright.new("tag.py", force=True)
    with open("tag.py") as file:  # noqa: PTH123
        source = file.read().replace(
            "\n\nfrom mod", "\nimport random\nFAR = {'a': 999.0}\nfrom mod"
        )
    expected = []
    for name in names:
        old, new, reason = MISTAKES[name]
        assert source.count(old) == 1, name
        place = source.index(AT_THE_DEFINITION.get(name, old))
        expected.append((source.count("\n", 0, place) + 1, reason))
        source = source.replace(old, new)
    return write("tag.py", source), expected


def assert_all_are_named(names, **options):
    file, expected = game_with(*names)
    before = file.read_bytes()
    with pytest.raises(GameError) as caught:
        modewright.check(file, **options)
    faults = str(caught.value).split("\n\n")
    lines = [int(re.findall(r'", line (\d+)', fault)[-1]) for fault in faults]
    assert sorted(lines) == sorted(line for line, _ in expected), str(caught.value)
    for line, reason in expected:
        assert any(
            at == line and re.search(reason.replace("'", "['`]"), fault)
            for at, fault in zip(lines, faults)
        ), (reason, faults)
    assert file.read_bytes() == before
    return str(caught.value)


@pytest.mark.parametrize(
    "names",
    [
        ("field", "action", "rule", "index", "division"),
        ("class", "argument", "task", "repeat", "type"),
        ("syntax", "import", "team", "parameters", "score"),
        ("random", "unwritten", "colour", "type", "action"),
    ],
)
def test_five_mistakes_are_named_in_plain_python(names):
    assert_all_are_named(names, compiled=False)


@pytest.mark.parametrize(
    "names",
    [
        ("task", "dictionary", "text", "format", "random"),
        ("inner field", "function", "variable", "sensor", "unwritten"),
        ("unwritten", "index", "task", "parameters", "generator"),
    ],
)
def test_five_mistakes_are_named_in_a_compiled_game(names):
    assert assert_all_are_named(names).count("compiled=false") <= 1


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import gymnasium\n1 / 0", "ZeroDivisionError"),
        ("x = " + "-" * 5000 + "1", "cannot be loaded"),
        ("x = 1\0", "null bytes"),
        ('x = """', "unterminated"),
    ],
    ids=["environment", "deep", "null", "string"],
)
def test_a_file_that_no_patch_helps_gives_its_one_fault(source, reason):
    file = write("odd.py", source)
    with pytest.raises(ModewrightError, match=reason) as caught:
        modewright.check(file)
    with pytest.raises(ModewrightError) as alone:
        modewright.load_game(file)
    assert str(caught.value) == str(alone.value)
