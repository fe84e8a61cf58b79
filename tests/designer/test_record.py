import pytest
from designer_cases import ERRAND, carrier

from modewright import load_game
from modewright.backends.fresh import lineup_for
from modewright.contract.world import open_world
from modewright.runs.examples import read_examples
from modewright.viewer.pilot import Pilot
from modewright.viewer.play import Match, PlayServer


def test_a_persons_keys_move_the_npc_and_are_saved_with_what_it_sensed(tmp_path):
    game, path = load_game(ERRAND), tmp_path / "me.csv"
    pilot, world = Pilot(game, path), open_world(game)
    match = Match(world, pilot.player, lineup_for(carrier(), game), 0, 1, pilot)
    x, sensed = float(world.state.x), world.sensors[:, 0].tolist()
    match.advance(["ArrowLeft"], 1)
    match.advance(["ArrowRight", "Digit2"], 2)
    *_, last = match.advance([], 100)
    assert world.state.x == pytest.approx(x + 3) and last["shapes"][0]["label"] == "YOU"
    examples = read_examples(path, game.interface)
    assert examples.actions[:4].tolist() == [[-1, 0], [1, 1], [1, 1], [0, 1]]
    assert len(examples.tasks) == 80 and examples.sensors[0].tolist() == sensed


def test_stopping_in_mid_trial_loses_nothing(tmp_path):
    game, path = load_game(ERRAND), tmp_path / "me.csv"
    with PlayServer(carrier(), game, seed=0, pilot=Pilot(game, path)) as server:
        server._step(b'{"match": 0, "step": 0, "keys": ["ArrowLeft"], "steps": 3}')
    assert read_examples(path, game.interface).actions.tolist() == [[-1, 0]] * 3
