"""A seeded random walk over every widget of every page: python -m tests.app.walk SEED STEPS"""

import datetime
import random
import sys
import traceback

import numpy as np
import pandas as pd

from featlib.ui.navigation import PAGES
from tests.app.harness import open_app, project_of, run
from tests.generate import random_table

HOSTILE = ["a.b", "x [m]", "a:b", "$_{", "**x**", "<script>x</script>", "=1+1", 'it\'s "q"\nnext']
TEXTS = ["", "3", "-999", "1e308", "2020-06-01", "abc", *HOSTILE]
KINDS = ("selectbox", "multiselect", "number_input", "slider", "select_slider", "toggle")
KINDS += ("checkbox", "radio", "button", "pills", "segmented_control", "text_input", "text_area")
KINDS += ("menu_button", "datetime_input", "file_uploader", "download_button")


def awkward_files():
    generator = np.random.default_rng(0)
    mixed = random_table(1, rows=60).reset_index(drop=True)
    hostile = pd.DataFrame(generator.normal(size=(40, len(HOSTILE))), columns=HOSTILE)
    for name in HOSTILE[::3]:
        hostile[name] = generator.choice(HOSTILE[2:6] if name == "a.b" else HOSTILE, 40)
    tables = [
        mixed,
        mixed.assign(flat=1, copy=mixed.plain, empty=np.nan, zeros=[0] * 58 + [1, 1e12], one="a"),
        mixed.assign(id=[f"r{i}" for i in range(60)], lone=[5.0] + [np.nan] * 59, when=pd.NaT),
        mixed.head(3),
        mixed[["y"]],
        mixed[["colour", "rare", "two"]],
        hostile,
        pd.DataFrame(generator.normal(size=(12, 20))).add_prefix("x"),
    ]
    files = [table.to_parquet() for table in tables] + [mixed.to_csv(sep=";").encode()]
    return [*files, b'day,price,y\n03/04/2024,"1,234",1\n05/06/2024,"2,500",4\n07/08/2024,?,2\n']


def act(app, chance, files):
    """Change one widget, tab or page. Gives what was done."""
    if chance.random() < 0.07:
        app.switch_page(f"pages/{(page := chance.choice(list(PAGES)))}.py")
        return f"go to {page}"
    tabs = [key for key in app.session_state if key.endswith("tab") and app.tabs]
    if tabs and chance.random() < 0.15:
        label = chance.choice(app.tabs).label
        for key in tabs:
            app.session_state[key] = label
        return f"open {label}"
    area = app.main if chance.random() < 0.5 else app.sidebar
    widgets = [(kind, each) for kind in KINDS for each in area.get(kind) if not each.disabled]
    if not widgets:
        return "nothing"
    kind, widget = chance.choice(widgets)
    options = getattr(widget, "options", None)
    if kind in ("button", "download_button"):
        widget.click()
    elif kind in ("toggle", "checkbox"):
        widget.set_value(not widget.value)
    elif kind == "file_uploader":
        widget.upload("table.csv", chance.choice([*files, b"", b"\x00\x01", b'{"format": 1}']))
    elif kind in ("text_input", "text_area"):
        widget.set_value(chance.choice(TEXTS))
    elif kind == "datetime_input":
        widget.set_value(datetime.datetime(chance.randint(1990, 2040), 1, 1))
    elif kind in ("number_input", "slider"):
        widget.set_value(_number(widget, chance))
    elif not options:
        return "nothing"
    elif kind == "multiselect":
        shown = [widget.format_func(value) for value in widget.value]
        toggled = chance.choice(TEXTS if widget.proto.accept_new_options else options)
        chosen = [x for x in shown if x != toggled] + [toggled] * (toggled not in shown)
        widget.set_value(
            (options if chance.random() < 0.1 else chosen)[: widget.max_selections or 40]
        )
    elif kind == "select_slider":  # it takes a value, where the others take a label
        widget.set_value(float(chance.choice(options).replace(",", "").replace("−", "-")))
    elif kind == "menu_button":
        widget.click(chance.choice(options))
    else:
        widget.set_value(chance.choice(options))
    if getattr(widget, "form_id", "") and kind != "button":
        next(b for b in app.button if b.form_id == widget.form_id).click()
    return f"{kind} {widget.label!r} = {getattr(widget, '_value', None)!r}"


def _number(widget, chance):
    now = widget.value if isinstance(widget.value, int | float) else 1
    value = chance.choice([0, 1, 2, 3, 7, -5, now * 2, now / 2, now + 1, 0.9, 1e6])
    low, high = (widget.min, widget.max) if hasattr(widget, "min") else (None, None)
    value = value if low is None else max(value, low)
    return type(now)(value if high is None else min(value, high))


def walk(seed, steps):
    chance, files = random.Random(seed), awkward_files()
    data = chance.choice(["tips", "cars", "penguins", "ratings", *files])
    app, done = open_app(chance.choice(list(PAGES)), data), []
    for _ in range(steps):
        done.append(act(app, chance, files))
        try:
            run(app)
        except (AssertionError, RuntimeError) as error:  # the second is a time-out
            project = project_of(app)
            error.add_note(
                f"Seed {seed}, {project.name}: {done[-3:]}\n{project.recipe.to_json(None)}"
            )
            raise
    return app


if __name__ == "__main__":
    first, total = map(int, sys.argv[1:3])
    for each in range(first, first + total // 50):
        try:
            walk(each, 50)
        except Exception:
            print(traceback.format_exc(limit=-3)[-2200:], flush=True)
    print(f"Walked {total:,} steps.")
