"""Jobs take turns, and end when they are no longer wanted."""

import gc
import threading
import tracemalloc
import weakref
from contextlib import ExitStack
from dataclasses import replace

import pytest

import featlib as fl
from featlib.export.regression_table import compare_pins
from featlib.projects.carry import scored
from featlib.projects.project import Project, opening_recipe
from featlib.projects.work import Work
from featlib.runtime import limits, running
from featlib.runtime.jobs import Job
from featlib.studies.comparison import Pin

TIPS = fl.load_dataset("tips")
RECIPE = fl.Recipe("tip", ["total_bill", "size", "day", "smoker"])


class Unwanted(BaseException):
    pass


@pytest.fixture
def limit(monkeypatch):
    monkeypatch.setattr(running, "_LISTEN_SECONDS", 0.0)

    def set_limits(**changes):
        monkeypatch.setattr(limits, "current", lambda: replace(limits.LOCAL, **changes))

    return set_limits


@pytest.fixture
def ticking(monkeypatch, limit):
    """A clock that moves on by a hundredth of a second whenever it is read."""
    readings = []
    monkeypatch.setattr(running, "clock", lambda: readings.append(1) or len(readings) / 100)
    return readings


class Worker(threading.Thread):
    """A job that takes each step when it is told to."""

    def __init__(self, *steps):
        super().__init__(daemon=True)
        self.steps, self.go, self.waits = steps, threading.Semaphore(0), threading.Event()
        self.done = threading.Semaphore(0)
        self.start()

    def run(self):
        with running.job() as job, running.heeding(lambda: job.is_waiting and self.waits.set()):
            for step in self.steps:
                self.go.acquire()
                step()
                self.done.release()
            self.go.acquire()

    def step(self):
        self.go.release()
        return self.done.acquire(timeout=20)

    def step_must_wait(self):
        self.go.release()
        return self.waits.wait(20) and not self.done.acquire(blocking=False)

    def finish(self):
        self.go.release()
        self.join(20)


def claim(nbytes):
    return lambda: running.claim(nbytes)


def test_a_job_waits_for_memory_and_a_small_one_passes_it(limit):
    limit(running_bytes=100)
    first, second, small = Worker(claim(70)), Worker(claim(70)), Worker(claim(20))
    assert first.step()
    assert second.step_must_wait()
    assert small.step()
    first.finish()
    assert second.done.acquire(timeout=20)
    second.finish(), small.finish()


def test_two_jobs_that_both_need_more_do_not_wait_for_each_other(limit):
    limit(running_bytes=100)
    first, second = Worker(claim(50), claim(90)), Worker(claim(50), claim(90))
    assert first.step()
    assert second.step()
    assert first.step_must_wait()
    first_has_turn = second.step()
    second.finish()
    assert first_has_turn
    assert first.done.acquire(timeout=20)
    first.finish()


def test_a_job_that_waits_for_more_still_counts_for_what_it_holds(limit):
    limit(running_bytes=100)
    first, second, third = Worker(claim(50), claim(90)), Worker(claim(40)), Worker(claim(40))
    assert first.step()
    assert second.step()
    assert first.step_must_wait()
    assert third.step_must_wait()
    first.go.release(), third.go.release()  # either may get its turn next
    second.finish(), first.finish(), third.finish()
    assert not any(worker.is_alive() for worker in (first, second, third))


def test_only_so_many_slow_jobs_run_at_once(limit, monkeypatch):
    monkeypatch.setattr(running, "_SLOW_SECONDS", -1)
    *early, last = (Worker(running.checkpoint) for _ in range(running.MOST_SLOW_JOBS + 1))
    assert all(worker.step() for worker in early)
    assert last.step_must_wait()
    for worker in early:
        worker.finish()
    assert last.done.acquire(timeout=20)
    last.finish()


@pytest.mark.parametrize("target", ["tip", "sex"])
def test_a_fit_ended_at_any_checkpoint_leaves_nothing_wrong_behind(limit, target):
    recipe = RECIPE.update(target=target).with_feature(fl.Feature("size", transform="clip"))
    expected, lab = fl.Lab(TIPS).fit(recipe).metrics, fl.Lab(TIPS)
    for allowed in range(1, 1000, 7):
        heard = []

        def listener(heard=heard, allowed=allowed):
            heard.append(1)
            if len(heard) == allowed:
                raise Unwanted

        try:
            with running.heeding(listener):
                found = lab.fit(recipe).metrics
            break
        except Unwanted:
            continue
    assert allowed > 20
    assert found.equals(expected)


def test_a_job_past_the_hosts_time_ends_with_a_message(limit):
    limit(job_seconds=1e-9)
    with pytest.raises(running.Overdue, match="that a shared server allows"), running.job():
        fl.Lab(TIPS).fit(RECIPE)
    with ExitStack() as stack:
        stack.enter_context(running.job())
        stack.enter_context(running.uninterrupted())
        assert fl.Lab(TIPS).fit(RECIPE).design.width == 7


def test_background_work_that_ran_out_of_time_keeps_none_of_its_fits():
    fits = weakref.WeakSet()

    def work(progress):
        fit = fl.Lab(TIPS).fit(RECIPE)
        fits.add(fit)
        raise running.Overdue("Too slow.")

    job = Job("key", work)
    job.run()
    gc.collect()
    assert (str(job.error), len(fits)) == ("Too slow.", 0)


def test_a_search_stops_inside_a_slow_fit(ticking):
    recipe = RECIPE.update(target="sex", model="lasso", folds=50)
    found = fl.Lab(TIPS).select(recipe, "backward", seconds=0.05)
    assert not found.finished
    assert found.seconds < 0.5


SLOW_TO_LAY_OUT = RECIPE.with_feature(fl.Feature("total_bill", transform="clip")).update(folds=200)


@pytest.mark.parametrize("learner", ["linear", "tree"])
@pytest.mark.parametrize("keep", [(), ("day",)])
def test_a_search_stops_while_it_lays_out_the_recipe(ticking, learner, keep):
    lab = fl.Lab(TIPS)
    found = lab.select(SLOW_TO_LAY_OUT, keep=keep, learner=learner, seconds=0.05)
    assert found.seconds < 0.5
    assert (found.features, found.finished) == (keep, False)
    assert "used up its 0.05 seconds" in found.notes[-1]
    if learner == "linear":
        assert found.score == pytest.approx(lab.fit(found.recipe).metrics.at["cv", "rmse"])


def test_the_other_searches_stop_while_they_lay_it_out(ticking):
    assert set(fl.Lab(TIPS).relevance(SLOW_TO_LAY_OUT, exact=False, seconds=0.05).relevance) == {
        "undecided"
    }
    ticking.clear()
    with pytest.raises(fl.FeatlibError, match="after 0 fits"):
        fl.Lab(TIPS).penalty_path(SLOW_TO_LAY_OUT.update(model="ridge"), seconds=0.05)
    assert len(ticking) < 50
    ticking.clear()
    assert not fl.Lab(TIPS).suggest(SLOW_TO_LAY_OUT, seconds=0.05).finished
    assert len(ticking) < 50


def test_a_penalty_path_short_of_time_still_spans_its_range(ticking):
    lab, ridge = fl.Lab(TIPS), RECIPE.update(model="ridge")
    whole = lab.penalty_path(ridge, seconds=600)
    hurried = lab.penalty_path(ridge, seconds=len(ticking) / 100 / 3)
    assert whole.finished
    assert not hurried.finished
    assert 3 < len(hurried.losses) < len(whole.losses)
    assert hurried.losses.index[[0, -1]].equals(whole.losses.index[[0, -1]])
    assert hurried.losses.equals(whole.losses.loc[hurried.losses.index])


def test_pins_past_the_time_stay_without_scores(ticking, limit):
    limit(job_seconds=3)
    pins = scored(fl.Lab(TIPS), [Pin(str(n), RECIPE.update(seed=n), None) for n in range(20)])
    assert len(pins) == 20
    assert pins[0].scores
    assert not pins[-1].scores


def test_the_idlest_projects_let_go_of_their_fits(limit):
    projects = [Project("tips", "tips", Work(opening_recipe("tips"))) for _ in range(3)]
    projects[0].fit()
    limit(resting_bytes=2.5 * projects[0].nbytes + projects[0].columns.cache.nbytes)
    fits = [project.fit() for project in projects]
    assert projects[2].fit() is fits[2]
    assert projects[1].fit() is fits[1]
    assert projects[0].fit() is not fits[0]


def test_a_job_past_the_shared_budget_takes_the_room_of_idle_fits(limit):
    idle, in_use = (Project("tips", "tips", Work(opening_recipe("tips"))) for _ in range(2))
    limit(running_bytes=10**8, resting_bytes=10**8)
    idle.fit()
    in_use.fit()
    with running.job():
        running.claim(10**8)
        assert idle.nbytes
        running.claim(2 * 10**8)
    assert not idle.nbytes
    assert in_use.nbytes


def test_a_fit_counts_for_its_blocks_when_the_cache_is_full_of_another_visitors():
    first, second = (Project("tips", "tips", Work(SLOW_TO_LAY_OUT.update(seed=n))) for n in (1, 2))
    blocks = sum(built.block.nbytes for built in first.fit().design.trained.values())
    second.fit()
    assert first.nbytes > 8 * first.fit().design.size.kept + blocks / 2


def test_the_cache_counts_what_each_fold_has_learned():
    lab, clipped = fl.Lab(TIPS[:40]), fl.Feature("total_bill", transform="clip")
    lab.fit(fl.Recipe("tip", [clipped], folds=5))
    tracemalloc.start()
    before = lab.columns.cache.nbytes
    lab.fit(fl.Recipe("tip", [clipped], folds=40))
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1.2 * (lab.columns.cache.nbytes - before)


def test_an_honest_score_needs_room_for_two_designs(limit):
    lab = fl.Lab(TIPS)
    limit(design_cells=int(1.5 * lab.fit(RECIPE).design.size.cells))
    found = lab.select(RECIPE)
    with pytest.raises(fl.FeatlibError, match="The honest score would take"):
        found.honest()


def test_a_pin_fits_nothing_until_its_scores_are_wanted():
    project, heard = Project("tips", "tips", Work(RECIPE.update(seed=11))), []
    with running.heeding(lambda: heard.append(1)):
        project.pin()
    project.update(seed=12)
    assert not heard
    expected = fl.Lab(TIPS).fit(RECIPE.update(seed=11)).metrics
    assert project.scored_pins()[0].scores.metrics.equals(expected)
    project.undo()
    assert project.scored_pins()[0].scores.metrics.equals(expected)


def test_pinned_models_that_do_not_fit_side_by_side_are_left_out(limit):
    lab, pins = fl.Lab(TIPS), [Pin(str(n), RECIPE.update(seed=n), None) for n in range(4)]
    size = lab.fit(RECIPE).design.size
    limit(design_cells=size.cells + size.kept + size.blocks)
    table = compare_pins(lab.columns, pins)
    assert list(table.coefficients) == ["3. 2", "4. 3"]
    assert table.notes[-1].startswith("Left out 2 models")
