import random
from types import SimpleNamespace

import pytest

from foveate.study.history import Assign, History, Together


def test_any_walk_through_the_history_meets_the_same_states():
    rng, thing, history = random.Random(0), SimpleNamespace(a=0, b=0), History()
    states, at = [(0, 0)], 0
    for _ in range(3000):
        move = rng.choice(["do", "do", "undo", "redo"])
        if move == "do":
            history.do(
                Together("", [Assign("", thing, **{rng.choice("ab"): rng.random()}) for _ in range(3)])
            )
            states, at = [*states[: at + 1], (thing.a, thing.b)], at + 1
        else:
            getattr(history, move)()
            at = max(0, at - 1) if move == "undo" else min(len(states) - 1, at + 1)
        assert (thing.a, thing.b) == states[at]


def test_only_the_saved_state_is_clean():
    thing, history = SimpleNamespace(a=0), History()
    history.do(Assign("", thing, a=1))
    saved = history.to_undo
    history.do(Assign("", thing, a=2))  # while the file is being written
    history.mark_saved(saved)
    assert not history.is_clean
    history.undo()
    assert history.is_clean
    history.undo()
    history.do(Assign("", thing, a=3))
    assert not history.is_clean


def test_a_group_that_fails_halfway_changes_nothing():
    thing, history = SimpleNamespace(a=0), History()
    with pytest.raises(AttributeError):
        history.do(Together("", [Assign("", thing, a=1), Assign("", thing, missing=1)]))
    assert (thing.a, history.to_undo) == (0, None)
