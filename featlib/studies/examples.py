"""Worked examples: a built-in table, a few models of it, and what to look at."""

from dataclasses import dataclass

from featlib.features.recipe import Feature, Recipe


@dataclass(frozen=True)
class Example:
    dataset: str
    story: str
    models: dict[str, Recipe]  # all are pinned, and the last is opened

    def is_about(self, recipe: Recipe) -> bool:
        """Whether the story still applies. It invites edits, but of no target or column."""
        return any(
            model.target == recipe.target and set(model.inputs) == set(recipe.inputs)
            for model in self.models.values()
        )


_GRADES = ("cut", "color", "clarity")
_SERVICE = Feature("service", encoding="ordinal", order=["poor", "fair", "good", "excellent"])
_VISIT = ("price", "wait_minutes")


def _by_degree(degree: int) -> Recipe:
    return Recipe("tip", [Feature("total_bill", degree=degree)])


EXAMPLES = {
    "From a constant to parallel planes": Example(
        "tips",
        "Four models of a tip, each with one more feature. The bill does nearly all the work; "
        "size turns the line into a plane; smoker only lifts or lowers that plane, so the two are "
        "parallel. Add the interaction total_bill × smoker to let them tilt.",
        {
            "Constant": Recipe("tip"),
            "A line": Recipe("tip", ["total_bill"]),
            "A plane": Recipe("tip", ["total_bill", "size"]),
            "Parallel planes": Recipe("tip", ["total_bill", "size", "smoker"]),
        },
    ),
    "Straightening a curve": Example(
        "cars",
        "Fuel economy falls steeply at first and then levels off, so a straight line misses both "
        "ends. A log or a square lets a linear model bend: it is linear in its coefficients, not "
        "in horsepower. Step through the models and watch the curve.",
        {
            "Straight": Recipe("mpg", ["horsepower"], missing="drop"),
            "Log": Recipe("mpg", [Feature("horsepower", transform="log")], missing="drop"),
            "Degree 2": Recipe("mpg", [Feature("horsepower", degree=2)], missing="drop"),
        },
    ),
    "Star ratings: three kinds of text": Example(
        "ratings",
        "This generated table has an identifier, an ordinal column and a nominal one. One-hot "
        "visit_id is perfect in training and worthless on new rows, so it goes. Service has an "
        "order, which one ordinal column captures; cuisine has none, so it stays one-hot.",
        {
            "With the identifier": Recipe("stars", [Feature("visit_id", encoding="one_hot")]),
            "Numbers only": Recipe("stars", _VISIT),
            "All one-hot": Recipe("stars", [*_VISIT, "service", "cuisine"]),
            "Ordinal service": Recipe("stars", [*_VISIT, _SERVICE, "cuisine"]),
        },
    ),
    "Diamonds: ordered grades, log price": Example(
        "diamonds",
        "Price grows as a power of weight, so a straight line gives small stones negative prices. "
        "With a log on both sides the relation is straight, as the log axes show, and each step "
        "up a grade multiplies the price. The metrics stay in dollars, so all three models can be "
        "compared.",
        {
            "Carat": Recipe("price", ["carat"]),
            "With grades": Recipe("price", ["carat", *_GRADES]),
            "Log price, log carat": Recipe(
                "price", [Feature("carat", transform="log"), *_GRADES], target_transform="log"
            ),
        },
    ),
    "Overfitting by degree": Example(
        "tips",
        "Each extra power lowers the training error, since the model can always ignore it. The "
        "cross-validated error wavers and then soars: the curve chases the few large bills, and "
        "misses badly when they are held out. Change the degree in the sidebar to see where.",
        {f"Degree {degree}": _by_degree(degree) for degree in (1, 3, 8, 10)},
    ),
    "A category as the target": Example(
        "penguins",
        "Sex is a category, so this is logistic regression and the surface is a probability. "
        "Males are heavier, but so are Gentoos of either sex: with species in, each gets its own "
        "step and the log loss nearly halves. Move the decision threshold to trade one kind of "
        "mistake for the other: both are counted beside the chart.",
        {
            "Majority class": Recipe("sex"),
            "Body mass": Recipe("sex", ["body_mass_g"]),
            "Mass by species": Recipe("sex", ["body_mass_g", "species"]),
            "With bill length": Recipe("sex", ["body_mass_g", "bill_length_mm", "species"]),
        },
    ),
}
