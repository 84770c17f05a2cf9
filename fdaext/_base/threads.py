"""Run BLAS on one thread while we work on small matrices.

numpy and scipy each bring their own BLAS. When calls alternate between them, the idle threads of
one spin on the cores that the other needs, and a fit becomes many times slower.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
T = TypeVar("T")

_changing = threading.Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def one_blas_thread(function: Callable[P, T]) -> Callable[P, T]:
    """The setting may be the whole process's, so only a caller that changes it restores it.

    One that found another thread's limit in force would otherwise put that limit back for good.
    """

    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        limit = ExitStack()
        with _changing:
            if any(library.num_threads != 1 for library in _blas().lib_controllers):
                limit.enter_context(_blas().limit(limits=1))
        try:
            return function(*args, **kwargs)
        finally:
            with _changing:
                limit.close()

    return limited
