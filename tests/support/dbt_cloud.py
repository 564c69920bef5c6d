"""A double of dbt Cloud's Administrative API, version 2, built from its published OpenAPI file.

It has not been compared with the real service.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

TOKEN, ACCOUNT, PROJECT, JOB = "dbtc_s3cr3tT0k3n", 7, 70, 700
RUNNING, SUCCESS, ERROR, CANCELLED = 3, 10, 20, 30
_PREPARATION = ("Clone git repository", "Create profile", "Invoke dbt with `dbt deps`")


def step(command, *files, status=SUCCESS):
    """The files are read now, as the next step may overwrite them."""
    artifacts = {Path(each).name: Path(each).read_bytes() for each in files}
    return {"name": f"Invoke dbt with `dbt {command}`", "status": status, "artifacts": artifacts}


class FakeDbtCloud:
    def __init__(self):
        self.runs = {}
        self.jobs = [{"id": JOB, "environment_id": 2, "generate_docs": True}]
        self.environments = [
            {"id": 1, "deployment_type": None},
            {"id": 2, "deployment_type": "production"},
        ]
        self.lists_steps = True
        self.requests = []
        self.replies = []
        """Each is a status and headers, and answers one request in place of the API."""
        cloud = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                cloud.requests.append(self.path)
                if cloud.replies:
                    (status, headers), body = cloud.replies.pop(0), b"<html>Not now</html>"
                else:
                    headers, (status, body) = {}, cloud._answer(self.path, self.headers)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def config(self):
        ids = {"account_id": ACCOUNT, "project_id": PROJECT, "job_id": JOB}
        return {"access_url": self.url, "token": TOKEN, **ids}

    def add_run(self, *steps, **fields):
        number = len(self.runs) + 1
        first = [{"name": name, "status": SUCCESS, "artifacts": {}} for name in _PREPARATION]
        self.runs[number] = {
            "id": number,
            "project_id": PROJECT,
            "job_definition_id": JOB,
            "status": max((each["status"] for each in steps), default=SUCCESS),
            "status_message": None,
            "artifacts_saved": bool(steps),
            "finished_at": f"2026-01-15 12:00:00.{number:06}+00:00",
            "trigger": {"cause": "Scheduled", "schema_override": None},
            "run_steps": [each | {"index": n} for n, each in enumerate([*first, *steps], 1)],
            **fields,
        }
        return self.runs[number]

    def _answer(self, address, headers):
        url = urlsplit(address)
        query = dict(parse_qsl(url.query))
        if headers["Authorization"] not in (f"Bearer {TOKEN}", f"Token {TOKEN}"):
            return _enveloped(401, None)
        path = url.path.removeprefix(f"/api/v2/accounts/{ACCOUNT}/")
        if path == url.path:
            return _enveloped(403, None)
        runs = [_as_listed(run, query) for run in self.runs.values()]
        lists = {"runs/": runs, "jobs/": self.jobs, "environments/": self.environments}
        if path in lists:
            return _page(lists[path], query)
        found = re.fullmatch(r"runs/(\d+)/(?:artifacts/(.+))?", path)
        if not found or not (run := self.runs.get(int(found[1]))):
            return _enveloped(404, None)
        if not found[2]:
            return _enveloped(200, _as_listed(run, query, *["run_steps"] * self.lists_steps))
        steps = run["run_steps"]
        data = steps[int(query.get("step", 0)) - 1]["artifacts"].get(found[2]) if steps else None
        return _enveloped(404, None) if data is None else (200, data)


def _as_listed(run, query, *more):
    """Only the details of one run can include its steps."""
    related = [name for name in ("trigger", *more) if name in query.get("include_related", "")]
    steps = [{k: v for k, v in each.items() if k != "artifacts"} for each in run["run_steps"]]
    return run | {
        "trigger": run["trigger"] if "trigger" in related else None,
        "run_steps": steps if "run_steps" in related else [],
    }


def _page(items, query):
    for name in query.keys() & {"job_definition_id", "environment_id"}:
        items = [each for each in items if each[name] == int(query[name])]
    items = sorted(items, key=lambda each: each["id"], reverse=query.get("order_by") == "-id")
    start, limit = int(query.get("offset", 0)), int(query.get("limit", 100))
    if limit > 100:
        return _enveloped(400, None)
    page = items[start : start + limit]
    return _enveloped(
        200, page, extra={"pagination": {"count": len(page), "total_count": len(items)}}
    )


def _enveloped(code, data, **more):
    status = {"code": code, "is_success": code == 200, "user_message": "", "developer_message": ""}
    return code, json.dumps({"status": status, "data": data, **more}).encode()
