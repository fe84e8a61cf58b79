import subprocess
import sys
from pathlib import Path

from modewright.brain.file import from_data

ERRAND = str(Path(__file__).with_name("errand.py"))
CARRIER = {
    "sensors": ["bias", "to_well", "to_field", "carrying", "weather"],
    "neurons": ["fetch", "bring", "yes", "no", "laden"],
    "links": [
        ["to_well", "fetch", 3],
        ["to_field", "bring", 3],
        ["bias", "yes", 1],
        ["carrying", "laden", 2],
        ["weather", "fetch", 0.01],
    ],
    "modes": [
        {"actions": {"push": "fetch", "pace": ["no", "yes"]}, "preference": "yes"},
        {"actions": {"push": "bring", "pace": ["yes", "no"]}, "preference": "laden"},
    ],
    "meanings": {"choices": {"pace": ["walk", "run"]}},
}


def carrier():
    """Plays as `errand.stealthy` does, with a mode for each way."""
    return from_data(CARRIER)


def command(*words, code=0):
    done = subprocess.run(
        [sys.executable, "-m", "modewright", *map(str, words)], capture_output=True, text=True
    )
    assert done.returncode == code, done.stderr
    return done.stdout if code == 0 else done.stderr
