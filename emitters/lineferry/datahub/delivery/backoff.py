"""How long to keep trying before leaving the rest to `flush`."""

import random
import time

from lineferry.datahub.delivery.failures import ThrottledError, TimedOutError, UnavailableError

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 5.0
# A server that names a pause is up, so it is worth more patience than one that is down.
_THROTTLED_BUDGET = 10.0


class Backoff:
    """Paces the attempts at one request, within `budget` seconds from the first."""

    def __init__(self, budget: float, timeout: float) -> None:
        self._budget = budget
        self._timeout = timeout
        self._started = time.monotonic()
        self._pause = _FIRST_PAUSE

    def wait(self, failure: UnavailableError) -> None:
        """Sleep until the next attempt, or raise `failure` if there is no time for one."""
        pause, budget = self._pause * random.uniform(0.8, 1.0), self._budget
        if isinstance(failure, ThrottledError) and failure.retry_after:
            pause = max(pause, failure.retry_after)
            budget = max(budget, min(self._timeout, _THROTTLED_BUDGET))
        elif isinstance(failure, TimedOutError):
            budget -= self._timeout  # The next attempt may hang just as long.
        if time.monotonic() - self._started + pause > budget:
            raise failure
        time.sleep(pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
