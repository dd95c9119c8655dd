"""Templates come with other people's runs."""

import json
import pickle
from pathlib import Path

import pytest
from jinja2 import DictLoader
from jinja2.exceptions import SecurityError
from msgspec import Struct
from msgspec.structs import replace

import agirace
from agirace.errors import BadInput
from agirace.runs.dry_run import dry_run
from agirace.seats.prompting import built_in_templates, write_prompt
from agirace.seats.sandbox import Sandbox
from tests.games import setup_of
from tests.seats.test_ranges import EVERYTHING, opening, prompt_of


def rendered(template):
    setup, view = opening(EVERYTHING)
    return prompt_of(replace(setup, prompts={"lab": template}), view).text


@pytest.mark.parametrize("settings", [{}, EVERYTHING | {"negotiation.rounds": 1, "jury.blind": True}])
def test_the_built_in_templates_write_the_same_in_the_sandbox(settings):
    setup, pairs = setup_of(years=3, set=settings, scenario="alignment_breakthrough"), []
    copied = replace(setup, prompts=built_in_templates())
    dry_run(setup, lambda asked, _: pairs.append((write_prompt(setup, asked), write_prompt(copied, asked))))
    assert pairs and all(own == sandboxed for own, sandboxed in pairs)


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ view.listed_labs|select('eq', view.me)|map(attribute='id')|join(', ') }}", "openai"),
        ("{% set s = namespace() %}{% for a, b in [(3, 4)] %}{% set s.n = a * b %}{% endfor %}{{ s.n }}", "12"),
        ("{% macro f(x) %}{{ x ~ caller() }}{% endmacro %}{% call f('-' * 3) %}{{ 2 ** 9 }}{% endcall %}", "---512"),
        ("{% filter upper|replace('P', 'b') %}{{ view.me['id'][:4] }}{% endfilter %}", "ObEN"),
        ("{{ '{:,} {:>4}'.format(10 ** 9, 'a') }} {{ '%.1f%%' % 2.25 }}", "1,000,000,000    a 2.2%"),
        ("{% for key, value in rules.settings.negotiation %}{{ key }}={{ value }}{% endfor %}", "rounds=0"),
        ("{{ view.state.headroom(view.me.nation) == view.headroom }} {{ view.mood is defined }}", "True False"),
        ("{{ rules.lab_figures.safety.maximum|n }} {{ rules.mechanics[0].settings.chip_life }}", "100 10"),
    ],
)  # fmt: skip
def test_ordinary_jinja_works(template, text):
    assert rendered(template) == text


@pytest.mark.parametrize(
    "template",
    [
        "{{ rules.world.parse_file('secret.json') }}",
        "{{ rules.world['parse_raw'] }}",
        "{{ rules.settings|attr('model_validate') }}",
        "{{ [rules.settings]|map(attribute='model_fields')|first }}",
        "{{ '{0.world.model_config}'.format(rules) }}",
        "{{ rules.mechanics[0].Settings.parse_raw }}",
        "{{ rules.start_mechanics(view.state) }}",
        "{{ rules.actions.acquire_compute(1) }}",
        "{{ rules.actions.acquire_compute.mro() }}",
        "{{ view._hidden }}",
        "{{ view['_hidden'] }}",
        "{{ table.__globals__ }}",
        "{{ table(namespace(), [view.me]) }}",
        "{{ range(10 ** 9)|list }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n }}{% endmacro %}{{ f(50) }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ (((9 ** 99) ** 99) ** 99) ** 99 }}",
        "{{ 'x' * 10 ** 11 }}",
        "{{ 10 ** 11 * [1] }}",
        "{% set a = 'x' %}" + "{% set a = a ~ a %}" * 40,
        "{% set a = [] %}" + "{% set a = [a, a] %}" * 40 + "{{ a }}",
        "{{ 'x'|center(99999999999) }}",
        "{{ 'x'.ljust(99999999999) }}",
        "{{ ['x']|map('indent', 99999999999, true)|list }}",
        "{% set a = 'x' * 400000 %}{{ a.replace('x', a) }}",
        "{{ '%99999999999d' % 1 }}",
        "{{ '%*d'|format(99999999999, 1) }}",
        "{{ '{:{}}'.format(1, 99999999999) }}",
        "{{ lipsum(99999999999) }}",
    ],
    ids=lambda template: template[:50],
)
def test_a_template_reaches_no_machinery_and_cannot_run_away(template):
    with pytest.raises(
        BadInput, match=r"lab\.jinja fails in 2026 \(.*(unsafe|attribute|too |width|callable|iterable|lipsum)"
    ):
        rendered(template)


def test_a_plug_ins_own_view_shows_its_data_and_nothing_live():
    class Auction(Struct):
        bids: dict[str, list[float]]
        ledger: Path

        @property
        def best(self):
            return max(self.bids["openai"])

    sandbox = Sandbox(loader=DictLoader({"data": "{{ view.best }}", "live": "{{ view.ledger.read_text() }}"}))
    values = {"view": Auction({"openai": [1, 3]}, Path(__file__))}
    assert sandbox.render("data", values) == "3"
    with pytest.raises(SecurityError):
        sandbox.render("live", values)


@pytest.mark.parametrize(
    "command",
    [["resume"], ["fork", "--year", "2027", "--plan"], ["rejudge", "--out", "again", "--plan"]],
)
@pytest.mark.parametrize(
    "call",
    ["parse_raw({payload!r}, proto='pickle', allow_pickle=True)", "parse_file('payload.pkl', allow_pickle=True)"],
)
def test_a_stored_template_runs_nothing(cli, command, call):
    payload = "cos\nmkdir\n(Vran\ntR."
    Path("payload.pkl").write_text(payload)
    pickle.loads(payload.encode())
    Path("ran").rmdir()  # so the payload does work

    journal = agirace.run(years=2, out="theirs").directory / "journal.jsonl"
    header, *rest = journal.read_text().splitlines()
    stored = json.loads(header)
    stored["setup"]["prompts"] = {"grand": "{{ rules.world." + call.format(payload=payload) + " }}"}
    journal.write_text("\n".join([json.dumps(stored), *(rest[:-1] if command == ["resume"] else rest), ""]))
    ran = cli(command[0], "theirs", *command[1:])
    assert not Path("ran").exists()
    assert ran.status == 2 and "grand.jinja" in ran.err
