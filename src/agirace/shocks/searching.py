"""A search from start to finish: optimize on scripts, shrink, measure afresh and on models, and report."""

from collections.abc import Callable
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy import special

from agirace.analysis.design import MAX_GAMES, SEEDS_PER_STUDY
from agirace.analysis.statistics import ALPHA, mean_of
from agirace.dates import iso
from agirace.errors import BadInput, Paused
from agirace.game.journal import SEARCH_FILE, STUDY_FILE
from agirace.game.setup import JUROR_SCRIPT, OTHER_SCRIPT, Cast, Setup
from agirace.models.calls import ACCESS_OPTIONS, Access
from agirace.runs.casts import as_written
from agirace.runs.configure import configure, trusted
from agirace.runs.job import Job
from agirace.runs.options import Layer
from agirace.runs.playing import RUNS, check_playable
from agirace.saving import DRAFT, write_new
from agirace.seats.seating import check_spec, is_model, models_in
from agirace.shocks import optimizer
from agirace.shocks.catalogue import Strike
from agirace.shocks.objectives import PairedGames, objective_named, objectives, scenario_with
from agirace.shocks.options import SearchForm
from agirace.shocks.search_report import write_report
from agirace.shocks.stored_search import Record, Search, ShockSet
from agirace.studies.api import Study, resume_study, study
from agirace.studies.designing import MAX_SEED
from agirace.verbs import OptionsForm

BASELINE = "no shock"
LATER_SEEDS = 3  # for each seed of a trial, in shrinking and again for single shocks
Progress = Callable[[str], None]


def prepare(plan: OptionsForm, options: dict[str, Any]) -> Record:
    """Check everything that can be checked before a folder is made."""
    layer = Layer.of(options)
    setup, access = configure([layer])
    if abs(setup.seed) > MAX_SEED:
        raise BadInput(f"--seed: a search's runs from -{MAX_SEED} to {MAX_SEED}. Choose a smaller one.")
    script = check_spec(f"scripted:{plan.script.removeprefix('scripted:')}")
    plan = plan.model_copy(update={"outcome": objective_named(plan.outcome, setup), "script": script})
    labs = setup.cast.labs
    if options.get("cast") is None and options.get("model") is None:
        labs = dict.fromkeys(labs, script)
    prices = {spec: {"input": sent, "output": received} for spec, (sent, received) in access.prices.items()}
    game = {
        "world": setup.rules.as_data["world"],
        "scenario": setup.scenario.model_dump(exclude_defaults=True),
        "cast": as_written(replace(setup.cast, labs=labs)) | {"prices": prices},
        "protocol": setup.protocol,
        "settings": setup.overrides,
        "prompts": setup.prompts,
        "years": setup.years,
        "seed": setup.seed,
    }
    # Through JSON, so that it equals what an earlier command stored.
    return Record(
        msgspec.json.decode(msgspec.json.encode(game)),
        plan.model_dump(),
        access_in(layer),
        signatures=access.signatures,
    )


def access_in(layer: Layer) -> dict[str, Any]:
    return layer.options.model_dump(include={*ACCESS_OPTIONS}, exclude_none=True)


def most_cost(record: Record) -> dict[str, Any]:
    """Of the games on models, if every finalist is confirmed and no year can be shared."""
    from agirace.runs.estimate import estimate, planned_calls

    setup, access = configure([Layer.of(record.game | record.access)])
    games = record.plan["model_replicates"] * (record.plan["finalists"] + 1)
    return estimate(planned_calls(setup), access, games)


def begin(record: Record, out: str | Path | None, progress: Progress) -> Search:
    """The default folder is named after what is asked, so that the same command takes up where it stopped."""
    digest = sha256(msgspec.json.encode([record.game, record.plan])).hexdigest()[:8]
    directory = Path(out).expanduser() if out else RUNS / f"search-{record.plan['outcome']}-{digest}"
    if (directory / SEARCH_FILE).is_file():
        stored = Search.open(directory).record
        if (stored.game, stored.plan) != (record.game, record.plan):
            raise BadInput(f"{directory}: holds a search with other options. Repeat those, or choose another --out.")
    elif directory.is_file() or any(not path.name.endswith((".lock", DRAFT)) for path in directory.glob("*")):
        raise BadInput(f"{directory}: is in use, and holds no search. Choose a new folder with --out.")
    return carry_on(Search(directory, record), progress)


def carry_on(asked: Search, progress: Progress) -> Search:
    """Do what is missing. Of a search that is already stored, `asked` gives only the access and reply limits."""
    directory, begun = asked.directory, (asked.directory / SEARCH_FILE).is_file()
    runner = _SearchRunner(Search.open(directory) if begun else asked, asked.record, progress)
    if not runner.record.finished:
        runner.check()
        try:
            with Job.hold(directory):
                runner.run()
        except OSError as error:
            place = error.filename or directory
            raise Paused(f"{place} cannot be written ({error.strerror}). Fix that, then resume.") from None
    return runner.search


class _SearchRunner:
    def __init__(self, search: Search, asked: Record, progress: Progress) -> None:
        self.search, self.record, self._progress = search, search.record, progress
        self._given = access = asked.access
        self.record.access |= {key: value for key, value in access.items() if key != "settings"}
        self.record.limits |= access.get("settings", {})
        self.record.signatures = tuple(dict.fromkeys(self.record.signatures + asked.signatures))
        cast = self.record.game["cast"]
        stated = {spec: (each["input"], each["output"]) for spec, each in cast["prices"].items()}
        prices = trusted(Access(prices=stated, signatures=self.record.signatures)).prices
        self._cast = cast | {"prices": {spec: cast["prices"][spec] for spec in prices}}
        self._plan = plan = SearchForm.read(self.record.plan, SEARCH_FILE)
        self._asked, self._access = configure([Layer.of(self._game(self._cast), SEARCH_FILE), Layer.of(access)])
        labs = {lab: plan.script if is_model(spec) else spec for lab, spec in self._asked.cast.labs.items()}
        jurors = [JUROR_SCRIPT if is_model(spec) else spec for spec in self._asked.cast.jurors]
        others = {actor: OTHER_SCRIPT if is_model(spec) else spec for actor, spec in self._asked.cast.others.items()}
        self._setup: Setup = replace(self._asked, cast=Cast(labs, jurors, others), makers={})
        self._harm = objectives()[plan.outcome].harm

    def _game(self, cast: Any) -> dict[str, Any]:
        game = self.record.game
        return game | self.record.access | {"cast": cast, "settings": game["settings"] | self.record.limits}

    def check(self) -> None:
        check_playable(self._asked, self._access)
        self._paired_games(0, self._plan.trial_seeds)

    def run(self) -> None:
        record, save = self.record, self.search.save
        record.pause_reason = None
        save()
        if not record.finalists:
            self._optimize()
            self._measure_alone()
            save()
        if not record.measured:
            self._measure_on_scripts()
            save()
        if record.measured:
            self._measure_on_models()
            write_report(self.search, self._setup)
        record.finished = record.pause_reason is None
        save()

    def _paired_games(self, stage: int, seeds: int) -> PairedGames:
        # A study's replicates take the seeds up to MAX_GAMES, so no stage shares one with another.
        first = self._setup.seed * SEEDS_PER_STUDY + MAX_GAMES * (stage + 1) + 1
        return PairedGames(self._setup, self._plan.outcome, range(first, first + seeds))

    def _optimize(self) -> None:
        plan, numbers = self._plan, count(1)
        with self.search.remembering("search", self._paired_games(0, plan.trial_seeds).damage) as damage:

            def counted(design: ShockSet) -> float:
                self._progress(f"Trial {next(numbers)} of {plan.trials}")
                return damage(design)

            space = optimizer.Space(self._setup, plan.events, plan.severity)
            trials = optimizer.optimize(space, counted, plan.trials, self._setup.seed)
        self._progress("Shrinking the finalists")
        with self.search.remembering("shrink", self._paired_games(1, LATER_SEEDS * plan.trial_seeds).damage) as damage:
            self.record.trials, self.record.finalists = [*trials], optimizer.finalists(trials, damage, plan.finalists)

    def _measure_alone(self) -> None:
        self._progress("Measuring single shocks")
        paired = self._paired_games(2, LATER_SEEDS * self._plan.trial_seeds)
        trials = [design for design, _ in sorted(self.record.trials, key=lambda each: each[1])]
        worst_year = {(each.shock, each.target): each.year for design in trials for each in design}
        alone = [design[0] for design in trials if len(design) == 1]
        sizes = {(each.shock, each.target): each.size for each in sorted(alone, key=lambda each: each.size)}
        for blow, size in sizes.items():
            strike = Strike(worst_year[blow], *blow, size)
            self.record.alone.append((strike, mean_of(np.array(paired.effects([strike])).reshape(-1, 1))))

    def _study(self, folder: str, cast: Any, arms: list[str], replicates: int, access: dict[str, Any]) -> Study:
        scenarios = {arm: scenario_with(self._setup, self.search.finalists[arm], arm) for arm in arms}
        game, directory = self._game(cast), self.search.directory / folder
        design = {
            "name": "shock_finalists",
            "description": "The finalists of a search for damaging shocks, measured again on fresh seeds.",
            "factors": {"scenario": {BASELINE: game.pop("scenario")} | scenarios},
            "game": game,
            "replicates": replicates,
            "outcomes": [self._plan.outcome],
        }
        begun = (directory / STUDY_FILE).is_file()
        played: Study = resume_study(directory, **access) if begun else study(design, out=directory, **access)
        self.record.pause_reason = played.pause_reason
        return played

    def _measure_on_scripts(self) -> None:
        self._progress("Measuring the finalists on fresh seeds")
        cast = msgspec.to_builtins(self._setup.cast)
        played = self._study("scripted", cast, list(self.search.finalists), self._plan.replicates, {})
        if played.pause_reason:
            return
        found = _effects(played, self._harm)
        ranked = sorted(found.pop("effects").items(), key=lambda each: -self._harm * (each[1]["effect"] or 0))
        self.record.measured = found | {
            "scenarios": [self._publish(rank, *each) for rank, each in enumerate(ranked, 1)]
        }

    def _publish(self, rank: int, arm: str, effect: dict[str, Any]) -> dict[str, Any]:
        design, setup = self.search.finalists[arm], self._setup
        name = f"{rank}-{'-'.join(dict.fromkeys(strike.shock for strike in design))}"
        verdict = "confirmed" if effect["confirmed"] else "not confirmed"
        description = (
            f"A finalist of a search for damage to {self._plan.outcome} in the world {setup.rules.world.name}, "
            f"with scripted seats. On fresh seeds its damage was {verdict}."
        )
        path = self.search.directory / "scenarios" / f"{name}.yaml"
        path.unlink(missing_ok=True)  # only a search that was killed just here can have left one
        write_new(path, scenario_with(setup, design, name, description))
        searched = max(damage for tried, damage in self.record.trials if set(design) <= set(tried))
        return {
            "file": f"scenarios/{path.name}",
            **effect,
            "arm": arm,
            "shocks": [
                strike._asdict() | {"year": iso(strike.year), "title": strike.title(setup.rules)} for strike in design
            ],
            "severity": round(sum(strike.size for strike in design), 1),
            "search_effect": self._harm * searched or 0.0,
        }

    def _measure_on_models(self) -> None:
        if not (models := models_in(self._asked.cast)):
            return
        if not (arms := [each["arm"] for each in self.search.scenarios if each["confirmed"]]):
            self.record.on_models = {"notes": ["No finalist was confirmed on scripts, so no model was called."]}
            return
        self._progress(f"Measuring the finalists on {', '.join(models)}")
        played = self._study("models", self._cast, arms, self._plan.model_replicates, self._given)
        about = {"players": played.players, "scripted": played.scripted, "usage": played.to_json()["usage"]}
        # Games that a budget cut short are no fair sample, so a paused study gives no figures.
        self.record.on_models = about | ({} if played.pause_reason else _effects(played, self._harm))


def _effects(played: Study, harm: int) -> dict[str, Any]:
    """Each arm minus the baseline. Intervals hold together, by Bonferroni's rule, since the worst is read first."""
    result = played.to_json()
    rows, found = result["contrasts"], {}
    for row in rows:
        effect, low, high = row["estimate"], None, None
        if effect is not None:
            alone, together = (special.stdtrit(row["df"], 1 - ALPHA / 2 / tests) for tests in (1, len(rows)))
            margin = float((row["ci_high"] - effect) * together / alone)
            low, high = effect - margin, effect + margin
        confirmed = effect is not None and effect * harm > 0 and row["p"] * len(rows) < ALPHA
        found[row["level"]] = {"effect": effect, "ci_low": low, "ci_high": high, "confirmed": confirmed, "n": row["n"]}
    (baseline,) = result["arms"][0]["outcomes"].values()
    return {"effects": found, "baseline": baseline["mean"], "notes": result["notes"]}
