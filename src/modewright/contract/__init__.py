"""The game contract: all that a game's file needs to import.

A game is a `Game` that declares its sensors, actions, objectives, rules and state, and names four
plain functions over one trial: `start`, `sense`, `step` and `score`. An optional `draw` returns
shapes. The same source runs as plain Python, for debugging, and compiled, for evolving.
"""

from modewright.brain.interface import Continuous, Discrete, Sensor
from modewright.contract.game import Game
from modewright.contract.geometry import (
    bearing,
    distance,
    relative_position,
    segment_touches,
    segments_cross,
    touching_reach,
)
from modewright.contract.objectives import Maximise, Minimise, Record
from modewright.contract.parts import (
    TEAM,
    Actions,
    Player,
    Role,
    Rule,
    Rules,
    Scores,
    SensorGroup,
    Sensors,
    Stage,
    State,
    Status,
)
from modewright.contract.shapes import Body, Circle, Line, Rays, Rectangle, Shape, Text
from modewright.contract.trial import random, random_below, random_between
from modewright.jit.approximations import angle_of, direction, wrap
from modewright.jit.lanes import (
    Numbers,
    any_of,
    first,
    lanes,
    least,
    maximum,
    minimum,
    sqrt,
    where,
)

__all__ = [
    "TEAM",
    "Actions",
    "Body",
    "Circle",
    "Continuous",
    "Discrete",
    "Game",
    "Line",
    "Maximise",
    "Minimise",
    "Numbers",
    "Player",
    "Rays",
    "Record",
    "Rectangle",
    "Role",
    "Rule",
    "Rules",
    "Scores",
    "Sensor",
    "SensorGroup",
    "Sensors",
    "Shape",
    "Stage",
    "State",
    "Status",
    "Text",
    "angle_of",
    "any_of",
    "bearing",
    "direction",
    "distance",
    "first",
    "lanes",
    "least",
    "maximum",
    "minimum",
    "random",
    "random_below",
    "random_between",
    "relative_position",
    "segment_touches",
    "segments_cross",
    "sqrt",
    "touching_reach",
    "where",
    "wrap",
]
