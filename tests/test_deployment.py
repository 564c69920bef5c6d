"""The crontab, the Dockerfile and the manifest, with their paths moved to a scratch folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests
import yaml

from lineferry.demo import DATA
from tests.support import soda
from tests.support.installing import install
from tests.support.manual import blocks, text_of
from tests.support.recipes import recipe, write_yaml
from tests.support.tools import QUIET, ROOT, free_port, wait_until

PAGE = ROOT / "docs/guides/deployment.md"


def moved(text, hub, port=5000):
    for old, new in {
        "5000": port,
        "/opt/lineferry": sys.prefix,
        "/etc/lineferry": Path.cwd(),
        "/tmp/lineferry.yml": Path("of-the-pod.yml").absolute(),
        "/var/lib/lineferry": Path("lasting").absolute(),
        "http://localhost:8080": hub.url,
        "http://datahub-gms:8080": hub.url,
        "0.0.0.0": "127.0.0.1",
    }.items():
        text = text.replace(old, str(new))
    return text


def test_the_crontab_delivers_after_an_outage(hub):
    (settings,), (crontab,) = blocks(PAGE, "yaml"), blocks(PAGE, "cron")
    crontab = moved(crontab, hub)
    Path("lineferry.yml").write_text(moved(settings, hub))
    write_yaml("dbt.yml", recipe("dbt", manifest_path=DATA / "manifest.json"))
    variables = dict(re.findall(r"^(\w+)=(.*)", crontab, re.MULTILINE))
    ingest, flush = (line.split(maxsplit=5)[5] for line in crontab.splitlines()[2:])

    def as_cron(command):
        environment = variables | QUIET
        done = subprocess.run(command, shell=True, env=environment, cwd="/", stdout=subprocess.PIPE)
        return done.returncode, done.stdout.decode()

    hub.fail(401, times=None)
    assert as_cron(ingest)[0] == 75
    assert "token" in as_cron(flush)[1]
    hub.heal()
    assert as_cron(flush) == (0, "")
    assert hub.urns("assertion")


@pytest.mark.tools
def test_the_images_installation_runs_the_manifests_command(hub, postgres, cli, monkeypatch):
    dockerfile = (ROOT / "Dockerfile").read_text()
    for *sources, target in map(str.split, re.findall(r"^COPY (.*)", dockerfile, re.MULTILINE)):
        Path("src").mkdir(exist_ok=True)
        subprocess.run(["cp", "-r", *(ROOT / each for each in sources), f".{target}"], check=True)
    (python,) = re.findall(r"^FROM python:([\d.]+)", dockerfile)
    (package,) = re.findall(r'^RUN pip install .*"(.*)"', dockerfile, re.MULTILINE)
    install(python, f".{package}")

    port = free_port()
    manifest = moved(text_of("deploy/kubernetes.yml"), hub, port)
    settings, deployment, service = yaml.safe_load_all(manifest)
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (default_command,) = re.findall(r"^CMD (.*)", moved(dockerfile, hub, port), re.MULTILINE)
    assert " ".join(json.loads(default_command)) in container["command"][-1]
    assert ("volumes" in pod, service["spec"]["ports"]) == (False, [{"port": port}])

    secret = dict(re.findall(r"--from-literal=(\w+)=(\S+)", PAGE.read_text()))
    secret["LINEFERRY_STORE"] = postgres.url(postgres.create_database())
    machine = {"PATH": f"{Path('venv/bin').absolute()}:{os.defpath}", "HOME": str(Path.cwd())}
    variables = settings["data"] | secret | machine | QUIET
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(container["command"], env=variables, stdout=subprocess.PIPE) as server:
        try:
            assert url.encode() in server.stdout.readline()
            assert requests.get(url + container["readinessProbe"]["httpGet"]["path"]).ok
            monkeypatch.setenv("LINEFERRY_URL", url)
            monkeypatch.setenv("LINEFERRY_TOKEN", secret["LINEFERRY_SERVE_TOKEN"])
            soda.read_scans(None, soda.write_scan(0, soda.check("row_count > 0")))
            monkeypatch.setenv("LINEFERRY_TOKEN", secret["LINEFERRY_SERVE_READ_TOKEN"])
            assert cli("gate", "orders").exit_code == 0
            wait_until(lambda: hub.health(soda.table("orders")) == "PASS")
        finally:
            server.terminate()
