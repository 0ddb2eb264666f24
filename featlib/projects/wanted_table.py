"""Which table a recipe was made for, as far as its columns tell."""

from featlib.errors import listed
from featlib.features.recipe import Recipe
from featlib.projects.bench import Bench, built_in_lab
from featlib.projects.shelf import Shelf
from featlib.tables.datasets import DATASETS


def wanted_table(shelf: Shelf, bench: Bench, recipe: Recipe) -> str | None:
    """A sentence, unless the bench's table has the columns that the recipe needs."""
    needed = list(dict.fromkeys([*recipe.reads(recipe.target), *recipe.inputs]))
    if set(bench.columns.table.columns).issuperset(needed):
        return None
    tables = {each.name: set(each.layout.kinds) for each in shelf.uploads if not each.is_gone}
    tables |= {name: set(built_in_lab(name).columns.table.columns) for name in DATASETS}
    if suitable := [name for name, columns in tables.items() if columns.issuperset(needed)]:
        return f"This recipe is for {listed(suitable[:1])}. Choose that under Data set first."
    return f"This recipe is for a table with the columns {listed(needed, 12)}. Upload that first."
