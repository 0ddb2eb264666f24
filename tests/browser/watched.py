"""The app, which also keeps a file up to date with the bytes cached for each table still held.

python -m tests.browser.watched FILE [STREAMLIT FLAGS]
"""

import json
import sys
import threading
import time
import weakref
from pathlib import Path

from featlib.lab import Lab
from featlib.ui import launcher


def watch(path):
    labs, make = [], Lab.__init__

    def make_and_note(lab, table):
        make(lab, table)
        labs.append((len(table), weakref.ref(table), weakref.ref(lab.columns.cache)))

    def report():
        while True:
            held = {
                rows: getattr(cache(), "nbytes", 0)
                for rows, table, cache in labs
                if table() is not None
            }
            path.with_suffix(".new").write_text(json.dumps(held))
            path.with_suffix(".new").replace(path)
            time.sleep(0.1)

    Lab.__init__ = make_and_note
    threading.Thread(target=report, daemon=True).start()


if __name__ == "__main__":
    watch(Path(sys.argv.pop(1)))
    launcher.main()
