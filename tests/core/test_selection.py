from math import inf

import numpy as np
import pytest

from modewright import load_game
from modewright.search import SearchSettings, selection
from modewright.search.search import Curriculum
from modewright.search.selection import hypervolume, hypervolume_of_pools
from modewright.search.state import Pool


def naive_fronts(points, rows):
    def beats(one, other):
        return points[one] != points[other] and all(map(float.__ge__, points[one], points[other]))

    while rows:
        front = [row for row in rows if not any(beats(other, row) for other in rows)]
        yield front
        rows = [row for row in rows if row not in front]


def naive_nsga2(points):
    for front in naive_fronts(points, list(range(len(points)))):
        room = dict.fromkeys(front, 0.0)
        for values in zip(*points):
            line = sorted(front, key=values.__getitem__)
            if spread := values[line[-1]] - values[line[0]]:
                room[line[0]] = room[line[-1]] = inf
                for before, row, after in zip(line, line[1:], line[2:]):
                    room[row] += (values[after] - values[before]) / spread
        yield from sorted(front, key=lambda row: -room[row])


def naive_priority(points, rows, places):
    """The 2008 paper's own words: fill the places front by front, and cut only the last."""
    if not points[0]:
        return rows[:places]
    chosen = []
    for front in naive_fronts(points, rows):
        if len(chosen) + len(front) > places:
            return chosen + naive_priority([p[:-1] for p in points], front, places - len(chosen))
        chosen += front
    return chosen


def random_gains(seed):
    """With few levels, so that ties, duplicates and flat objectives are common."""
    random = np.random.default_rng(seed)
    levels = random.choice([1, 2, 4, 1000], size=random.integers(1, 7))
    return random.integers(levels, size=(random.integers(1, 30), len(levels))).astype(float)


def test_selections_agree_with_slow_obvious_versions():
    for seed in range(200):
        gains = random_gains(seed)
        points, rows, half = gains.tolist(), list(range(len(gains))), len(gains) // 2
        assert selection.nsga2(gains).tolist() == list(naive_nsga2(points)), seed
        assert set(selection.priority(gains)[:half]) == set(naive_priority(points, rows, half)), (
            seed
        )


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        ([(3, 4)], [0]),
        ([(0, 1), (1, 0)], [inf, inf]),
        ([(2, 2)] * 3, [0, 0, 0]),
        ([(1, 7, 600), (0, 8, 600), (4, 0, 600), (2, 4, 600)], [1, inf, inf, 3 / 4 + 7 / 8]),
    ],
)
def test_crowding_ignores_an_objective_on_which_the_front_is_flat(front, expected):
    gains = np.array(front, float)
    assert selection.crowding(gains, np.zeros(len(gains), int)).tolist() == expected


def test_priority_cuts_the_last_front_by_the_most_important_objectives():
    gains = np.array([(1, 1, 9), (2, 3, 0), (3, 2, 1), (0, 0, 0), (2, 2, 5)], float)
    assert selection.priority(gains).tolist() == [2, 1, 4, 0, 3]


def test_z_score_weighs_standard_scores_and_a_flat_objective_adds_nothing():
    gains = np.array([(0, 2000, 900), (1, 0, 900)], float)
    assert selection.z_score(gains, np.array([2, 1, 0.5])).tolist() == [1, 0]
    assert selection.z_score(gains, np.array([1, 2, 0.5])).tolist() == [0, 1]
    assert selection.z_score(gains[:, 2:], np.ones(1)).tolist() == [0, 1]


@pytest.mark.parametrize(("select", "survives"), [("nsga2", 1), ("priority", 1), ("z_score", 0)])
def test_a_lone_kamikaze_among_cowards(select, survives):
    board = load_game("battle").scoreboard
    gains = board.gains(np.array([(0, 0, 900)] * 89 + [(11, 50, 100)], float))
    equal_weights = [np.ones(3)] * (select == "z_score")
    assert (89 in getattr(selection, select)(gains, *equal_weights)[:45]) == survives


def test_under_the_papers_weights_a_kamikaze_is_lost_only_if_cowards_earn_some_assists():
    board = load_game("battle").scoreboard
    weights = np.array([objective.weight for objective in board.objectives])
    assert weights.tolist() == [2, 1, 0.5]

    def survivors(cowards):
        gains = board.gains(np.array([*cowards, (11, 50, 100)], float))
        return selection.z_score(gains, weights)[:45], selection.priority(gains)[:45]

    # A lone outlier is equally many deviations out in each objective, and 2 outweighs 1 + 0.5.
    assert [89 in each for each in survivors([(0, 0, 900)] * 89)] == [True, True]
    bystanders = [(0, 0, 900)] * 80 + [(2, 0, 900), (4, 0, 900), (6, 0, 900)] * 3
    assert [89 in each for each in survivors(bystanders)] == [False, True]


def test_tug_ignores_an_objective_while_its_goal_is_held():
    gains, worst = np.array([(10, 0), (0, 2), (2, 1)], float), np.zeros(2)
    order, (goals, averages) = selection.tug(gains, worst, np.array([(1, 5), (2, 0)], float))
    assert order.tolist() == [1, 2, 0]
    assert (goals.tolist(), averages.tolist()) == ([1, 5], pytest.approx([2.3, 0.15]))


def test_tug_raises_all_goals_once_all_are_held():
    gains, worst = np.array([(10, -40), (0, -30)], float), np.array([0.0, -50])
    _, (goals, averages) = selection.tug(gains, worst, None)
    assert (goals.tolist(), averages.tolist()) == (pytest.approx([1.5, -47]), [0, -50])


def test_hypervolume_counts_each_objective_in_its_own_direction_on_fixed_scales():
    assert hypervolume(np.array([(1, 0.5), (0.5, 1), (2, -1)])) == 0.75
    board = load_game("predator-prey").scoreboard
    assert hypervolume_of_pools(board, [Pool([], np.array([(300.0, 10, 600)]))]) == 0.5 * 0.8
    hunters = Pool([], np.array([(300, np.nan, np.nan), (900, np.nan, np.nan)]), 0)
    prey = Pool([], np.array([(np.nan, 25, 600)]), 1)
    assert hypervolume_of_pools(board, [hunters, prey]) == 1.5 * 0.5


def passes_when(damage_dealt, keep_stages=False):
    """The passes, if each generation deals `damage_dealt(generation, stage)` unhurt."""
    game, curriculum = load_game("battle"), Curriculum()
    for generation in range(1, 61):
        stages = curriculum.played(3, SearchSettings(keep_stages=keep_stages))
        means = np.array([(0, 0, 900, damage_dealt(generation, stage)) for stage in stages], float)
        curriculum = curriculum.after(game, generation, means)
    return curriculum.passes


def test_a_generation_that_does_not_play_a_task_leaves_its_average_alone():
    for played in (0, 1):
        passes = passes_when(lambda generation, _, n=played: 101 if generation % 2 == n else np.nan)
        assert passes == (10, 20, 30)
    assert passes_when(lambda *_: np.nan) == ()


def test_a_stage_is_passed_on_a_running_average_after_at_least_ten_generations():
    assert passes_when(lambda *_: 101) == (10, 20, 30)
    assert passes_when(lambda *_: 100) == ()
    assert passes_when(lambda generation, _: 999 * (generation == 15)) == ()
    # 200 * (1 - 0.9 ** 7) is the first above 100.
    assert passes_when(lambda generation, _: 200 * (generation > 20))[0] == 27


def test_with_keep_stages_a_forgotten_stage_holds_the_curriculum_up():
    def forgetful(generation, stage):
        return 0 if stage == 0 and generation > 10 else 200

    assert passes_when(forgetful) == (10, 20, 30)
    assert passes_when(forgetful, keep_stages=True) == (10,)
