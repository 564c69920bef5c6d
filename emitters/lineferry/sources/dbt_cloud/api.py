"""The part of dbt Cloud's Administrative API, version 2, that lists runs and gives artifacts."""

import time
from collections.abc import Iterator
from http import HTTPStatus
from itertools import count
from typing import Any, Generic, TypeVar

import requests
from msgspec import Struct

from lineferry.errors import InputError
from lineferry.sources.dbt_cloud.options import ApiOptions
from lineferry.sources.files import Timestamp, decode_json

T = TypeVar("T")

SUCCESS, ERROR, CANCELLED = 10, 20, 30
FINISHED = (SUCCESS, ERROR, CANCELLED)

_PAGE = 100
_SECONDS = (10, 120)
_TRIES = 4
# Past its limit, the API refuses every request for five minutes.
_LONGEST_WAIT = 330
_NOTHING_LOST = "Run again later; no run is lost."
_REFUSALS = {
    401: "refused the token. Check that `token` is whole, unexpired and made for this `access_url`",
    403: "does not let this token read the project. Check `account_id`, and give the token the "
    "Read-only permission on the project",
    404: "has no such account, job or run. Check `access_url`, `account_id`, `job_id` and `run_id`",
}


class RunStep(Struct):
    index: int | None
    status: int
    name: str | None = None


class RunTrigger(Struct):
    schema_override: str | None = None


class CloudRun(Struct):
    id: int
    status: int
    job_definition_id: int | None = None
    project_id: int | None = None
    status_message: str | None = None
    finished_at: Timestamp | None = None
    artifacts_saved: bool | None = None
    trigger: RunTrigger | None = None
    run_steps: list[RunStep] | None = None


class CloudJob(Struct):
    id: int
    generate_docs: bool | None = None


class CloudEnvironment(Struct):
    id: int
    deployment_type: str | None = None


class _Envelope(Struct, Generic[T]):
    data: T
    extra: dict[str, Any] | None = None


class CloudApi:
    def __init__(self, options: ApiOptions, session: requests.Session) -> None:
        self._options, self._session = options, session
        self._name = f"dbt Cloud at {options.access_url}"

    def environments(self) -> Iterator[CloudEnvironment]:
        return self._pages("environments/", CloudEnvironment, project_id=self._options.project_id)

    def jobs(self, environment: int) -> Iterator[CloudJob]:
        project = self._options.project_id
        return self._pages("jobs/", CloudJob, project_id=project, environment_id=environment)

    def runs(self, job: int) -> Iterator[CloudRun]:
        """The newest first. A run that starts meanwhile makes another come twice."""
        return self._pages("runs/", CloudRun, job_definition_id=job, order_by="-id")

    def run(self, run: int) -> CloudRun:
        related = '["run_steps","trigger"]'
        return self._answer(f"runs/{run}/", CloudRun, include_related=related).data

    def artifact(self, run: int, step: int | None, name: str) -> bytes | None:
        """With no step, it is that of the last one."""
        response = self._get(f"runs/{run}/artifacts/{name}", step=step)
        return None if response.status_code == HTTPStatus.NOT_FOUND else self._body(response)

    def _pages(self, path: str, kind: type[T], **filters: object) -> Iterator[T]:
        offset = 0
        while True:
            page = self._answer(path, list[kind], limit=_PAGE, offset=offset, **filters)  # type: ignore[valid-type]
            yield from page.data
            offset += len(page.data)
            total = ((page.extra or {}).get("pagination") or {}).get("total_count")
            if not page.data or (total is not None and offset >= total):
                return

    def _answer(self, path: str, kind: type[T], **query: object) -> _Envelope[T]:
        return decode_json(
            self._body(self._get(path, **query)),
            _Envelope[kind],  # type: ignore[valid-type]
            name=f"The answer of {self._name}",
            expected="what its API gives",
            remedy="Check `access_url`.",
        )

    def _body(self, response: requests.Response) -> bytes:
        if (status := response.status_code) != HTTPStatus.OK:
            cause = _REFUSALS.get(status, "refused the request. Check `access_url`")
            raise InputError(f"{self._name} {cause} (HTTP {status}).")
        return response.content

    def _get(self, path: str, **query: Any) -> requests.Response:
        """Waits out a rate limit, and tries again after a fault that may pass."""
        url = f"{self._options.access_url}/api/v2/accounts/{self._options.account_id}/{path}"
        faults, limits, waited = count(1), count(), 0.0
        while True:
            try:
                response = self._session.get(url, params=query, auth=self._sign, timeout=_SECONDS)
            except requests.RequestException as error:
                trouble = f"cannot be reached ({type(error).__name__})"
            else:
                if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
                    asked = response.headers.get("Retry-After", "")
                    pause = max(int(asked), 1) if asked.isdecimal() else 5 * 2 ** next(limits)
                    if (waited := waited + pause) > _LONGEST_WAIT:
                        raise InputError(f"{self._name} limits the rate (429). {_NOTHING_LOST}")
                    time.sleep(pause)
                    continue
                if response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
                    return response
                trouble = f"answered {response.status_code}"
            if (tries := next(faults)) == _TRIES:
                raise InputError(f"{self._name} {trouble}. {_NOTHING_LOST}")
            time.sleep(2**tries / 4)

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As `auth`, the token outranks ~/.netrc, and is not sent on to another host."""
        request.headers["Authorization"] = f"Bearer {self._options.token}"
        return request
