"""Gives each task a new, empty home, and deletes it when the task ends, as a pod's disk goes."""

import os
import shutil
import tempfile
from pathlib import Path

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

HOMES = Path(os.environ["AIRFLOW_HOME"], "homes")


class NewHome:
    @hookimpl(tryfirst=True)
    def on_task_instance_running(self):
        HOMES.mkdir(exist_ok=True)
        os.environ["LINEFERRY_HOME"] = f"{tempfile.mkdtemp(dir=HOMES)}/home"

    @hookimpl(trylast=True)
    def on_task_instance_success(self):
        self._delete()

    @hookimpl(trylast=True)
    def on_task_instance_failed(self):
        self._delete()

    def _delete(self):
        if (home := Path(os.environ["LINEFERRY_HOME"])).is_relative_to(HOMES):
            shutil.rmtree(home, ignore_errors=True)


class NewHomePlugin(AirflowPlugin):
    name = "new_home"
    listeners = (NewHome(),)
