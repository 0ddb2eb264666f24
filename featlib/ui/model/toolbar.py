"""The Model page's top line: what is being modelled, Build, undo, pin, and the worked examples."""

import streamlit as st

from featlib.errors import counted
from featlib.projects.bench import Bench
from featlib.studies.comparison import Pin
from featlib.studies.examples import EXAMPLES
from featlib.ui.binding import bound, guarded
from featlib.ui.model import build
from featlib.ui.text import plain
from featlib.ui.widgets import undo_and_redo
from featlib.ui.workspace import workspace


def draw(bench: Bench) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.title(f"Predicting {plain(bench.recipe.target, 30)}", anchor=False, width="content")
        rows, width = bench.columns.table.shape
        st.caption(f"{plain(bench.name, 30)}: {counted(rows, 'row')}, {counted(width, 'column')}")
        with st.container(horizontal=True, width="content", gap="xsmall"):
            build.button(bench)
            st.menu_button(
                "Examples",
                list(EXAMPLES),
                icon=":material/school:",
                size="small",
                key="example",
                on_click=guarded(lambda: open_example(st.session_state["example"])),
            )
            undo_and_redo(bench)
            pinned = any(pin.recipe == bench.recipe for pin in bench.pins)
            st.button(
                "Pinned" if pinned else "Pin",
                icon=":material/push_pin:",
                size="small",
                key="pin model",
                on_click=guarded(_pin, bench),
                disabled=pinned,
                help="Keep this model, to compare others with it or come back to it.",
            )
    with st.container():  # always there, so that the chart below keeps its place
        if bench.example and EXAMPLES[bench.example].is_about(bench.recipe):
            _story(bench, bench.example)


def _story(bench: Bench, title: str) -> None:
    models = EXAMPLES[title].models
    st.info(f"**{title}.** {plain(EXAMPLES[title].story)}")
    with st.container(horizontal=True, vertical_alignment="center"):
        bound(
            st.segmented_control,
            "The example's models",
            list(models),
            key=bench.key("example model"),
            value=next((name for name, recipe in models.items() if recipe == bench.recipe), None),
            on_edit=lambda name: bench.edit(models.get(name)),
            label_visibility="collapsed",
        )
        st.button(
            "Close the example",
            icon=":material/close:",
            type="tertiary",
            size="small",
            on_click=setattr,
            args=(bench, "example", None),
        )


def open_example(title: str) -> None:
    """Load its table and models. The visitor's own pins stay; Undo brings their recipe back."""
    example, space = EXAMPLES[title], workspace()
    space.switch(example.dataset)
    bench = space.bench
    taught = {(name, recipe) for each in EXAMPLES.values() for name, recipe in each.models.items()}
    own = [pin for pin in bench.pins if (pin.name, pin.recipe) not in taught]
    pins = [
        Pin(name, recipe, bench.lab.fit(recipe).scorecard)
        for name, recipe in example.models.items()
    ]
    bench.edit(pins[-1].recipe, (*own, *pins))
    bench.release()
    bench.example, bench.view = title, {}


def _pin(bench: Bench) -> None:
    bench.pin()
    bench.view.pop("pin", None)
    st.session_state["model tab"] = "Compare models"
