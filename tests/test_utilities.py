import subprocess
import sys

import pytest

from lineferry._util.text import one_line, plain, shortened

KILLED_WORKER = """
import os, signal, sys
from lineferry._util import parallel

parent = os.getpid()
parallel._count_spare = lambda: 1

def double(number):
    if number == 60 and os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * 2

with parallel.spare_cores(wanted=True, preload=sys.argv[1]) as workers:
    for _ in range(2):
        print(list(workers.map_ahead(double, range(200), int, int)) == list(range(0, 400, 2)))
"""


@pytest.mark.parametrize("preload", ["json", "cannot_be_loaded"])
def test_the_work_of_a_killed_worker_is_done_all_the_same(preload):
    command = [sys.executable, "-c", KILLED_WORKER, preload]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["True", "True"], "")


@pytest.mark.parametrize("character", "\x1b\x00\x9b\u2028\u202a\u202e\u2066\u2069")
def test_no_character_that_steers_a_terminal_is_shown(character):
    assert plain(f"a{character}b") == one_line(f"a{character}b") == "a b"


@pytest.mark.parametrize("symbol", ["👩‍👩‍👧", "👍🏽", "🇰🇷", "❤️", "e\u0301", "\u1112\u1161\u11ab"])
def test_a_cut_leaves_each_symbol_whole(symbol):
    cuts = {shortened(symbol * 4, longest) for longest in range(1, 4 * len(symbol))}
    assert cuts == {f"{symbol * count}…" for count in range(4)}


def test_a_user_without_a_home_folder_is_told_to_name_one(cli, monkeypatch):
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)  # As in a container with any user id.
    monkeypatch.delenv("HOME")
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.delenv("DATAHUB_SKIP_CONFIG", raising=False)
    assert cli("flush").exit_code == 0

    monkeypatch.delenv("LINEFERRY_HOME")
    refused = cli("flush")
    assert (refused.exit_code, "Set LINEFERRY_HOME" in refused.stderr) == (2, True)
