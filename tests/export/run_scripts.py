"""Runs each folder's model.py as a user would, where featlib cannot be imported."""

import contextlib
import io
import json
import runpy
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    sys.modules["featlib"] = None
    warnings.simplefilter("ignore")
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        sys.argv = [str(folder / "model.py"), str(folder / "data.parquet")]
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                left = runpy.run_path(sys.argv[0], run_name="__main__")
            model = left["model"]
            predict = model.predict_proba if hasattr(model, "classes_") else model.predict
            result = {"printed": printed.getvalue(), "predicted": predict(left["data"]).tolist()}
            result["classes"] = np.asarray(getattr(model, "classes_", [])).tolist()
            result["coded"] = "classes" in left
        except Exception:
            result = {"error": traceback.format_exc()}
        (folder / "result.json").write_text(json.dumps(result))
