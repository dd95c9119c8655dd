"""When a failed attempt goes again, and when the run pauses instead."""

import random
import time
from dataclasses import dataclass

from agirace.errors import Paused
from agirace.models.attempts import Failure

_FIRST_WAIT = 0.05
_LONGEST_WAIT = 15.0
_UNLUCKY = 10  # failures in a row that chance alone does not explain

_jitter = random.Random()  # its own, so that retries disturb nobody's seeded draws


@dataclass(slots=True)
class Retry:
    """The failures of one call."""

    spec: str
    retry_for: float
    least_share: float = 0.5  # of the full wait, which spreads out calls that failed together
    failures: int = 0
    first_failure: float = 0.0

    def wait_after(self, failure: Failure, outage_since: float | None = None) -> float:
        """Seconds until the next attempt, or else raise Paused. `outage_since`: when the model's failures began,
        if no call to it has succeeded since; by default, when this call's did."""
        if failure.trouble == "adapted":
            return 0.0
        now = time.monotonic()
        self.failures += 1
        if self.failures == 1:
            self.first_failure = now
        if outage_since is None or self.failures >= _UNLUCKY:
            outage_since = min(self.first_failure, outage_since or now)
        left = outage_since + self.retry_for - now
        asked = max(0.0, failure.retry_after or 0.0)
        if not failure.passing or left <= 0:
            raise Paused(failure.advice(self.spec))
        if asked > self.retry_for:
            raise Paused(
                f"{self.spec} asks for a wait of {asked:.0f} s ({failure}). Resume after that, or raise --retry-for."
            )
        backoff = min(_FIRST_WAIT * 2 ** min(self.failures - 1, 16), _LONGEST_WAIT)
        return asked + min(backoff * _jitter.uniform(self.least_share, 1), left)
