"""A generated table whose names and levels look like code."""

import numpy as np
import pandas as pd

import featlib as fl

TEXTS = [
    "=1+1",
    'it\'s "quoted"',
    "two\nlines",
    "</script><script>window.ran = 1</script>",
    "<img src=x onerror='window.ran = 1'>",
    "**bold** [link](x)",
    r"$\frac{a}{b}$",
    '""" + str(1 / 0) + """',
    "back\\slash\\",
    "{{ 7 * 7 }}",
]


def hostile_table(rows=120):
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.uniform(1, 9, rows) for name in TEXTS})
    table[TEXTS[2]] = np.resize(TEXTS, rows)
    table[TEXTS[5]] = random.choice(TEXTS[3:5], rows)
    return table


def hostile_recipe(target=TEXTS[0]):
    features = [name for name in TEXTS if name != target]
    return fl.Recipe(target, features, filters=[(TEXTS[2], "not in", [TEXTS[7]])])
