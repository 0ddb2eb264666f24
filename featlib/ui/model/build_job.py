"""A build and then its honest score, on a thread that outlasts clicks and reloads."""

import pandas as pd

from featlib.building import starter
from featlib.building.run import Step
from featlib.errors import FeatlibError
from featlib.features.columns import Columns
from featlib.features.recipe import Feature, Recipe
from featlib.projects.project import Project
from featlib.projects.work import KeptBuild
from featlib.runtime.budget import Progress
from featlib.runtime.jobs import Job
from featlib.runtime.running import Overdue


class BuildJob(Job):
    """Once it ends, it holds only recipes and scores, so it can be kept when the table is not."""

    unwatched_seconds = 60  # time for a look at another page

    def __init__(self, project: Project) -> None:
        super().__init__(project.token, self._build)
        self._project, self._left_out = project, set(project.left_out)
        self.before = project.recipe
        self.steps: list[Step] = self.parts
        self.best: int | None = None  # until the search ends
        self.honest: KeptBuild | None = None
        self.notes: list[str] = []
        self.problem: str | None = None
        self.offered = False  # its model has been taken, or else left for the user to take
        self.closed = False

    @property
    def is_searching(self) -> bool:
        return self.is_alive() and self.best is None

    def step_of(self, recipe: Recipe) -> int | None:
        matches = [step.number for step in self.steps if step.recipe == recipe]
        return self.best if self.best in matches else next(iter(matches), None)

    def _build(self, progress: Progress) -> None:
        try:
            lab, start = self._project.lab, self._start()
            built = lab.build(start, progress=progress, on_step=self.steps.append)
            self.notes, self.share, self.best = built.notes, 0.0, built.best
            if not built.cancelled:
                honest = built.honest(progress)
                self.honest = KeptBuild.of(lab.fit(built.recipe), honest)
                if not self._is_orphaned:
                    self._project.keep_build(self.honest)
        except (FeatlibError, Overdue) as error:
            self.problem = None if self.stopped or self.abandoned else str(error)
        except MemoryError:
            self.problem = "There is not enough memory for that. Use fewer rows or columns."
        except Exception:
            if not (self.abandoned or self._is_orphaned):  # its table may have been closed
                raise
        finally:
            if self.best is None and len(self.steps) > 1:
                self.best = min(self.steps, key=lambda step: step.score).number

    def _start(self) -> Recipe:
        """Every column on offer. The user's own features go in for what the table does not say,
        such as an order of levels."""
        columns = self._project.columns
        names = set(columns_on_offer(columns, self.before)) - self._left_out
        features = {name: Feature(name) for name in columns.names(self.before) if name in names}
        features |= {x.name: x for x in self.before.features if names.issuperset(x.columns)}
        recipe = starter.with_kinds(columns, self.before.subset(()))
        return recipe.update(features=features.values())

    @property
    def _is_orphaned(self) -> bool:
        project = self._project
        return project.view.get("build") is not self or bool(project.upload and not project.is_open)

    def _report(self, share: float) -> bool:
        self.abandoned |= self._is_orphaned
        return super()._report(share)


def columns_on_offer(columns: Columns, recipe: Recipe) -> list[str]:
    return [name for name in columns.names(recipe) if not recipe.shares_target(name)]


def current(project: Project) -> BuildJob | None:
    """The last build of the target. One of another target is stopped, and kept for Undo."""
    job = project.view.get("build")
    if job is not None and job.before.target != project.recipe.target:
        job.stopped |= job.is_alive()
        return None
    return job


def start(project: Project) -> None:
    """A second click, while it searches, starts nothing."""
    job = current(project)
    if job is None or not job.is_searching or job.stopped:
        job = project.view["build"] = BuildJob(project)
        job.start()


def honest_score(project: Project) -> pd.DataFrame | None:
    """If the model in use is the one that a build chose."""
    return (
        project.build.scores if project.build and project.build.recipe == project.recipe else None
    )
