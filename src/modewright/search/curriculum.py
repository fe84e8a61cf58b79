"""Going through a game's stages: a stage is passed when a running average meets all its goals."""

from dataclasses import dataclass, replace

from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats, meets

AVERAGE_STEP = 0.1
LEAST_GENERATIONS = 10


@dataclass(frozen=True)
class Curriculum:
    passes: tuple[int, ...] = ()  # the generation in which each stage was passed
    averages: Floats | None = None  # [stage played, column]

    def played(self, stage_count: int, keep_stages: bool) -> range:
        """The stages being played, the current one last. After the last pass, that one goes on."""
        current = min(len(self.passes), stage_count - 1)
        return range(0 if keep_stages else current, current + 1)

    def check(self, game: GameSpec, played: int) -> None:
        shape = (played, len(game.scoreboard.names))
        if len(self.passes) > len(game.stages) or (
            self.averages is not None and self.averages.shape != shape
        ):
            raise ValueError("it played other stages")

    def after(self, game: GameSpec, generation: int, means: Floats) -> "Curriculum":
        """`means[stage played, column]` are this generation's, of brains not yet selected on."""
        if len(self.passes) == len(game.stages):
            return self
        averages = means if self.averages is None else self.averages
        averages = averages + AVERAGE_STEP * (means - averages)
        played = game.stages[len(self.passes) + 1 - len(means) :]
        met = all(
            meets([game.scoreboard.goal(text) for text in stage.goals], average)
            for stage, average in zip(played, averages)
        )
        if met and generation - (0, *self.passes)[-1] >= LEAST_GENERATIONS:
            return Curriculum((*self.passes, generation))
        return replace(self, averages=averages)
