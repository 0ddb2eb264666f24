"""A build and then its honest score, on a thread that outlasts clicks and reloads."""

from featlib.building.run import Step
from featlib.errors import FeatlibError
from featlib.projects.builds import KeptBuild, built_model
from featlib.projects.project import Project
from featlib.runtime.budget import Progress
from featlib.runtime.jobs import Job
from featlib.runtime.running import Overdue


class BuildJob(Job):
    """It hands what it finds to the project, and once it ends holds only recipes and scores."""

    unwatched_seconds = 60  # time for a look at another page

    def __init__(self, project: Project) -> None:
        super().__init__(project.token, self._build)
        self._project, self.before = project, project.recipe
        self.steps: list[Step] = self.parts
        self.found: KeptBuild | None = None  # until the search ends
        self.problem: str | None = None
        self.offered = False  # its model has been taken, or else left for the user to take

    @property
    def is_searching(self) -> bool:
        return self.is_alive() and self.found is None

    def _build(self, progress: Progress) -> None:
        try:
            lab = self._project.lab
            built = lab.build(
                self.before, all_columns=True, progress=progress, on_step=self.steps.append
            )
            # Half a build is no match for a whole one, nor is the constant model worth offering.
            is_needless = (
                built_model(self._project.builds, self.before) or not built.recipe.features
            )
            if built.cancelled and is_needless:
                return
            self._keep(found := KeptBuild.of(lab, built.steps, built.best, built.notes))
            self.share = 0.0
            if not built.cancelled:
                self._keep(found.with_honest(built.honest(progress)))
        except (FeatlibError, Overdue) as error:
            self.problem = None if self.stopped or self.abandoned else str(error)
        except MemoryError:
            self.problem = "There is not enough memory for that. Use fewer rows or columns."
        except Exception:
            if not (self.abandoned or self._is_orphaned):  # its table may have been closed
                raise

    def _keep(self, build: KeptBuild) -> None:
        if not self._is_orphaned:
            self._project.keep_build(build)
            self.found = build

    @property
    def _is_orphaned(self) -> bool:
        project = self._project
        return project.view.get("build") is not self or bool(project.upload and not project.is_open)

    def _report(self, share: float) -> bool:
        self.abandoned |= self._is_orphaned
        return super()._report(share)


def current(project: Project) -> BuildJob | None:
    """The last build of the target. One of another target is stopped."""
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
