"""The projects of a shared server's visitors: in memory only, for a time and within a budget."""

import threading
import time

from featlib.projects.shelf import Shelf
from featlib.runtime import limits

_MOST_VISITORS = 1000
_SWEEP_SECONDS = 60
_FORGOTTEN_AFTER_HOURS = 48  # models and pins are small, so they outlast their tables


class Visitors:
    """A visitor is known by a secret that their browser keeps."""

    def __init__(self) -> None:
        self._shelves: dict[str, Shelf] = {}
        self._lock = threading.Lock()

    def shelf(self, secret: str) -> Shelf:
        with self._lock:
            if secret not in self._shelves:
                self._shelves[secret] = Shelf()
            shelf = self._shelves[secret]
            shelf.last_used = time.monotonic()
            return shelf

    def sweep(self) -> None:
        """Let go of what has had its time, and of the idlest visitors' uploads if over budget."""
        most, now = limits.current(), time.monotonic()
        with self._lock:
            by_use = sorted(self._shelves.items(), key=lambda item: item[1].last_used)
            excess = sum(shelf.upload_bytes for _, shelf in by_use) - most.kept_bytes
            for secret, shelf in by_use:
                hours = (now - shelf.last_used) / 3600
                forget = hours > _FORGOTTEN_AFTER_HOURS or len(self._shelves) > _MOST_VISITORS
                shelf.close_unused()
                for bench in list(shelf.benches.values()):  # the oldest first
                    is_due = forget or hours > most.kept_hours or excess > 0
                    if is_due and bench.upload_bytes:
                        excess -= bench.upload_bytes
                        shelf.let_go(bench)
                if forget:
                    del self._shelves[secret]

    def keep_sweeping(self) -> None:
        """So that the stated time holds even when nobody else comes."""

        def run() -> None:
            while True:
                time.sleep(_SWEEP_SECONDS)
                self.sweep()

        threading.Thread(target=run, name="featlib sweeper", daemon=True).start()
