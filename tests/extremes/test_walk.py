"""A short stretch of the walk over extreme recipes, in a process of its own."""

import subprocess
import sys

import pytest

from tests.app.harness import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="reads its memory from /proc")
def test_extreme_recipes_and_links_stay_within_the_hosts_memory():
    command = [sys.executable, "-m", "tests.extremes.walk", "116", "4", "--untimed"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    assert done.stdout.count(": answered") > 12
    assert ": refused" in done.stdout
