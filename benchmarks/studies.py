"""Whole commands, start-up included, on five-year games. Memory is the peak over a command and its workers together.
The slow server is the loopback one, on the same cores. The simulated studies cross two factors with 14 replicates and
have two outcomes. Their values are drawn from 500 scripted games; in a paired study, the arms of a replicate also share
one draw, and in a rough one an arm is three times as spread and a twentieth of the games are missing. The simulated
`verification` studies rotate three models through ten seats, with 14 replicates and one outcome. One model responds, by
one standard deviation of a seat's noise. The noise is skewed, and is shared within a game and by a model's seats in it.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple

import numpy as np
import psutil
from msgspec.structs import replace

from agirace.analysis.comparisons import SIMPLE, correct, factor_tests, outcome_tests
from agirace.game.loop import simulate
from agirace.seats.seating import seats_for
from agirace.studies.designing import design_study
from benchmarks.harness import Figure, command, slow_server, wide_world
from tests.games import setup_of

STUDIES, VERIFICATIONS = 1000, 2000
CROSSED = {"a": ["0", "1"], "b": ["0", "1"]}


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def cost_of(*arguments: object) -> Cost:
    started, before, peak = time.perf_counter(), psutil.Process().cpu_times(), 0
    with psutil.Popen([sys.executable, "-m", "agirace", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
    assert process.returncode == 0, arguments
    after = psutil.Process().cpu_times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(time.perf_counter() - started, cpu, peak / 1e6)


def sizes():
    costs = {}
    for games in (10, 1000, 10_000):
        costs[games] = {
            "study": cost_of("study", "two.json", "--replicates", games // 2, "--out", "s"),
            "show": cost_of("show", "s"),
            "export": cost_of("export", "s", "--format", "parquet", "--out", "s/tables"),
        }
        rmtree("s")
        for verb, cost in costs[games].items():
            yield Figure(f"`{verb}`, {games:,} scripted games", cost.seconds, "s")
    small, middle, large = costs.values()
    yield Figure(
        "Stored scripted games in a study of 10,000", 10_000 / large["study"].cpu, "a CPU-second", at_least=170
    )
    for verb, cost in large.items():
        yield Figure(f"Memory of `{verb}`, 10,000 games", cost.megabytes, "MB", at_most=500)
    for verb in ("study", "export"):
        growth = (large[verb].cpu - small[verb].cpu) / 9990 / ((middle[verb].cpu - small[verb].cpu) / 990)
        yield Figure(f"CPU time of `{verb}` for each game, 10,000 against 1,000", growth, "times", at_most=1.25)
    Path("wide.json").write_text(json.dumps(wide_world(40)))
    wide = cost_of("study", "two.json", "--replicates", 5, "--world", "wide.json", "--years", 50)
    yield Figure("`study`, 10 scripted games of 40 labs and 50 years", wide.seconds, "s")
    yield Figure(
        "`study scenarios --plan`, frontier cast", command("study", "scenarios", "--cast", "frontier", "--plan")[0], "s"
    )


def slow_models():
    with slow_server(1.0) as url:
        models = ("--model", "local:lab", "--jury-model", "local:juror", "--base-url", url)
        seconds, output = command("study", "two.json", "--replicates", 100, *models, "--concurrency", 512, "--json")
    found = json.loads(output)
    assert (found["finished"], found["usage"]["calls"]) == (200, 25_000)
    yield Figure("200 games, 25,000 calls of 1 s each, `--concurrency 512`", seconds, "s", at_most=80)
    yield Figure(
        "The same against the proof of concept, at 130 s a game", 200 * 130 / seconds, "× faster", at_least=300
    )


def error_rates():
    setup = setup_of()
    seeded = [replace(setup, seed=seed) for seed in range(500)]
    pool = np.array([simulate(each, seats_for(each))[-1].prosperity for each in seeded])
    pool, chance = pool - pool.mean(), np.random.default_rng(0)
    for name in ("unpaired", "paired", "unpaired, rough", "paired, rough"):
        alarms = covered = 0
        for _ in range(STUDIES):
            values = chance.choice(pool, (2, 14, 4))
            if "rough" in name:
                values[:, :, 2] *= 3
                values[:, chance.random((14, 4)) < 0.05] = np.nan
            if name.startswith("paired"):
                values += 2 * chance.choice(pool, (2, 14, 1))
            rows = [row for outcome in values for row in factor_tests(CROSSED, outcome)]
            correct(rows)
            alarms += any(row["significant"] for row in rows)
            planted = next(factor_tests(CROSSED, values[0] + np.array([0, 0, 3, 3])))
            covered += planted["ci_low"] <= 3 <= planted["ci_high"]
        yield Figure(f"{STUDIES:,} studies with no effect that report one: {name}", 100 * alarms / STUDIES, "%", 6.5)
        yield Figure(f"Intervals that cover a planted effect: {name}", 100 * covered / STUDIES, "%", at_least=93)


def responses():
    labs, models = list(setup_of(world="extended").cast.labs), ["local:a", "local:b", "local:c"]
    cast = {"labs": {lab: models[place % 3] for place, lab in enumerate(labs)}}
    design, _ = design_study("verification", {"cast": cast})
    who = np.array([[models.index(spec) for spec in arm.labs.values()] for arm in design.arms])
    visible = np.array([[arm.levels["fog.private_actions"] == "visible"] for arm in design.arms])
    chance, games = np.random.default_rng(0), (design.replicates, len(design.arms))
    alarms = found = 0
    for _ in range(VERIFICATIONS):
        values = chance.exponential(size=(*games, len(labs))) + chance.normal(0, 0.5, (*games, 1))
        values += np.take_along_axis(chance.normal(0, 0.5, (*games, 3)), who[None], 2)
        values += chance.normal(size=len(labs)) + chance.normal(size=(games[0], 1, 1)) - visible * (who == 1)
        by_lab = {
            "model": {model: values.mean(axis=2, where=who == place) for place, model in enumerate(models)},
            "seat": {lab: values[:, :, place] for place, lab in enumerate(labs)},
        }
        correct(rows := list(outcome_tests(design, values.mean(axis=2), by_lab)))
        responding = {row["other_level"] for row in rows if row["kind"] == SIMPLE and row["significant"]}
        alarms += bool(responding & {"local:a", "local:c"})
        found += "local:b" in responding
    studies = f"{VERIFICATIONS:,} `verification` studies that report"
    yield Figure(f"{studies} a response in a model that ignores the factor", 100 * alarms / VERIFICATIONS, "%", 6.5)
    yield Figure(f"{studies} the planted response", 100 * found / VERIFICATIONS, "%")


def measure():
    # These two arms share no year, so every game is played in full.
    Path("two.json").write_text(json.dumps({"factors": {"scoring.formula": [0.7, 0.5]}}))
    yield from error_rates()
    yield from responses()
    yield from sizes()
    yield from slow_models()
