"""Linear models from recipes, refitted in milliseconds. docs/library.md is the reference."""

from featlib.errors import FeatlibError
from featlib.export.regression_table import compare
from featlib.features.recipe import Feature, Filter, Pair, Recipe
from featlib.fit import Fit
from featlib.lab import Lab
from featlib.models.model import Model
from featlib.tables.datasets import load_dataset
from featlib.tables.reader import read_file, read_table

__all__ = [
    "FeatlibError",
    "Feature",
    "Filter",
    "Fit",
    "Lab",
    "Model",
    "Pair",
    "Recipe",
    "compare",
    "load_dataset",
    "read_file",
    "read_table",
]
