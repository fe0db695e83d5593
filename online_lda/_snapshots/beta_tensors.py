"""The tensors that hold beta in a dense and in a compact snapshot.

See docs/reference/compact-snapshots.md.
"""

import numpy as np

from online_lda._inference.word_lists import WordLists, topic_type
from online_lda._model.beta import Beta, DenseBeta, ListedBeta
from online_lda._snapshots.container import Require, Tensors

COMPACT_VERSION = 3  # the `format_version` of a compact snapshot


def beta_tensors(beta: Beta, is_compact: bool) -> Tensors:
    if not is_compact:
        return {"beta": beta.table()}
    assert isinstance(beta, ListedBeta)
    by_topic = {"beta.floors": beta.floors, "beta.scales": beta.scales}
    return {**by_topic, "beta.blank": beta.blank, **list_tensors("beta", beta.lists)}


def read_beta(require: Require, n_words: int, is_compact: bool) -> Beta:
    """Raises `ValueError` if the tensors conflict."""
    if not is_compact:
        return DenseBeta(require("beta", np.float32, None, n_words))
    floors = require("beta.floors", np.float32, None)
    scales = require("beta.scales", np.float32, len(floors))
    if np.any(floors <= 0) or np.any(scales < 0):
        raise ValueError("a topic's floor or scale is too low")
    blank = require("beta.blank", np.int64, None)
    if np.any((blank < 0) | (blank >= n_words)):
        raise ValueError("its blank columns are not among its words")
    return ListedBeta(floors, scales, read_lists(require, "beta", n_words, len(floors)), blank)


def list_tensors(name: str, lists: WordLists) -> Tensors:
    """The tensors of lists that are in the order of their words, and have no gaps."""
    return {
        f"{name}.starts": np.append(0, lists.ends),
        f"{name}.topics": lists.topics,
        f"{name}.values": lists.values,
    }


def read_lists(require: Require, name: str, n_words: int, n_topics: int) -> WordLists:
    """Raises `ValueError` unless the lists are in order: the kernels do not check their indices."""
    edges = require(f"{name}.starts", np.int64, n_words + 1)
    if edges[0] or np.any(edges[1:] < edges[:-1]):
        raise ValueError("its lists of topics are out of order")
    topics = require(f"{name}.topics", topic_type(n_topics), edges[-1])
    values = require(f"{name}.values", np.float32, edges[-1])
    is_rising = np.ones(len(topics) + 1, bool)
    np.greater(topics[1:], topics[:-1], out=is_rising[1:-1])
    is_rising[edges] = True  # where a list begins
    if not is_rising.all() or (len(topics) and topics.max() >= n_topics):
        raise ValueError("a word lists a topic twice, out of order, or that the model lacks")
    if values.min(initial=0) < 0:
        raise ValueError("a word has a negative count")
    return WordLists.of_edges(edges, topics, values, n_topics)
