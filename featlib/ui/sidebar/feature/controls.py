"""What the feature editor's widgets share: their keys, and how they change the feature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from featlib.features import edits
from featlib.features.recipe import Feature
from featlib.features.source import Source
from featlib.projects.project import Project
from featlib.ui.binding import bound
from featlib.ui.widgets import choose

NO_LEVELS: dict[str, Any] = dict.fromkeys(("encoding", "order", "reference", "min_count"))


@dataclass(frozen=True)
class Controls:
    """Callbacks hold on to this, so it must not hold anything that grows with the rows."""

    project: Project
    feature: Feature

    @property
    def source(self) -> Source:
        return self.project.columns.source_of(self.feature, self.project.recipe)

    def key(self, name: str) -> str:
        return self.project.key(f"{name} of {self.feature.name}")

    def change(self, **changes: Any) -> None:
        project, old = self.project, self.project.recipe.feature(self.feature.name)
        new = old.update(**changes)
        if "transform" in changes and old.name != old.source_name:
            # A column's second feature is named for its transform, so the name follows it.
            wanted = f"{new.transform}({new.source_name})" if new.transform else new.source_name
            others = project.recipe.without(old.name)
            new = new.update(name=edits.free_name(project.columns, others, wanted))
        drafts = dict(project.drafts)
        if "encoding" in changes:
            drafts.pop(old.name, None)
        project.edit(project.recipe.with_feature(new, replacing=old.name), drafts=drafts)
        project.focus = new.name

    @property
    def draft(self) -> list[str] | None:
        """The levels picked so far, while the model waits for their whole order."""
        return self.project.drafts.get(self.feature.name)

    def set_draft(self, levels: list[str]) -> None:
        self.project.edit(drafts=self.project.drafts | {self.feature.name: levels})

    def choose(
        self,
        label: str,
        choices: Any,
        field: str,
        value: Any,
        on_edit: Callable[[Any], None] | None = None,
        **options: Any,
    ) -> None:
        edit = on_edit or (lambda new: self.change(**{field: new}))
        choose(label, choices, key=self.key(field), value=value, on_edit=edit, **options)

    def bind(self, widget: Any, label: str, field: str, *arguments: Any, **options: Any) -> None:
        options.setdefault("value", getattr(self.feature, field))
        options.setdefault("key", self.key(field))
        options.setdefault("on_edit", lambda new: self.change(**{field: new}))
        bound(widget, label, *arguments, **options)
