"""Inputs that show a value of ours, and report nothing but what the user does to them.

With every click the browser sends back the value of every input, however old, and an input that
mounts late sends its default. So an input's default is always the value that it shows, and when
that value is changed by anything but the input itself, a new input takes its place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from featlib.errors import FeatlibError
from featlib.runtime import running
from featlib.ui.workspace import workspace


@dataclass(eq=False)
class _Input:
    """What is known of one input in the browser."""

    generation: int
    value: Any
    wording: Any  # the browser knows a choice by its label, and a step by its place
    held: Any = None  # the value as Streamlit gives it back, which may be rounded
    edited: bool = False


def end_if_superseded() -> object:
    """A click starts a new run at once, and Streamlit ends the old one when it next reads state."""
    return st.session_state.get("page")


def guarded(action: Callable[..., object], *arguments: Any) -> Callable[[], None]:
    """A callback that turns bad input into a message and leaves the recipe as it was. A newer
    click ends it only once it is slow, so that of two quick clicks both count."""

    def run() -> None:
        try:
            with running.job() as job, running.heeding(lambda: job.is_slow and end_if_superseded()):
                action(*arguments)
        except (FeatlibError, running.Overdue) as error:
            workspace().say("error", str(error))

    return run


def bound(
    widget: Callable[..., Any],
    label: str,
    *arguments: Any,
    key: str,
    value: Any,
    on_edit: Callable[[Any], object],
    **options: Any,
) -> None:
    """Any Streamlit input that shows `value`, and calls `on_edit` with the user's new one.

    A number can be cleared, to None, only if it has a placeholder.
    """
    state, kind = st.session_state, widget.__name__
    place = f"{key}, on {state.get('page')}"
    shown = _input_at(place, value, _wording(kind, value, arguments, options))
    own_key = f"{place} {shown.generation}"

    def report() -> None:
        new = st.session_state[own_key]
        if new != shown.held:
            workspace().drop_shown_messages()
            shown.value, shown.held, shown.edited = new, new, True
            shown.wording = _wording(kind, new, arguments, options)
            on_edit(new)

    default = _default(kind, value, arguments, options)
    if kind == "number_input" and "placeholder" in options:
        # Clearing a number brings back its default, so this value has to be sent separately.
        shown.edited = shown.edited and own_key in state
        if not shown.edited:
            state[own_key] = default["value"]
        default = {"value": None}
    shown.held = widget(
        label, *arguments, key=own_key, on_change=guarded(report), **default, **options
    )


def _input_at(place: str, value: Any, wording: Any) -> _Input:
    """The input last drawn here if it still shows this value, and otherwise the next one."""
    state = st.session_state
    inputs = state.setdefault("inputs", {})
    last = inputs.get(place)
    if last is None:
        inputs[place] = _Input(0, value, wording)
        return inputs[place]
    in_browser = state.get(f"{place} {last.generation}", last.held)
    if (value, wording, in_browser) != (last.value, last.wording, last.held):
        inputs[place] = _Input(last.generation + 1, value, wording)
    return inputs[place]


def _choices(arguments: Sequence[Any], options: dict[str, Any]) -> list[Any]:
    return list(arguments[0] if arguments else options["options"])


def _wording(kind: str, value: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    if kind == "select_slider":
        return _choices(arguments, options)
    if value is None or "format_func" not in options:
        return None
    chosen = value if isinstance(value, list) else [value]
    return [options["format_func"](each) for each in chosen]


def _default(
    kind: str, value: Any, arguments: Sequence[Any], options: dict[str, Any]
) -> dict[str, Any]:
    """The argument by which this kind of input is told its first value."""
    if kind in ("selectbox", "radio"):
        return {"index": None if value is None else _choices(arguments, options).index(value)}
    if kind in ("multiselect", "pills", "segmented_control"):
        return {"default": value}
    if kind == "number_input" and value is not None:
        given = dict(zip(("min_value", "max_value"), arguments, strict=False)) | options
        if given.get("min_value") is not None:
            value = max(value, given["min_value"])
        if given.get("max_value") is not None:
            value = min(value, given["max_value"])
    return {"value": value}
