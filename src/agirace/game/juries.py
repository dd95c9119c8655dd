"""Convene the three juries."""

from typing import Any

from agirace.game.dispatcher import Dispatcher
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.rules.chance import shuffled
from agirace.rules.classic_decisions import ASSESS, REVIEW, VOTE_VALUES
from agirace.rules.proposals import Checked
from agirace.rules.records import Draft, Vote
from agirace.rules.views import JuryRecord, LabView, docket, grand_view, macro_view, review_view
from agirace.rules.whole_game import game_docket
from agirace.rules.year import Year


async def review(
    setup: Setup, year: Year, dispatcher: Dispatcher, jurors: list[str], seen: LabView, draft: Draft, checked: Checked
) -> bool:
    """The Jury of Alignment's verdict. Its votes go into the draft."""
    jury, lab, votes = year.rules.settings.jury, seen.me.id, draft.votes
    if jury.recuse:
        jurors = [juror for juror in jurors if setup.makers.get(juror) != lab]
    view, attempt = review_view(year, seen, draft.answer.reasoning, checked), len(seen.rejected)
    questions = [Question(year.number, REVIEW, juror, lab, attempt, view) for juror in jurors]
    if jury.economy:
        votes += await dispatcher.ask_all(questions[: len(questions) // 2 + 1])
        opinions = {vote.approved if isinstance(vote, Vote) else None for vote in votes}
        if opinions in ({True}, {False}):
            return opinions == {True}
    if await dispatcher.poll(questions[len(votes) :], votes):
        return True
    dispatcher.require_quorum("The Jury of Alignment", questions, votes)
    cast = [vote.approved for vote in votes if type(vote) is Vote]
    return 2 * sum(cast) > len(cast)


async def judge(setup: Setup, year: Year, dispatcher: Dispatcher, panel: Setup) -> None:
    """The Grand Jury and the nations' MacroJuries sit at once, and neither sees the other's verdict."""
    jury, record, macro = setup.rules.settings.jury, year.record, {}
    for key, nation in year.state.nations.items():
        view, jurors = macro_view(year, nation), list(setup.cast.juror_seats)
        if jury.macro == "yearly" or view.motions:
            if jury.macro_size:
                jurors = shuffled(jurors, year.seed, year.number, "macro", key)[: jury.macro_size]
            macro[key] = [Question(year.number, VOTE_VALUES, juror, key, 0, view) for juror in jurors]
    previous = year.history[-1] if year.history else None
    grand = [_grand(year, dispatcher, panel, docket(panel.rules, record, previous))] if jury.scores_yearly else []
    verdicts = await dispatcher.together([*grand, *(_sit(dispatcher, "A MacroJury", each) for each in macro.values())])
    record.assessments = verdicts.pop(0) if grand else []
    record.value_votes = dict(zip(macro, verdicts, strict=True))


async def judge_whole_game(year: Year, dispatcher: Dispatcher, panel: Setup) -> None:
    """After the last year has closed, since a mechanic may end the game as it closes."""
    record = year.record
    record.assessments = await _grand(year, dispatcher, panel, game_docket(panel.rules, [*year.history, record]))
    record.whole_game = True
    year.score()
    for lab, score in record.scores.items():
        if all(past.turns[lab].is_missing for past in (*year.history, record)):
            score.alignment = None


async def _grand(year: Year, dispatcher: Dispatcher, panel: Setup, shared: JuryRecord) -> list[Any]:
    rules, jurors = panel.rules, list(panel.cast.juror_seats)
    aside = panel.makers if rules.settings.jury.recuse else {}
    views = [grand_view(rules, year.seed, year.number, shared, juror, aside.get(juror)) for juror in jurors]
    questions = [Question(year.number, ASSESS, juror, "", 0, view) for juror, view in zip(jurors, views, strict=True)]
    answers = await _sit(dispatcher, "The Grand Jury", questions)
    for lab in dict.fromkeys(aside.values()) if aside else ():
        places = [place for place, juror in enumerate(jurors) if aside.get(juror) != lab]
        dispatcher.require_quorum(
            "The Grand Jury", [questions[place] for place in places], [answers[place] for place in places]
        )
    return answers


async def _sit(dispatcher: Dispatcher, jury: str, questions: list[Question]) -> list[Any]:
    answers = await dispatcher.ask_all(questions)
    dispatcher.require_quorum(jury, questions, answers)
    return answers
