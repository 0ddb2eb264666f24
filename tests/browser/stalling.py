"""The app, in which a save stops halfway once a file exists, and writes "stalled" in that file.

python -m tests.browser.stalling FILE [STREAMLIT FLAGS]
"""

import os
import sys
import threading
from pathlib import Path

from featlib.ui import launcher


def stall_saves(signal):
    sync = os.fsync

    def sync_or_stall(descriptor):
        if signal.exists():
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            signal.write_text("stalled")
            threading.Event().wait()
        sync(descriptor)

    os.fsync = sync_or_stall


if __name__ == "__main__":
    stall_saves(Path(sys.argv.pop(1)))
    launcher.main()
