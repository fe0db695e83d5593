"""Latent Dirichlet allocation on an endless stream. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from online_lda._errors import LDAError

if TYPE_CHECKING:
    from online_lda._evaluation import Evaluation, evaluate
    from online_lda._fit_batch import fit_batch
    from online_lda._generative import Sample, sample
    from online_lda._model import TopicModel
    from online_lda._online import OnlineLDA
    from online_lda._reader import SnapshotReader, load

__all__ = [
    "Evaluation",
    "LDAError",
    "OnlineLDA",
    "Sample",
    "SnapshotReader",
    "TopicModel",
    "evaluate",
    "fit_batch",
    "load",
    "sample",
]

# These bring in numba, which `online-lda --help` and `feed` should not wait for.
_LAZY = {
    "Evaluation": "_evaluation",
    "evaluate": "_evaluation",
    "fit_batch": "_fit_batch",
    "Sample": "_generative",
    "sample": "_generative",
    "OnlineLDA": "_online",
    "TopicModel": "_model",
    "SnapshotReader": "_reader",
    "load": "_reader",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
