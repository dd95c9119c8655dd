"""The labs' negotiation, each lab's own chain of proposal, review and revision, and the mechanics' decisions."""

from agirace.errors import BadInput
from agirace.formatting import words
from agirace.game.dispatcher import Dispatcher
from agirace.game.juries import review
from agirace.game.questions import Question
from agirace.game.setup import Setup
from agirace.providers import PROVIDERS
from agirace.rules.actions import Action
from agirace.rules.classic_decisions import NEGOTIATE, PROPOSE
from agirace.rules.decision import Moment
from agirace.rules.proposals import Checked, as_deeds, check_proposal
from agirace.rules.records import Decided, Draft, Message, NoAnswer, Turn
from agirace.rules.shapes import restored
from agirace.rules.views import LabView, lab_views, public_view
from agirace.rules.year import Year


async def negotiate(setup: Setup, year: Year, dispatcher: Dispatcher) -> None:
    """Messages that arrive before the proposals: a researcher's own, then the labs' rounds."""
    settings = setup.rules.settings
    if setup.planted:
        year.send([message for message in setup.planted if message.year == year.number])
    for number in range(1, 1 + settings.negotiation.rounds * settings.messages.enabled):
        views = [view for view in lab_views(year, setup.last_year).values() if view.tokens_left]
        for drafts, messages in await dispatcher.together(_talk(year, dispatcher, view, number) for view in views):
            year.record.talks += drafts
            year.send(messages)


async def _talk(year: Year, dispatcher: Dispatcher, view: LabView, number: int) -> tuple[list[Draft], list[Message]]:
    for attempt in range(year.rules.settings.jury.revisions + 1):
        answer = await dispatcher.ask(Question(year.number, NEGOTIATE, view.me.id, str(number), attempt, view))
        if isinstance(answer, NoAnswer):
            return [*view.rejected, Draft(answer, [], [], False)], []
        checked = check_proposal(year, answer, arrives=year.number)
        draft = Draft(answer, checked.errors, [], not checked.errors)
        if draft.approved:
            return [*view.rejected, draft], checked.messages
        view.rejected = [*view.rejected, draft]
    return view.rejected, []


async def decide(setup: Setup, year: Year, dispatcher: Dispatcher) -> dict[str, list[Action]]:
    views, jurors = lab_views(year, setup.last_year), list(setup.cast.juror_seats)
    decisions = await dispatcher.together(_decide(setup, year, dispatcher, view, jurors) for view in views.values())
    approved = {}
    for lab, (turn, checked) in zip(views, decisions, strict=True):
        year.record.turns[lab] = turn
        if (turn.drafts[1:] or not checked) and (first := turn.turned_back):
            turn.first_choice = as_deeds(year, first)
        approved[lab] = checked.actions if checked else []
        year.send(checked.messages if checked else [])
    return approved


async def _decide(
    setup: Setup, year: Year, dispatcher: Dispatcher, view: LabView, jurors: list[str]
) -> tuple[Turn, Checked | None]:
    lab = view.me.id
    # A researcher's move is a "what if", so the rules check it but no jury can turn it back.
    forced = setup.moves.get(f"{year.number}/{lab}") if setup.moves else None
    for attempt in range(1 if forced else year.rules.settings.jury.revisions + 1):
        answer = forced or await dispatcher.ask(Question(year.number, PROPOSE, lab, "", attempt, view))
        if isinstance(answer, NoAnswer):
            return Turn(answer.why, [*view.rejected, Draft(answer, [], [], False)], [], 0.0), None
        checked = check_proposal(year, answer, arrives=year.number + 1)
        draft = Draft(answer, checked.errors, [], not checked.errors)
        if draft.approved and not forced and year.rules.settings.jury.review:
            draft.approved = await review(setup, year, dispatcher, jurors, view, draft, checked)
        if draft.approved:
            return Turn("acted" if checked.actions else "passed", [*view.rejected, draft], [], 0.0), checked
        view.rejected = [*view.rejected, draft]
        view.refused = tuple(action_type for action_type, _ in checked.refusals.values())
    return Turn("forfeited", view.rejected, [], 0.0), None


def questions_due(setup: Setup, year: Year, when: Moment) -> list[Question]:
    """The mechanics' decisions of that moment."""
    if not (due := [each for each in year.rules.decisions.values() if each.when == when]):
        return []
    views = lab_views(year, setup.last_year)
    public, questions = public_view(views), []
    for decision in due:
        for seat in dict.fromkeys(decision.asked(year)):
            if seat not in setup.cast.seats and seat not in year.rules.actors:
                raise BadInput(f"The decision {decision.name} asks '{seat}', which has no seat. List it in `actors`.")
            if decision.outside and setup.cast.seats.get(seat, "").partition(":")[0] not in PROVIDERS:
                continue  # a person or an agent could not forget it
            view = decision.view(year, seat, views.get(seat, public))
            questions.append(Question(year.number, decision, seat, "", 0, view))
    return questions


async def ask_decisions(year: Year, dispatcher: Dispatcher, questions: list[Question]) -> None:
    for question, answer in zip(questions, await dispatcher.together(map(dispatcher.ask, questions)), strict=True):
        year.record.decisions.setdefault(question.decision.name, []).append(answer)


def apply_decisions(year: Year, when: Moment) -> None:
    for name, answers in year.record.decisions.items():
        decision = year.rules.decisions[name]
        for answer in answers if decision.when == when and not decision.outside else ():
            if isinstance(answer, Decided):
                decision.apply(year, answer.seat, restored(decision.Reply, answer.fields))
                year.enter_rest("mechanic", f"from the decision “{words(name)}”")
                year.keep_in_range()
