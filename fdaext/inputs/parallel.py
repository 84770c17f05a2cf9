"""Run a pass on Dask's own scheduler, and show progress on long passes."""

import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, TypeVar, cast

import numpy as np

from fdaext._base import Array
from fdaext.inputs.numbers import is_dask

T = TypeVar("T")

_FAN_IN = 8
# The bar appears only once work has run for `delay` seconds.
_BAR: dict[str, Any] = {"desc": "Reading curves", "unit": "block", "delay": 2, "leave": False}


def with_progress(blocks: Sequence[T]) -> Iterator[T]:
    """tqdm's own delay would cost a short fit the time to import and start it."""
    due = time.monotonic() + _BAR["delay"]
    for done, block in enumerate(blocks):
        if time.monotonic() > due:
            from tqdm.auto import tqdm

            yield from tqdm(blocks[done:], initial=done, total=len(blocks), **_BAR | {"delay": 0})
            return
        yield block


def map_rows(function: Callable[..., Array], width: int, arrays: list[Any]) -> Any:
    """``function(*arrays)``, which has `width` columns; lazily if any of them is a Dask array."""
    lazy = [j for j, array in enumerate(arrays) if is_dask(array)]
    if not lazy:
        return function(*arrays)
    import dask.array

    heights = arrays[lazy[0]].chunks[0]
    edges = list(accumulate(heights, initial=0))
    held = [None if j in lazy else array for j, array in enumerate(arrays)]

    def on_chunk(*chunks: Array, block_id: tuple[int, int]) -> Array:
        rows, given = slice(*edges[block_id[0] :][:2]), dict(zip(lazy, chunks, strict=True))
        return function(*(given.get(j) if x is None else x[rows] for j, x in enumerate(held)))

    chunks = (arrays[j].rechunk((heights, -1)) for j in lazy)
    name = f"rows-{uuid.uuid4().hex}"  # or Dask would hash every array that the function holds
    return dask.array.map_blocks(
        on_chunk, *chunks, chunks=(heights, (width,)), meta=np.zeros((0, width)), name=name
    )


def fold_chunks(task: Callable[..., T], merge: Callable[[T, T], T], arrays: list[Any]) -> T:
    """Call ``task(first_row, *chunks)`` for each chunk of rows, and merge the results in a tree."""
    import dask

    heights = next(array.chunks[0] for array in reversed(arrays) if is_dask(array))
    edges = list(pairwise(accumulate(heights, initial=0)))
    chunks = [
        array.rechunk((heights, -1)).to_delayed().ravel()
        if is_dask(array)
        else [array if array is None else array[start:stop] for start, stop in edges]
        for array in arrays
    ]
    # As data, the task's matrices enter the graph once and not once for each chunk.
    shared_task, shared_merge = (dask.delayed([item], traverse=False) for item in (task, merge))
    leaves = [
        dask.delayed(_call)(shared_task, start, *pieces)
        for (start, stop), *pieces in zip(edges, *chunks, strict=True)
        if stop > start
    ]
    level = leaves
    while len(level) > 1:
        groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
        level = [dask.delayed(_merge_all)(shared_merge, *group) for group in groups]
    return cast("T", _compute(level[0], leaves))


def _call(task: list[Callable[..., T]], *arguments: Any) -> T:
    return task[0](*arguments)


def _merge_all(merge: list[Callable[[T, T], T]], *results: T) -> T:
    return reduce(merge[0], results)


def _compute(root: Any, leaves: list[Any]) -> Any:
    """Through Dask's own `compute`, which frees a worker's thread while a task waits on others."""
    import dask
    from tqdm.auto import tqdm
    from tqdm.dask import TqdmCallback

    # The empty markers show a leaf's progress on a cluster without keeping it in memory.
    with TqdmCallback(**_BAR):  # only local schedulers call it
        root, *markers = dask.persist(root, *map(dask.delayed(_forget), leaves))
    cluster = sys.modules.get("distributed")
    futures = cluster.futures_of(markers) if cluster else []
    with tqdm(total=len(futures), **_BAR) as bar:
        for future in futures:
            future.add_done_callback(lambda _: bar.update())
        return root.compute()


def _forget(_: Any) -> None:
    return None
