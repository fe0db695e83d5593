"""Documents that come as a SciPy sparse matrix of counts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which loads `sparse` at its first use

from online_lda._arrays import Ints
from online_lda._corpus.counts import Counts
from online_lda._errors import InputError
from online_lda._input.documents import MAX_COUNT, MIN_COUNT, Document, bad_count, check_words

Documents = Iterable[Document] | Any  # SciPy's matrices have no types


def is_matrix(docs: Documents, words: Iterable[str] | None) -> bool:
    """True for a sparse matrix, and False for a collection of documents. Anything else raises."""
    if type(docs) is list and words is None:  # the other tests would slow the scoring of one text
        return False
    if hasattr(docs, "tocsr") and scipy.sparse.issparse(docs):  # the first test saves the import
        return True
    if isinstance(docs, str | bytes | dict):
        raise InputError(f"docs is a single {type(docs).__name__}. Pass a list: [document].")
    if hasattr(docs, "columns"):
        raise InputError(
            'docs is a table. Pass its column of texts: table["text"]. To score rows with their '
            'ids and dates, pass table.to_dict("records").'
        )
    if isinstance(docs, np.ndarray) and docs.dtype.kind in "biuf":
        raise InputError("docs is a dense array. Pass scipy.sparse.csr_array(docs).")
    if isinstance(docs, np.ndarray) and _is_table(docs):
        raise InputError(
            f'docs is a table of shape {docs.shape}. Pass its column of texts: table["text"], or '
            'docs[:, n] for column n. To use all the columns, pass [" ".join(r) for r in docs].'
        )
    if not isinstance(docs, Iterable):
        raise InputError(f"docs is {type(docs).__name__}, not a collection of documents.")
    if words is not None:
        raise InputError("words= names the columns of a sparse matrix, and docs is not one.")
    return False


def _is_table(array: Any) -> bool:
    """Whether an array's rows have cells, as a DataFrame's values do, and not single words."""
    if array.dtype.names or array.ndim != 2:
        return bool(array.dtype.names) or array.ndim > 2
    if array.dtype.kind == "O" or array.shape[1] == 1:
        return True
    return any(len(cell.split()) > 1 for cell in array[:100].flat if isinstance(cell, str))


def default_names(n_columns: int) -> list[str]:
    """The words of a matrix whose columns have no names: "0", "1" and so on."""
    return list(map(str, range(n_columns)))


def column_names(words: Iterable[str], n_columns: int) -> list[str]:
    """Check and list the columns' names, given in order or as {name: column}.

    The mapping is the form of scikit-learn's `vocabulary_`.
    """
    if isinstance(words, str | set | frozenset):
        raise InputError("words must list the names in the order of the columns.")
    names = list(words)
    if isinstance(words, Mapping):
        if set(words.values()) != set(range(len(words))):
            raise InputError("words as a mapping must give each name its column, from 0 up.")
        names.sort(key=words.__getitem__)
    check_words(names)
    if len(names) != n_columns or len(set(names)) != n_columns:
        raise InputError(
            f"the matrix has {n_columns} columns, and words has {len(set(names))} distinct names."
        )
    return list(map(str, names))


@dataclass(frozen=True, slots=True)
class Matrix:
    """A checked count matrix. Rows with a bad count are empty, and listed in `rejected`."""

    csr: Any
    rejected: dict[int, str]  # the reason for each bad row

    @classmethod
    def of(cls, matrix: Any) -> "Matrix":
        """Check a SciPy matrix and clean its counts, without changing the caller's arrays."""
        if matrix.ndim != 2 or matrix.shape[1] == 0 or matrix.dtype.kind not in "biuf":
            raise InputError(
                f"the matrix has shape {matrix.shape} and type {matrix.dtype}. A count matrix has "
                "a row for each document, and a column of real numbers for each word."
            )
        # This shares the caller's arrays, so it is copied before any change.
        csr = scipy.sparse.csr_array(matrix)
        try:
            csr.check_format(full_check=True)  # neither SciPy nor the kernels check indices
        except ValueError as error:
            raise InputError(f"the matrix is malformed: {error}.") from None
        if csr.has_canonical_format and (
            csr.nnz == 0 or (csr.data.min() >= MIN_COUNT and csr.data.max() <= MAX_COUNT)
        ):
            return cls(csr, {})
        csr = csr.astype(np.float64)
        csr.sum_duplicates()
        bad = np.flatnonzero(~np.isfinite(csr.data) | (csr.data < 0))
        rows, first = np.unique(np.searchsorted(csr.indptr, bad, "right") - 1, return_index=True)
        rejected = {}
        for row, entry in zip(rows.tolist(), bad[first], strict=True):
            rejected[row] = bad_count(f"column {csr.indices[entry]}", float(csr.data[entry]))
            csr.data[csr.indptr[row] : csr.indptr[row + 1]] = 0
        csr.data = np.where(csr.data < MIN_COUNT, 0, np.minimum(csr.data, MAX_COUNT))
        csr.eliminate_zeros()
        return cls(csr, rejected)

    @property
    def n_columns(self) -> int:
        return int(self.csr.shape[1])

    @property
    def n_empty(self) -> int:
        return int((np.diff(self.csr.indptr) == 0).sum()) - len(self.rejected)

    def names(self, words: Iterable[str] | None) -> list[str]:
        """The columns' words. Without `words` they are "0", "1" and so on."""
        return (
            default_names(self.n_columns) if words is None else column_names(words, self.n_columns)
        )

    def require_columns(self, n_words: int) -> None:
        if self.n_columns != n_words:
            raise InputError(
                f"the matrix has {self.n_columns} columns and the model has {n_words} words. "
                "Pass words= to name the columns."
            )

    def whole(self) -> Counts:
        """All the documents that are not empty, as one `Counts`."""
        return Counts.stacked([*self.rows(max(self.csr.shape[0], 1), skip_empty=True)])

    def rows(self, size: int, skip_empty: bool) -> Iterator[Counts]:
        """The documents, `size` at a time, with the matrix's columns as their words."""
        starts: Ints = self.csr.indptr.astype(np.int64)
        if skip_empty:
            starts = starts[np.diff(starts, prepend=-1) > 0]
        for first in range(0, len(starts) - 1, size):
            part = starts[first : first + size + 1]
            entries = slice(part[0], part[-1])
            yield Counts(
                part - part[0],
                self.csr.indices[entries].astype(np.int64),
                self.csr.data[entries].astype(np.float32),
            )
