"""Run BLAS on one thread while we work on small matrices.

numpy and scipy each bring their own BLAS. When calls alternate between them, the idle threads of
one spin on the cores that the other needs, and a fit becomes many times slower.
"""

import threading
from contextlib import ContextDecorator
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _OneThread(ContextDecorator):
    """The setting is global, so the first to enter changes it and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._restore: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                counts = ((library, library.get_num_threads()) for library in _libraries())
                self._restore = [(library, count) for library, count in counts if count != 1]
                for library, _ in self._restore:
                    library.set_num_threads(1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                for library, count in self._restore:
                    library.set_num_threads(count)


one_blas_thread = _OneThread()
