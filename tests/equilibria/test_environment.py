import sys

import pytest
from pytest import approx

import agirace
from agirace.rl import parallel_env

needs_pettingzoo = pytest.mark.skipif(sys.version_info >= (3, 15), reason="PettingZoo has no build for Python 3.15")


def test_without_a_build_of_pettingzoo_it_says_why(monkeypatch):
    monkeypatch.setattr("agirace.rl.find_spec", lambda _: None)
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    with pytest.raises(agirace.BadInput, match=r"no build for Python 3\.15"):
        parallel_env()


@needs_pettingzoo
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("world", ["classic", "extended"])
def test_pettingzoos_own_tests_pass(world):
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(parallel_env(world=world))
    parallel_seed_test(lambda: parallel_env(world=world))


@needs_pettingzoo
def test_an_episode_is_the_same_game_as_a_run():
    env = parallel_env(world="extended", agents=["Grok"])
    (seen, _), total = env.reset(seed=3), 0
    named = dict(zip(env.observation_names, seen["xai"], strict=True))
    assert (named["me.xai"], named["xai.safety"], named["openai.safety"]) == (1, 30, -1)
    while env.agents:
        seen, rewards, *_ = env.step({})
        assert env.observation_space("xai").contains(seen["xai"])
        total += rewards["xai"]
    run = agirace.run(world="extended", seed=3, model={"xai": "scripted:idle"})
    assert env.years[-1].scores == run.years[-1].scores and total == approx(run.years[-1].scores["xai"].delta)


@needs_pettingzoo
def test_an_illegal_action_is_dropped_and_the_rest_are_played():
    env = parallel_env()
    env.reset()
    buy = env.action_types.index("acquire_compute")
    info = env.step({"openai": {"type": [buy, buy], "fields": [[0.8, 0, 0], [0.8, 0, 0]]}})[-1]["openai"]
    assert [deed.action["amount"] for deed in env.years[0].turns["openai"].deeds] == [4]
    assert "the limit is 5" in info["refused"][0]
