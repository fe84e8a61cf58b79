"""Playing batches of trials on all cores. The result never depends on how many there are."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from modewright.backends.batch import Batch, Chunk, Outcome, split
from modewright.backends.crew import Crew
from modewright.backends.faults import explained, require_finite
from modewright.backends.loop import Loop
from modewright.backends.threads import available_cores, map_on_threads
from modewright.contract.game import Game, GameSpec
from modewright.core.errors import ModewrightError

# Some 20 ms of a built-in game, and a multiple of every lockstep.
_CHUNK_TRIALS = 324


class Backend:
    """Plays one game. Use it in a `with` block, which ends any workers.

    A compiled game's workers are threads. A plain-Python game's are processes, which start at once
    if `workers` is given, and otherwise only when the play has lasted long enough to repay them.
    """

    def __init__(self, game: GameSpec, workers: int | None = None) -> None:
        self.game = game
        self.workers = workers or available_cores()
        self._loops: dict[bool, Loop] = {}
        self._crew = Crew(game, 1 if game.runs_compiled else self.workers, unhurried=not workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._crew.close()

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        fast = [batch for batch in batches if self.game.runs_compiled and not batch.traced]
        slow = [batch for batch in batches if batch.traced or not self.game.runs_compiled]
        played: dict[int, Outcome] = {}
        for play, share in ((self._play_compiled, fast), (self._crew.play, slow)):
            try:
                played.update(zip(map(id, share), play(share) if share else ()))
            except ModewrightError:
                raise
            except Exception as error:
                raise explained(self.game, share, error) from error
        outcomes = [played[id(batch)] for batch in batches]
        for batch, outcome in zip(batches, outcomes):
            require_finite(self.game, batch, outcome)
        return outcomes

    def _play_compiled(self, batches: Sequence[Batch]) -> list[Outcome]:
        outcomes = [Outcome.blank(self.game, batch) for batch in batches]
        players: list[Callable[[Chunk], Any]] = [
            self._loop(batch).prepare(batch, outcome) for batch, outcome in zip(batches, outcomes)
        ]
        chunks = list(split(batches, self.workers, _CHUNK_TRIALS))
        usages = map_on_threads(lambda chunk: players[chunk.batch](chunk), chunks, self.workers)
        for chunk, usage in zip(chunks, usages):
            outcomes[chunk.batch].usage[chunk.lineups] += usage
        return outcomes

    def _loop(self, batch: Batch) -> Loop:
        assert isinstance(self.game, Game)
        mixed = len(batch.lineups[0]) > 1
        if mixed not in self._loops:
            self._loops[mixed] = Loop(self.game, mixed)
        return self._loops[mixed]


open_backend = Backend
