"""Extreme recipes and links under the hosted limits: python -m tests.extremes.walk FIRST COUNT

Each seed is a visitor who opens a recipe with pins, on a page of the app, and then asks for more.
A refusal is a fine answer. A fault is any other error, more memory than was claimed or than the
host has, or more time than was allowed. `--untimed` lets time pass.
It needs Linux, and caps its own process's memory.
"""

import json
import math
import os
import re
import resource
import sys
import time
import traceback
import warnings
from collections import Counter, deque
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from streamlit.testing.v1 import AppTest

import featlib as fl
from featlib.export import link
from featlib.export.report import write_report
from featlib.projects.work import pins_to_fields
from featlib.runtime import jobs, limits, running
from featlib.selection.filters import FILTERS
from featlib.selection.plan import WRAPPERS
from featlib.studies.comparison import Pin
from featlib.tables.datasets import DATASETS
from featlib.ui.navigation import PAGES
from featlib.ui.workspace import Workspace
from tests.app import harness
from tests.extremes.recipes import Extremes, extreme_table

HOST_MB = 690
CAP_MB = 4000  # of address space, of which Arrow alone reserves over 1,000 and leaves it unused
UNCLAIMED_MB = 60  # for what no estimate covers: late imports, the table's cache, charts
JOB_SECONDS, SEARCH_SECONDS = 4, 1  # shorter than a host's, to get through more
LATE_SECONDS = 3
VISITORS = 4  # who stay, each with what their clicks left behind
TABLES = ["diamonds", "diamonds", "tips", "cars", "ratings", "tall", "middling", "middling", "wide"]

table_of = cache(extreme_table)


def resident_mb(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / limits.MB


def requests(project, draw):
    """What can be asked beyond a page's first view, by name."""
    lab, recipe, timed = project.lab, project.recipe, {"seconds": SEARCH_SECONDS}
    method, learner = draw.pick(*WRAPPERS, *FILTERS), draw.pick("linear", "linear", "tree", "knn")
    penalised = recipe.update(model=draw.pick("ridge", "lasso"))
    return {
        "report": lambda: write_report(project.fit(), pins=project.pins),
        "diagnostics": lambda: (project.fit().summary(), project.fit().diagnostics.checks),
        "effects": lambda: project.fit().effects,
        "intervals": lambda: project.fit().scored(lab.table),
        "contributions": lambda: project.fit().contributions(lab.table[:1000]),
        "script": lambda: project.fit().to_script(),
        "rank": lambda: lab.rank(recipe, draw.pick(*FILTERS)),
        "redundancy": lambda: lab.redundancy(recipe),
        "noise curve": lambda: lab.noise_curve(recipe),
        "timed path": lambda: lab.penalty_path(penalised, **timed),
        f"timed {method} {learner}": lambda: lab.select(recipe, method, learner=learner, **timed),
        "honest": lambda: lab.select(recipe, seconds=0.2).honest(),
        "timed relevance": lambda: lab.relevance(recipe, **timed),
        "timed suggestions": lambda: lab.suggest(recipe, **timed),
        "timed build": lambda: lab.build(draw.pick(recipe, recipe.subset(())), **timed),
        "honest build": lambda: lab.build(recipe, seconds=0.2).honest(),
    }


def arrive(name, recipe, pins):
    """By a link to a built-in table, or with an upload."""
    app, space = AppTest.from_file(harness.ROOT / "app.py", default_timeout=600), Workspace()
    app.session_state["workspace"] = space
    if name in DATASETS:
        packed = link.pack(json.dumps(pins_to_fields(pins)))
        app.query_params.update(data=name, recipe=link.encode(recipe), pins=packed)
    else:
        space.open_file("own.parquet", table_of(name).to_parquet())
        space.project.take_in(recipe, pins)
    return app, space


class Walk:
    def __init__(self, is_timed):
        self.is_timed = is_timed
        self.faults, self.outcomes, self.peak = [], Counter(), 0
        self.visitors = deque(maxlen=VISITORS)
        self.claimed = 0
        claim = running.claim

        def noted(nbytes):
            self.claimed = max(self.claimed, nbytes / limits.MB)
            claim(nbytes)

        running.claim = noted

    def visit(self, seed):
        random = np.random.default_rng(seed)
        name = TABLES[random.integers(len(TABLES))]
        draw = Extremes(table_of(name), random)
        recipe = draw.recipe() if draw.sometimes(0.2) else draw.recipe_within_limits()
        pins = [Pin(str(n), draw.recipe(), None) for n in range(draw.pick(0, 0, 0, 2, 12))]
        if seed % 10 == 5 and name in DATASETS:
            recipe = draw.long_recipe()
        with running.job(math.inf):
            app, space = arrive(name, recipe, pins)
        self.visitors.append(space)
        page = draw.pick(*list(PAGES)[1:])
        self.watch(f"{seed} {name}, Model page", lambda: harness.run(app))
        other = app.switch_page(f"pages/{page}.py")
        self.watch(f"{seed} {name}, {page} page", lambda: harness.run(other))
        offered = requests(space.project, draw)
        for what in random.choice(list(offered), 4, replace=False):
            self.watch(f"{seed} {name}, {what}", running.job()(offered[what]))
            space.project.keep_in_hand()

    def watch(self, what, action):
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
        before, began, self.claimed = resident_mb("VmRSS"), time.process_time(), 0
        outcome, reason, faults = "answered", "", []
        try:
            action()
        except fl.FeatlibError as error:
            outcome, reason = "refused", str(error)[:90]
        except running.Overdue:
            outcome = "out of time"
        except Exception:
            outcome, faults = "failed", [traceback.format_exc(-4)[-1500:]]
        peak, seconds = resident_mb("VmHWM"), time.process_time() - began
        if peak > HOST_MB or peak - before > self.claimed + UNCLAIMED_MB:
            faults.append(f"from {before:.0f} to {peak:.0f} MB, with {self.claimed:.0f} claimed")
        is_page = what.endswith("page")  # which may start a search, with a budget of its own
        allowed = SEARCH_SECONDS if "timed" in what else JOB_SECONDS * (1 + is_page)
        if self.is_timed and seconds > allowed + LATE_SECONDS:
            faults.append(f"took {seconds:.1f} s")
        used = f"{seconds:.1f} s, {before:.0f} + {peak - before:.0f} MB, {self.claimed:.0f} claimed"
        print(f"{what}: {outcome} in {used}. {reason}", flush=True)
        self.outcomes[outcome] += 1
        self.peak = max(self.peak, peak)
        for fault in faults:
            self.faults.append(f"{what}: {fault}")
            print("FAULT", self.faults[-1], flush=True)


def main(first, count, is_timed):
    os.environ["FEATLIB_HOSTED"] = "1"
    limits.HOSTED = replace(limits.HOSTED, job_seconds=JOB_SECONDS, search_seconds=SEARCH_SECONDS)
    jobs.CLICKS_OF_TIME = 1
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * limits.MB, CAP_MB * limits.MB))
    warnings.simplefilter("ignore")
    walk = Walk(is_timed)
    for seed in range(first, first + count):
        walk.visit(seed)
    print(f"{dict(walk.outcomes)}, peak {walk.peak:.0f} MB, {len(walk.faults)} faults")
    return bool(walk.faults)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2]), "--untimed" not in sys.argv))
