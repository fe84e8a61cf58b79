"""The largest input that is accepted. Each limit is far above real use."""

from modewright.core.errors import ModewrightError

BRAIN_FILE_BYTES = 16 * 2**20
SETTINGS_FILE_BYTES = 2**20
KEY_DEPTH = 32
CHECKPOINT_BYTES = 512 * 2**20
EXAMPLES_BYTES = 32 * 2**20
GAME_FILE_BYTES = 64 * 2**20
NUMBERS_IN_A_FIELD = 2**24
SENSORS = 4096
ACTION_NEURONS = 1024
NEURONS = 10_000
LINKS = 100_000
MODES = 1000
# Its weights are dense matrices, which grow with the square of this.
ONNX_NEURONS = 2000
TASKS = 64
TEAM = 256
POPULATION = 10_000
# Played at once: the trials of one task, and the scores that all trials give for all NPCs.
TRIALS = 1_000_000
SCORES = 30_000_000
TRIAL_STEPS = 100_000
WORKERS = 1024
RUNS = 10_000
# In one message from an engine: its text and its numbers.
ENGINE_MESSAGE_BYTES = 4 * 2**20
ENGINE_MESSAGE_NUMBERS = 2**25
# Scores over all roles; and in an engine's declaration, scores, rules, stages or a stage's goals.
DECLARED = 1000
# Keeps a weight times a scaled sensor finite in 32-bit floats.
MAGNITUDE = 1e12
# A scaled sensor that is NaN or larger than this reads as 0, so that no sum can overflow.
SENSOR_MAGNITUDE = 1e20


def require_within(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise ModewrightError(f"too many {what}: {count:,}; the limit is {limit:,}.")
