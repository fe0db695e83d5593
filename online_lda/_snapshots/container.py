"""Reads and writes safetensors files with a version and a checksum: docs/reference/snapshots.md."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save, save_file

from online_lda._errors import DamagedSnapshotError, SnapshotError
from online_lda._settings import HEADER_BYTES

FORMAT_VERSION = 3  # the newest that can be read
_ENTRY_BYTES = 256  # more than the header needs for the checksum, or to describe one tensor

Tensors = Mapping[str, NDArray[Any]]
Require = Callable[..., NDArray[Any]]  # `required`, with one file's tensors and path filled in

# msgspec does not encode NumPy's strings and floats, although they are subclasses of Python's.
to_json = msgspec.json.Encoder(
    enc_hook=lambda x: x.item() if isinstance(x, np.generic) else str(x)
).encode


def write(path: Path, tensors: Tensors, metadata: Mapping[str, str]) -> None:
    try:
        save_file(dict(tensors), path, _with_checksum(tensors, metadata))
    except SafetensorError as error:
        raise SnapshotError(f"cannot write {path}: {error}.") from None


def as_bytes(tensors: Tensors, metadata: Mapping[str, str]) -> bytes:
    return save(dict(tensors), _with_checksum(tensors, metadata))


def read_metadata(path: Path) -> dict[str, str]:
    """Read only the metadata, without verifying it. It is empty if the file cannot be read."""
    with suppress(SafetensorError, OSError), safe_open(path, "numpy") as file:
        return dict(file.metadata() or {})
    return {}


def read(path: Path, name: object = None) -> tuple[Tensors, dict[str, str]]:
    """Read and verify a file. `name` replaces the path in error messages.

    Raises `DamagedSnapshotError` unless the contents are exactly what was written.
    """
    name = name or path
    try:
        path.open("rb").close()  # safetensors reports every failure to open as "no such file"
        with safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            _check_version(name, metadata.get("format_version", ""))
            tensors = file.get_tensors()
    except (SafetensorError, TypeError) as error:  # TypeError: an element type that NumPy lacks
        raise DamagedSnapshotError(f"{name} is damaged, or is not a snapshot: {error}.") from None
    except OSError as error:
        raise SnapshotError(f"cannot read {name}: {error.strerror or error}.") from None
    if metadata.pop("checksum", None) != checksum(tensors, metadata):
        raise DamagedSnapshotError(f"{name} is damaged: its checksum does not match.")
    return tensors, metadata


def required(
    tensors: Tensors, path: object, name: str, dtype: type, *shape: int | None
) -> NDArray[Any]:
    """Return a finite tensor of this type and shape, or raise `DamagedSnapshotError`.

    None in `shape` allows any length. Shapes matter because the kernels do not check their indices.
    """
    tensor = tensors.get(name)
    if (
        tensor is None
        or (tensor.dtype, tensor.ndim) != (np.dtype(dtype), len(shape))
        or any(size not in (None, n) for size, n in zip(shape, tensor.shape, strict=True))
    ):
        raise DamagedSnapshotError(f"{path} has no tensor {name!r} of shape {shape}.")
    if not is_finite(tensor):
        raise DamagedSnapshotError(f"{path}: the tensor {name!r} is not finite.")
    return tensor


def is_finite(tensor: NDArray[Any]) -> bool:
    if tensor.dtype.kind != "f":
        return True
    return bool(np.isfinite([tensor.min(initial=0), tensor.max(initial=0)]).all())  # with no copy


def checksum(tensors: Tensors, metadata: Mapping[str, str]) -> str:
    """SHA-256 of the contents, whatever their order in the file."""
    parts: list[bytes | memoryview] = []
    for key in sorted(metadata):
        parts += key.encode(), metadata[key].encode()
    for name, tensor in sorted(tensors.items()):
        description = f"{name} {tensor.dtype.name} {'x'.join(map(str, tensor.shape))}"
        parts += description.encode(), tensor.reshape(-1).view(np.uint8).data
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.hexdigest()


def _with_checksum(tensors: Tensors, metadata: Mapping[str, str]) -> dict[str, str]:
    # Some versions of safetensors write a header that is too long for any of them to read.
    if (size := len(to_json(metadata)) + _ENTRY_BYTES * (len(tensors) + 1)) > HEADER_BYTES:
        raise SnapshotError(
            f"the model's words and settings take {size / 1e6:,.0f} MB in a snapshot's header, "
            "which safetensors limits to 100 MB, so it was not saved. Train a model with a lower "
            "max_words, or with shorter tokens."
        )
    return {**metadata, "checksum": checksum(tensors, metadata)}


def _check_version(path: object, version: str) -> None:
    if not (version.isdecimal() and len(version) < 10):
        raise DamagedSnapshotError(f"{path} is damaged, or is not a snapshot: no format version.")
    if int(version) > FORMAT_VERSION:
        raise SnapshotError(
            f"{path} has format version {version}, and this online-lda reads up to version "
            f"{FORMAT_VERSION}. Upgrade online-lda."
        )
