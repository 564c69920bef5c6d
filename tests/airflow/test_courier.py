"""The courier's rules, on a clock that only its own sleeping moves."""

import shutil
from types import SimpleNamespace

import pytest

from lineferry import InputError
from lineferry.pipeline import flush
from lineferry.summary import ChannelReport, Delivery, Summary
from lineferry_airflow import courier
from lineferry_airflow.courier import Attempt, Courier
from lineferry_airflow.handover import CourierFiles, try_lock

DOWN = Attempt("DataHub is down.")


class Scene:
    """A route, a clock, and the other processes of the machine."""

    def __init__(self, files):
        self.files = files
        self.now = 0
        self.attempts = []
        self.answer = Attempt
        self.while_asleep = self.while_looking = lambda: None
        self.waiting = False

    def deliver(self):
        self.attempts.append(self.now)
        self.waiting = False
        return self.answer()

    def has_work(self):
        self.while_looking()
        return self.waiting

    def sleep(self, seconds):
        self.now += seconds
        self.while_asleep()

    def lock_is_free(self):
        with self.files.lock.open("ab") as lock:
            return try_lock(lock)

    def run(self):
        with self.files.lock.open("ab") as lock:
            assert try_lock(lock)
            Courier(self, self.files, lock).run()


@pytest.fixture
def scene(monkeypatch):
    scene = Scene(CourierFiles())
    scene.files.folder.mkdir(parents=True)
    scene.files.log.touch()
    clock = SimpleNamespace(monotonic=lambda: scene.now, sleep=scene.sleep)
    monkeypatch.setattr(courier, "time", clock)
    return scene


def test_it_stays_for_later_events_and_keeps_others_out_until_it_leaves(scene):
    def write_once():
        assert not scene.lock_is_free()
        scene.waiting = scene.now == 30

    scene.while_asleep = write_once
    scene.run()

    assert (scene.attempts, scene.now) == ([0, 30], 30 + courier.IDLE_SECONDS)


def test_an_event_written_as_it_leaves_is_not_missed(scene):
    def write_at_the_last_moment():
        scene.waiting = scene.lock_is_free() and len(scene.attempts) == 1

    scene.while_looking = write_at_the_last_moment
    scene.run()

    assert len(scene.attempts) == 2


def test_it_retries_with_growing_rests_and_tells_the_tasks_only_while_it_fails(scene, capsys):
    told = set()
    scene.answer = lambda: DOWN if scene.now < 40 else Attempt()
    scene.while_asleep = lambda: scene.now <= 45 and told.add(scene.files.problem.read_text())
    scene.run()

    assert scene.attempts == [0, 1, 3, 7, 15, 30, 45]
    assert (told, scene.files.problem.exists()) == ({DOWN.problem}, False)
    assert capsys.readouterr().out.count(DOWN.problem) == 1


def test_it_gives_up_after_hours(scene, monkeypatch):
    monkeypatch.setattr(courier, "LONGEST_PAUSE_SECONDS", 3600)
    scene.answer = lambda: DOWN
    scene.run()

    assert courier.GIVE_UP_SECONDS < scene.now <= courier.GIVE_UP_SECONDS + 3600


def test_after_failing_for_a_while_it_makes_way_for_one_with_a_mended_token(scene):
    scene.answer = lambda: DOWN
    with scene.files.lock.open("ab") as successor:
        scene.while_asleep = lambda: try_lock(successor)
        scene.run()

    assert courier.STEP_ASIDE_SECONDS < scene.now < 2 * courier.STEP_ASIDE_SECONDS


def test_a_throttling_server_gets_its_rest_and_no_other_courier_cuts_it_short(scene):
    scene.answer = lambda: Attempt("Too many.", pause=100) if scene.now < 200 else Attempt()
    free = []
    scene.while_asleep = lambda: free.append(scene.lock_is_free())
    scene.run()

    assert (scene.attempts, any(free)) == ([0, 100, 200], False)


def test_without_a_server_it_leaves_at_once_so_that_a_new_connection_is_seen(scene):
    scene.answer = lambda: Attempt("No server.", retry=False, needs_restart=True)
    scene.run()

    assert (scene.now, scene.files.problem.read_text()) == (0, "No server.")


@pytest.mark.parametrize("error", [InputError("Mend the settings."), KeyError("a bug")])
def test_an_error_is_retried_until_the_home_is_deleted(scene, error):
    def fail():
        raise error

    scene.answer = fail
    scene.while_asleep = lambda: scene.now > 1 and shutil.rmtree(scene.files.folder)
    scene.run()

    assert scene.attempts == [0, 1]


def test_an_alert_that_waits_is_retried_without_counting_as_an_outage(scene, monkeypatch):
    def flush_to(server):
        scene.attempts.append(scene.now)
        slack = ChannelReport(name="slack", waiting=int(scene.now < 60))
        return Summary(delivery=Delivery(destination="http://gms"), alerts=[slack])

    monkeypatch.setattr(flush, "flush_to", flush_to)
    route = courier.ToDataHub(scene.files, {"conn_id": "hub", "connection": None})
    scene.deliver, scene.has_work = route.deliver, route.has_work
    scene.run()

    assert (scene.attempts, scene.files.problem.exists()) == ([0, 30, 60], False)
