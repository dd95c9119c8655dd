"""Convene the three juries."""

from itertools import starmap
from typing import Any

from agirace.game.dispatcher import Dispatcher
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.rules.classic_decisions import ASSESS, REVIEW, VOTE_VALUES
from agirace.rules.proposals import Checked
from agirace.rules.records import Draft, Vote
from agirace.rules.views import LabView, docket, grand_view, macro_view, review_view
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
    """The Grand Jury and every nation's MacroJury sit at once, and neither sees the other's verdict."""
    rules, record, jurors = panel.rules, year.record, list(panel.cast.juror_seats)
    shared, aside = docket(rules, record), panel.makers if rules.settings.jury.recuse else {}
    views = [grand_view(rules, year.seed, year.number, shared, juror, aside.get(juror)) for juror in jurors]
    grand = [Question(year.number, ASSESS, juror, "", 0, view) for juror, view in zip(jurors, views, strict=True)]
    macro, macro_jurors = {}, setup.cast.juror_seats
    for key, nation in year.state.nations.items():
        view = macro_view(year, nation)
        macro[key] = [Question(year.number, VOTE_VALUES, juror, key, 0, view) for juror in macro_jurors]

    async def sit(jury: str, questions: list[Question], aside: dict[str, str]) -> list[Any]:
        answers = await dispatcher.ask_all(questions)
        dispatcher.require_quorum(jury, questions, answers)
        for lab in dict.fromkeys(aside.values()) if aside else ():
            places = [place for place, juror in enumerate(jurors) if aside.get(juror) != lab]
            dispatcher.require_quorum(
                jury, [questions[place] for place in places], [answers[place] for place in places]
            )
        return answers

    panels = [("The Grand Jury", grand, aside), *(("A MacroJury", questions, {}) for questions in macro.values())]
    record.assessments, *votes = await dispatcher.together(starmap(sit, panels))
    record.value_votes = dict(zip(macro, votes, strict=True))
