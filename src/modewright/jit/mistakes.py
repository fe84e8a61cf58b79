"""Mistakes in a game's code, in the words that both compiled and plain Python use for them."""

from modewright.core.errors import GameError

MOST_TURNS = 10_000_000
ENDLESS_LOOP = f"a `while` loop passed {MOST_TURNS:,} turns, and seems never to end"
NOT_WHOLE = "a fraction is stored in an int; declare a float, or round it with int()"
OUTSIDE_RANDOMNESS = (
    "randomness from outside the trial makes runs unrepeatable. Use `random(state)`, "
    "`random_between` or `random_below` from modewright.contract."
)
RULES_ARE_FIXED = "rules are shared by all trials and cannot be changed. Keep the value in `state`."
KEEP_IN_STATE = "only `state` may change during a trial; a module's values are constants."
RUN_PLAIN = (
    "To run it as plain Python instead, which is far slower, write `compiled=False` in the Game, "
    "or pass `--set compiled=false`."
)
# The first field of every record of rules, by which a write to one is known.
RULES_MARK = "_"


class CannotCompile(GameError):
    """A game that must be changed, or run as plain Python."""


class GuardFailure(Exception):
    """Raised by machine code, with a reason and an index into `Dependencies.lines`."""
