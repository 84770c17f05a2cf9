"""A zip file of one JSON document and the numpy arrays that it refers to. No pickle."""

import contextlib
import json
import os
import shutil
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

_DOCUMENT = "fit.json"
_LARGEST_MEMBER = 2**31


def write_archive(path: Path, document: dict[str, Any]) -> None:
    """The file at `path` is replaced only once the new one is complete."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise ValueError(f"{value!r} cannot be saved: it is not a number, text or an array.")
        name = f"array{len(arrays)}.npy"
        arrays[name] = value
        return {"$array": name}

    text = json.dumps(document, default=plain, indent=1)
    target = path.resolve()  # write through a link, not over it
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():  # before any content, in case the file is private
                shutil.copymode(target, draft)
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(_DOCUMENT, text)
                for name, array in arrays.items():
                    with archive.open(name, "w") as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:  # the draft's name would mean nothing to the user
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def read_archive(file: Any) -> Any:
    with zipfile.ZipFile(file) as archive:
        if max(item.file_size for item in archive.infolist()) > _LARGEST_MEMBER:
            raise ValueError("it is far larger than any fit")
        if broken := archive.testzip():
            raise ValueError(f"the checksum of {broken} is wrong")

        def restore(item: dict[str, Any]) -> Any:
            if list(item) != ["$array"]:
                return item
            with archive.open(item["$array"]) as member:
                return np.load(member, allow_pickle=False)

        return json.loads(archive.read(_DOCUMENT), object_hook=restore)
