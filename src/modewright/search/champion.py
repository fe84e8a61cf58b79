"""From a final population to the choices that a user has, and the best-balanced of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modewright.backends.backend import Backend
from modewright.backends.fresh import lineup_for, score_fresh
from modewright.brain import Brain, Team
from modewright.contract.objectives import Floats, Goal, Scoreboard, meets
from modewright.core.errors import ModewrightError
from modewright.core.seeds import Purpose
from modewright.search.construction import side_by_side
from modewright.search.matches import Matches
from modewright.search.method import Pool
from modewright.search.selection import balance, pairings

SHORTLIST = 5
# A shortlisted brain plays this many times the trials of the first pass.
SECOND_LOOK = 5
# Ever longer looks at a brain that may end the run: its trials so far, as a multiple of the first
# pass, and the standard errors by which it must meet the goals. Many brains get a try, so the last
# look must leave no doubt.
_LOOKS = ((1, 0), (3, 0), (10, 2))
_DEALT_TEAMS = 4
_FEW_BRAINS = (1, 3, 5)


@dataclass(frozen=True)
class Choices:
    """What a user can pick from: brains, or mixed teams, each with a row of `scores`.

    A recipe lists a choice's members, and a member lists its row in each pool.
    """

    pools: Sequence[Pool]
    recipes: Sequence[Sequence[Sequence[int]]]
    scores: Floats

    def __len__(self) -> int:
        return len(self.recipes)

    def __getitem__(self, index: int) -> Brain | Team:
        members = tuple(brain_from(self.pools, rows) for rows in self.recipes[index])
        return members[0] if len(members) == 1 else Team(members)

    def name(self, index: int) -> str:
        [first, *others] = self.recipes[index]
        return f"team-{index}" if others else "brain-" + "-".join(map(str, first))


def brain_from(pools: Sequence[Pool], rows: Sequence[int]) -> Brain:
    brains = [pool.brains[row] for pool, row in zip(pools, rows)]
    return brains[0] if len(pools) == 1 else side_by_side(brains)


def combinations(pools: Sequence[Pool], board: Scoreboard) -> Choices:
    """Every brain of one pool, or every way to take one specialist from each pool."""
    table = pairings([board.gains(p.scores)[:, board.objectives_of(p.task)] for p in pools])
    scores = np.fmax.reduce([pool.scores[column] for pool, column in zip(pools, table.T)])
    return Choices(pools, table[:, None].tolist(), scores)


def best_first(board: Scoreboard, scores: Floats, goals: Sequence[Goal] = ()) -> list[int]:
    """The rows that meet the goals, the best-balanced first."""
    order = np.argsort(-balance(board.scaled(scores)), kind="stable")
    return order[meets(goals, scores)[order]].tolist()


def _shortfall(goals: Sequence[Goal], scores: Floats, population: Floats) -> Floats:
    """How far each row is from meeting the goals, in shares of the population's range."""
    total = np.zeros(len(scores))
    for goal in goals:
        gaps = abs(scores[:, goal.column] - goal.value) / (np.ptp(population[:, goal.column]) or 1)
        total += np.where(goal.met_by(scores), 0, gaps)
    return total


@dataclass(frozen=True)
class Picker:
    """Picks on `trials` fresh trials a task, which are neither trained on nor reported."""

    backend: Backend
    trials: int
    seed: int
    stages: Sequence[int | None]
    mixed: bool
    # Whether the brains trained as teams of copies, and so may do best among few others.
    copies: bool

    def choices(self, pools: Sequence[Pool]) -> Choices:
        return self.scored(self.teams(pools)) if self.mixed else self._brains(pools)

    def teams(self, pools: Sequence[Pool]) -> Choices:
        """The mixed teams worth trying. Their own scores are still to come from `scored`."""
        return self._teams_of(self._brains(pools))

    def scored(self, teams: Choices) -> Choices:
        scores = self._score([teams[index] for index in range(len(teams))], self.trials)
        return replace(teams, scores=scores)

    def best(self, choices: Choices, goals: Sequence[Goal] = ()) -> Brain | Team:
        """The best-balanced choice that meets the goals, after a second look at the likeliest."""
        board = self.backend.game.scoreboard
        likely = best_first(board, choices.scores, goals)[: 4 * SHORTLIST]
        # Luck in the first pass cuts both ways, so the nearest misses get a look too.
        missed = np.argsort(_shortfall(goals, choices.scores, choices.scores), kind="stable")
        likely += [row for row in missed.tolist() if goals and row not in likely][: 2 * SHORTLIST]
        seen = []
        for start in range(0, len(likely), SHORTLIST):
            shortlist = [choices[index] for index in likely[start : start + SHORTLIST]]
            seen.append(scores := self._score(shortlist, self.trials * SECOND_LOOK))
            # On the whole population's scale, where objectives declare none.
            scaled = board.scaled(np.concatenate([scores, choices.scores]))[: len(scores)]
            merit = np.where(meets(goals, scores), balance(scaled), -1)
            if merit.max() >= 0:
                return shortlist[int(merit.argmax())]
        scores = np.concatenate(seen)
        nearest = scores[_shortfall(goals, scores, choices.scores).argmin()]
        found = ", ".join(f"{board.names[g.column]} {nearest[g.column]:.4g}" for g in goals)
        raise ModewrightError(
            f"no brain meets all the goals on {self.trials * SECOND_LOOK} fresh trials a task. "
            f"The nearest scores {found}."
        )

    def meeting(self, pools: Sequence[Pool], goals: Sequence[Goal]) -> Brain | Team | None:
        """The most promising brain or team, if it meets the goals on fresh trials."""
        board = self.backend.game.scoreboard
        brains = combinations(pools, board)
        if not meets(goals, brains.scores).any():
            return None
        if self.mixed:
            hopefuls = [self._teams_of(brains)[0]]
        else:
            # Those with the best training scores are often only the luckiest, so try a few.
            order = [*best_first(board, brains.scores, goals), *best_first(board, brains.scores)]
            hopefuls = [brains[row] for row in list(dict.fromkeys(order))[:SHORTLIST]]
        for hopeful in hopefuls:
            passed = self._looks_passed(hopeful, goals)
            # The last look is long, so a generation has one at most.
            if passed >= len(_LOOKS) - 1:
                return hopeful if passed == len(_LOOKS) else None
        return None

    def _looks_passed(self, team: Brain | Team, goals: Sequence[Goal]) -> int:
        """For how many of the `_LOOKS` in a row the goals are met in every stage."""
        backend, lineups = self.backend, [lineup_for(team, self.backend.game)]
        seen: dict[int | None, list[Floats]] = {stage: [] for stage in self.stages}
        for look, (times, errors) in enumerate(_LOOKS):
            for stage, trials in seen.items():
                more = range(len(trials), times * self.trials)
                fresh = score_fresh(backend, lineups, more, self.seed, Purpose.UNTIL, stage=stage)
                trials.extend(fresh.trials[0])
                mean = np.mean(trials, axis=0)
                doubt = errors and errors * np.std(trials, axis=0, ddof=1) / np.sqrt(len(trials))
                if not meets(goals, np.array([mean - doubt, mean + doubt])).all():
                    return look
        return len(_LOOKS)

    def _score(self, teams: Sequence[Brain | Team], trials: int) -> Floats:
        lineups = [lineup_for(team, self.backend.game) for team in teams]
        means = [
            score_fresh(self.backend, lineups, trials, self.seed, Purpose.PICK, stage=stage).means
            for stage in self.stages
        ]
        return np.asarray(np.mean(means, axis=0))

    def _brains(self, pools: Sequence[Pool]) -> Choices:
        return combinations([*map(self._replayed, pools)], self.backend.game.scoreboard)

    def _replayed(self, pool: Pool) -> Pool:
        game = self.backend.game
        tasks = game.trial_tasks if pool.task is None else [pool.task]
        random = np.random.default_rng([self.seed, Purpose.PICK])
        matches = Matches(
            game,
            pool.brains,
            tasks,
            self.stages,
            self.trials,
            random,
            mixed=self.mixed,
            same_seeds=True,
            purpose=Purpose.PICK,
        )
        return replace(pool, scores=matches.results(self.backend.play(matches.batches)).scores)

    def _teams_of(self, brains: Choices) -> Choices:
        """Teams worth trying: the best-balanced members, the best at each objective, and luck."""
        board, size = self.backend.game.scoreboard, self.backend.game.team_size
        ranked = np.array(best_first(board, brains.scores))
        gains = board.gains(brains.scores)[ranked]
        random = np.random.default_rng([self.seed, Purpose.PICK])
        orders = [
            np.arange(len(ranked)),
            *np.argsort(-gains.T, kind="stable"),
            *(random.permutation(min(len(ranked), 2 * size)) for _ in range(_DEALT_TEAMS)),
        ]
        teams = [ranked[np.sort(np.resize(order, size))] for order in orders]
        if self.copies:
            # Pools stand best first.
            few = [np.arange(min(count, len(ranked))) for count in _FEW_BRAINS]
            teams = [*(np.sort(np.resize(rows, size)) for rows in few), *teams]
        recipes = [[brains.recipes[row][0] for row in team] for team in teams]
        return replace(brains, recipes=recipes)
