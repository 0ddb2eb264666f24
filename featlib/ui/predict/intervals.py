"""What each kind of interval means."""

CONFIDENCE = (
    "Where the average for all cases with these values lies. It narrows as the table grows."
)
PREDICTION = (
    "Where one new case with these values will fall. It adds the scatter around the model, and "
    "takes that scatter to be normal and alike everywhere: see the Diagnostics page."
)
PROBABILITY = "Where the true probability for these values lies, if the model's form is right."
