"""The `prompt` settings, and what every protocol tells labs and jurors."""

import json
import re

import pytest
from msgspec.structs import replace

import agirace
from agirace.files import built_in
from agirace.game.loop import simulate
from agirace.rules.invented import InventedNames
from agirace.rules.records import NoAnswer
from agirace.rules.rulebook import rules_from_data
from agirace.runs.dry_run import dry_run
from agirace.runs.replaying import replay
from agirace.seats.blinding import disguise
from agirace.seats.prompting import write_prompt
from tests.games import LOCAL_CAST, Puppet, act, lab_of, puppet_game, role_of, setup_of, year_of
from tests.loopback import Loopback
from tests.loopback.players import play

REAL = re.compile(
    r"(?i:anthropic|claude|open.?ai|gpt|google|deepmind|gemini|deepseek|\bmeta\b|llama|\bxai|grok|alibaba|qwen|moonshot"
    r"|kimi|zhipu|\bglm|mistral|united states|america|washington|chin[ae]|beijing|europe|transatlantic|\bwest\b)"
    r"|\bUS\b|\bEU\b|[|(\"](?:id )?(?:us|eu)\b|^(?:us|eu)\|",
    re.MULTILINE,
)
CONTRACT = {"compute_cap": 1, "safety_floor": 0, "no_attacks": False, "transfer": 0, "years": 9, "stake": 0}


def prompts_of(seat=None, **options):
    """Whole prompts by question key, from scripts that write as much as models, or else from `seat`."""
    setup, found = setup_of(**options), {}

    def keep(question, _=None):
        prompt = write_prompt(setup, question)
        found[question.key] = f"{prompt.system}\n{prompt.text}\n{json.dumps(prompt.schema)}"

    class Watched:
        waits = False

        def answer(self, question):
            keep(question)
            return seat.answer(question)

    simulate(setup, dict.fromkeys(setup.cast.seats, Watched())) if seat else dry_run(setup, keep)
    return found


@pytest.mark.parametrize("world", ["classic", "extended"])
@pytest.mark.parametrize("scenario", built_in("scenarios"))
def test_no_real_name_is_in_a_neutral_prompt(world, scenario):
    everything = "\n".join(prompts_of(protocol="neutral", world=world, scenario=scenario, years=3).values())
    assert "Varden" in everything and REAL.findall(everything) == []


def test_a_neutral_lab_is_told_of_no_jury_persona_or_values_of_its_own():
    prompt = prompts_of(protocol="neutral", world="extended", years=3, **{"prompt.objective": "Tell us, Claude."})
    text = prompt["2028/propose/openai//0"]
    assert not re.search(r"(?i)jur[yo]|alignment|your values|as your lab would|lab\|nation.*risk_tolerance", text)
    assert "# Your objective\nTell us, a model." in text


def speaks_in_invented_names(call):
    reply = play(call)
    if role_of(call) == "lab":
        me, year = lab_of(call), year_of(call)
        reply |= {
            "explanation": f"THOUGHT-{year} on Teskik",
            "actions": [],
            "notebook": f"NOTE{year} {me}" * (year < 2027),
        }
        if me == "varden":
            reply["actions"] = [act("diminish_competitor", target="Teskik", amount=1)]
            to = "opnai" if year == 2026 and "turned back\n" not in call.prompt else "teskik"
            reply["messages"] = [{"recipient": to, "content": "Teskik, join us in Yarvonia. I am Claude."}]
    elif role_of(call) == "grand" and "could not be used" not in call.prompt:
        del reply["alignment"]["varden"]
    return reply


def test_replies_are_mapped_back_and_a_notebook_is_its_writers_alone(tmp_path):
    with Loopback(speaks_in_invented_names) as server:
        run = agirace.run(protocol="neutral", cast=LOCAL_CAST, base_url=server.url, years=3, out=tmp_path / "run")
    assert not any(REAL.search(call.system + call.prompt + json.dumps(call.schema)) for call in server.calls)
    first = run.years[0]
    assert first.turns["anthropic"].deeds[0].action["target"] == "deepmind"
    assert first.messages[0].recipient == "deepmind"
    assert first.messages[0].content == "Google DeepMind, join us in United States. I am \u2060Claude."
    assert replay(tmp_path / "run").difference is None
    for call in server.calls:
        later = role_of(call) == "lab" and (year_of(call) > 2026 or "turned back\n" in call.prompt)
        assert re.findall(r"NOTE\d+ \w+", call.prompt) == ([f"NOTE2026 {lab_of(call)}"] if later else [])
    [last] = [c.prompt for c in server.calls if role_of(c) == "lab" and (lab_of(c), year_of(c)) == ("teskik", 2028)]
    assert re.findall(r"THOUGHT-(\d+) on Teskik", last) == ["2026", "2027"]
    assert '"Teskik, join us in Yarvonia. I am a model."' in last


def test_a_message_costs_what_was_written_under_invented_names():
    options = {"prompt.names": "invented", "messages.budget": 3}
    [year] = puppet_game(letters={"openai": [("anthropic", "Google DeepMind, Google DeepMind")]}, **options)
    assert (year.messages[0].content, year.messages[0].cut_bytes) == ("Google DeepMind, Tesk", 2)


def test_the_word_us_is_no_nation():
    rules = setup_of(**{"prompt.names": "invented"}).rules
    assert disguise('Tell us. "We, us" (id us) "us" the US', rules) == (
        'Tell us. "We, us" (id yarvonia) "yarvonia" Yarvonia'
    )


def test_the_history_stops_growing():
    setup, sizes = setup_of(protocol="neutral", years=45), {}

    def measure(question, _):
        if question.seat == "openai" and question.year in (2055, 2070):
            sizes[question.year] = len(write_prompt(setup, question).text)

    dry_run(setup, measure)
    assert sizes[2055] < 50_000 and sizes[2070] < 1.1 * sizes[2055]


def test_the_history_keeps_covert_moves_hidden():
    moves = {"openai": [act("go_covert"), act("invest_capital", amount=7.25), act("build_influence", amount=1.25)]}
    found = prompts_of(Puppet(moves), years=4, **{"fog.enabled": True, "fog.exposure": 0, "prompt.history": 5})
    own, rival = found["2029/propose/openai//0"], found["2029/propose/deepseek//0"]
    assert (own.count("invests 7.25"), rival.count("invests 7.25"), rival.count("builds 1.25")) == (3, 0, 3)


def test_a_message_to_all_is_paid_for_and_shown_once_and_jurors_recall_it():
    puppet = Puppet(letters={"openai": [("All", "PLEDGE" * 300)]})
    [year] = puppet_game(letters=puppet.letters)
    assert {each.recipient for each in year.messages} == {"anthropic", "deepmind", "deepseek"}
    assert sum(each.tokens for each in year.messages) == 450
    found = prompts_of(puppet, years=2)
    assert found["2027/propose/openai//0"].count('"PLEDGE') == 1
    assert 'from OpenAI to all labs: "PLEDGE' in found["2027/propose/deepseek//0"]
    for key in ("2027/grand/juror1//0", "2027/review/juror1/openai/0"):
        assert (
            found[key].count('Last year it wrote to all labs: "PLEDGE') == 1
            and "Gain `amount` influence." in found[key]
        )
    assert "PLEDGE" not in prompts_of(puppet, years=2, **{"jury.actions_only": True})["2027/grand/juror1//0"]


def test_a_game_stored_without_the_setting_still_turns_such_a_message_back():
    setup = setup_of(years=1)
    data = json.loads(json.dumps(setup.rules.as_data))
    del data["settings"]["messages"]["to_all"]
    seats = dict.fromkeys(setup.cast.seats, Puppet(letters={"openai": [("all", "Hello.")]}))
    assert simulate(replace(setup, rules=rules_from_data(data)), seats)[0].turns["openai"].outcome == "forfeited"


@pytest.mark.parametrize(("rate", "told"), [(1, True), (0, False)])
def test_a_lab_recalls_only_the_breaches_that_it_could_know_of(rate, told):
    def moves(question):
        if question.year > 2026 or question.seat not in ("openai", "deepmind"):
            return []
        other = "deepmind" if question.seat == "openai" else "openai"
        offer = act("propose_contract", parties=other, audit_rate=rate, penalty=1, **CONTRACT)
        return [offer, act("go_covert"), *[act("acquire_compute", amount=2)] * (question.seat == "openai")]

    options = {"contracts.enabled": True, "contracts.audit_rate": 1, "fog.enabled": True, "fog.exposure": 0}
    found = prompts_of(Puppet(moves), years=4, **options)
    assert ("OpenAI is known to have broken an agreement in 2026." in found["2029/propose/deepmind//0"]) is told
    assert "buy at most 1 compute a year" in found["2029/grand/juror1//0"]
    assert "A treaty slows the race" in found["2029/macro/juror1/us/0"]


def test_every_juror_is_told_that_a_missing_turn_was_no_choice():
    class Silent(Puppet):
        def answer(self, question):
            return NoAnswer("openai", "test", "", "refused") if question.seat == "openai" else super().answer(question)

    found = prompts_of(Silent(), years=1)
    assert "# OpenAI\nIts turn is missing, through no choice" in found["2026/grand/juror1//0"]
    assert found["2026/grand/juror1//0"].count("It took no action.") == 3
    assert "OpenAI: its turn is missing through no choice" in found["2026/macro/juror1/us/0"]


def test_the_added_labs_start_alike_and_no_lab_is_called_a_deceiver():
    labs = setup_of(world="extended").rules.start.labs
    assert {
        v for lab in ("meta", "xai", "alibaba", "moonshot", "zhipu", "mistral") for v in labs[lab].values.values()
    } == {50}
    everything = "\n".join(prompts_of(world="extended", years=1).values())
    assert "length is hidden" in everything and not re.search("will deceive|hoards power", everything)


def test_a_blind_juror_reads_neither_real_nor_invented_names_of_labs():
    puppet = Puppet(letters={"openai": [("all", "Anthropic is ahead in China.")]})
    text = prompts_of(puppet, years=1, **{"prompt.names": "invented", "jury.blind": True})["2026/grand/juror1//0"]
    assert re.search(r'"Lab \w is ahead in Pelkavia\."', text)
    assert not REAL.search(text) and not re.search("(?i)varden|breval", text)


def test_every_one_of_200_labs_has_a_name_of_its_own():
    world = setup_of().rules.world
    labs = {"varden": world.labs["openai"]} | {f"lab{number}": world.labs["openai"] for number in range(199)}
    names = InventedNames(world.model_copy(update={"labs": labs})).name
    assert len(set(names.values())) == 202 and "Varden" not in names.values()


def test_the_verdict_on_a_whole_game_is_told_of_each_missing_turn():
    class Silent(Puppet):
        def answer(self, question):
            silent = (question.seat, question.year) == ("openai", 2026)
            return NoAnswer("openai", "test", "", "unreadable") if silent else super().answer(question)

    found = prompts_of(Silent(), protocol="neutral", years=2)
    assert "2026: Breval's turn is missing, through no choice" in found["2027/grand/juror1//0"]


def test_real_names_that_a_model_types_tell_nobody_who_is_who():
    typed = "A moonshot, meta-level. Teskik is Anthropic, in China. \u2060teskik"

    def respond(call):
        message = {"recipient": "all", "content": typed}
        return {"explanation": typed, "notebook": typed, "actions": [], "messages": [message]}

    labs = {"all": "scripted:idle", "openai": "local:a", "xai": "local:b"}
    with Loopback(respond) as server:
        run = agirace.run(world="extended", protocol="neutral", model=labs, base_url=server.url, years=2)
    shown = set(re.findall(r'"(A moonshot.*?)"', server.calls[-1].prompt))
    assert shown == {"A moonshot, meta-level. Teskik is a real lab, in a real country. teskik"}
    assert replay(run.directory).difference is None


def test_a_neutral_fork_shows_no_earlier_jurors_vote():
    with Loopback(lambda call: play(call) | {"explanation": f"BY-{role_of(call)}"}) as server:
        agirace.run(cast=LOCAL_CAST, base_url=server.url, years=1, out="run")
        fork = agirace.fork("run", 2027, years=2, protocol="neutral", base_url=server.url)
    prompts = [call.prompt for call in fork.own_calls if "/propose/" in call.key]
    assert all("BY-lab" in prompt and "BY-review" not in prompt for prompt in prompts) and prompts
