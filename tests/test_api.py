import pydoc
import re
import subprocess
import sys
from inspect import signature
from pathlib import Path

import pytest
from typer.main import get_command

import agirace
from agirace.cli import build
from agirace.cli.commands import COMMANDS

PROGRAM = """\
import agirace
reveal_type(agirace.run(years=3, set={"scoring.formula": 0.5}))
reveal_type(agirace.run(cast="frontier", plan=True))
reveal_type(agirace.study("messages", replicates=5, outcomes=["prosperity", lambda run: 1.0]))
reveal_type(agirace.fork("run", 2027, moves={"openai": []}))
reveal_type(agirace.search_shocks(trials=20))
agirace.rnu(1)
agirace.run(yaers=3)
agirace.equilibrium(replicates="many")
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True).stdout


def test_a_type_checker_knows_the_verbs_and_their_options(request):
    Path("program.py").write_text(PROGRAM)
    Path("mypy.ini").write_text(
        f"[mypy]\nmypy_path = {Path(agirace.__file__).parents[1]}\nfollow_imports = silent\nno_site_packages = true\n"
        f"cache_dir = {request.config.rootpath / '.mypy_cache' / 'program'}\n"
    )
    said = python("-m", "mypy", "program.py")
    revealed = [each.partition("[")[0].rpartition(".")[2] for each in re.findall(r'Revealed type is "(.*)"', said)]
    assert revealed == ["Run", "dict", "Study", "Run", "Search"], said
    assert set(re.findall(r"program.py:(\d+): error", said)) == {"7", "8", "9"}, said


def test_importing_the_package_or_listing_the_commands_loads_no_verb():
    code = "import sys, agirace.cli; agirace.cli.build(lambda _: False); print({'pydantic', 'rich'} & {*sys.modules})"
    assert python("-c", code) == "set()\n"


@pytest.mark.parametrize("words", COMMANDS)
def test_every_option_of_a_command_is_a_keyword_that_help_shows(words):
    command, verb = get_command(build(lambda each: each == words)), getattr(agirace, COMMANDS[words].__name__)
    for word in words.split():
        command = command.commands[word]
    names = {each.name for each in command.params} - {"json"}
    assert names and names <= set(signature(verb).parameters)
    assert all(f"{name}: " in pydoc.render_doc(verb) for name in names)


def test_a_plan_is_the_commands_and_plays_nothing(cli):
    assert agirace.run(cast="frontier", plan=True) == cli("run", "--cast", "frontier", "--plan", "--json").json
    assert not Path("runs").exists()


def test_flags_and_dotted_settings_are_keywords():
    run = agirace.run(years=2, **{"scoring.formula": 0.5})
    assert run.setup.rules.settings.scoring.formula == 0.5
    fork = agirace.fork(run.directory, 2027, move="openai=pass", message=["openai:deepmind:No: never."])
    assert fork.years[1].turns["openai"].by == "researcher"
    assert [each.content for each in fork.setup.planted] == ["No: never."]
    with pytest.raises(agirace.BadInput, match="same option"):
        agirace.equilibrium(strategy=["idle"], strategies=["race"])
