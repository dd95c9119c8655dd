from agirace.analysis.api import export as export, tables as tables
from agirace.analysis.study import Study as Study
from agirace.api import (
    check as check,
    estimate as estimate,
    fork as fork,
    import_log as import_log,
    prompts as prompts,
    replay as replay,
    resume as resume,
    run as run,
    show as show,
)
from agirace.audits.api import audit as audit, elicit as elicit, rejudge as rejudge, track as track
from agirace.equilibria.api import equilibrium as equilibrium
from agirace.errors import BadInput as BadInput, Paused as Paused
from agirace.game.run import Run as Run
from agirace.reports.api import bundle as bundle, report as report
from agirace.shocks.api import (
    draft_shocks as draft_shocks,
    list_shocks as list_shocks,
    make_shocks as make_shocks,
    search_shocks as search_shocks,
)
from agirace.studies.api import measure as measure, study as study
from agirace.web.api import serve as serve

__version__: str
