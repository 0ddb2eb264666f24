"""The projects of a shared server's visitors: in memory only, for a time and within a budget."""

import threading
import time

from featlib.projects.store import ProjectStore
from featlib.runtime import limits

_MOST_VISITORS = 1000
_SWEEP_SECONDS = 60
_FORGOTTEN_AFTER_HOURS = 48  # models and pins are small, so they outlast their tables


class Visitors:
    """A visitor is known by a secret that their browser keeps."""

    def __init__(self) -> None:
        self._stores: dict[str, ProjectStore] = {}
        self._lock = threading.Lock()

    def store(self, secret: str) -> ProjectStore:
        with self._lock:
            if secret not in self._stores:
                self._stores[secret] = ProjectStore()
            store = self._stores[secret]
            store.last_used = time.monotonic()
            return store

    def sweep(self) -> None:
        """Let go of what has had its time, and of the idlest visitors' uploads if over budget."""
        most, now = limits.current(), time.monotonic()
        with self._lock:
            by_use = sorted(self._stores.items(), key=lambda item: item[1].last_used)
            excess = sum(store.upload_bytes for _, store in by_use) - most.kept_bytes
            for secret, store in by_use:
                hours = (now - store.last_used) / 3600
                forget = hours > _FORGOTTEN_AFTER_HOURS or len(self._stores) > _MOST_VISITORS
                store.close_unused()
                for project in list(store.projects.values()):  # the oldest first
                    is_due = forget or hours > most.kept_hours or excess > 0
                    if is_due and project.upload_bytes:
                        excess -= project.upload_bytes
                        store.let_go(project)
                if forget:
                    del self._stores[secret]

    def keep_sweeping(self) -> None:
        """So that the stated time holds even when nobody else comes."""

        def run() -> None:
            while True:
                time.sleep(_SWEEP_SECONDS)
                self.sweep()

        threading.Thread(target=run, name="featlib sweeper", daemon=True).start()
