"""Groups a model's topics into a tree of broad themes. See docs/guides/reading-many-topics.md."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import TYPE_CHECKING, TypedDict

import numpy as np
import scipy  # which loads `sparse` at its first use

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._model.companions import N_COMPANIONS, Companions
from online_lda._model.similarity import word_similarities
from online_lda._model.topic_model import TopicModel
from online_lda._ram import require_ram

if TYPE_CHECKING:
    from scipy.cluster.hierarchy import ClusterNode

_MOST_PARTS = 15  # themes or topics that a person is given to read at once
_MOST_LEVELS = 3  # which is enough for 15**4 topics, and stops copies of one topic nesting for ever
_NO_SUPPORT = "seeds without support"
_BYTES_A_PAIR = 10  # of topics, in all the tables together
_ROWS_AT_ONCE = 256  # of a (K, K) table, which bounds the work space


class Theme(TypedDict):
    """Topics that have similar words or occur together in documents."""

    label: str
    share: float  # the sum of its topics' shares
    topics: list[int]  # the ids of all its topics, largest first
    themes: "list[Theme]"  # the same topics in narrower themes, if they are many


def group_topics(
    model: TopicModel, companions: Companions, background: Sequence[int] = ()
) -> list[Theme]:
    """The broadest themes, largest first. Each topic in use is in exactly one.

    The `background` and the seeds without support are about no subject, so they come last, apart.
    """
    from scipy.cluster.hierarchy import ClusterNode, to_tree, ward

    has_words = model._n_own_words > 0
    ids, themes = np.setdiff1d(np.flatnonzero(has_words), background).astype(np.int64), []
    require_ram(_BYTES_A_PAIR * len(ids) ** 2, f"the themes of {len(ids):,} topics", "Use fewer")
    if len(ids) > 1:
        themes = _divided(to_tree(ward(_distances(model, companions, ids))), ids, model, 1)
    elif len(ids):
        themes = _divided(ClusterNode(0), ids, model, 1)
    themes += [_theme(model.labels[k], np.array([k]), model, []) for k in background]
    if len(unsupported := np.flatnonzero(model.active & ~has_words)):
        themes.append(_theme(_NO_SUPPORT, unsupported, model, []))
    return themes


def _distances(model: TopicModel, companions: Companions, ids: Ints) -> Doubles:
    """The condensed distances between the topics: they are near if they have the same neighbours.

    Words and documents count equally.
    """
    links = _links(word_similarities(model, ids)) + _links(companions.among(ids))
    links += links.T
    links += scipy.sparse.diags_array(links.max(axis=1).toarray() + 1e-6)
    to_unit_rows = scipy.sparse.diags_array(1 / np.sqrt((links * links).sum(axis=1)))
    links = scipy.sparse.csr_array(to_unit_rows @ links)
    by_column, parts = scipy.sparse.csr_array(links.T), []
    for first in range(0, len(ids), _ROWS_AT_ONCE):
        cosines = (links[first : first + _ROWS_AT_ONCE] @ by_column).toarray()
        later = cosines[np.triu(np.ones(cosines.shape, bool), first + 1)]
        parts.append(np.sqrt(np.maximum(2 - 2 * later, 0)))
    return np.concatenate(parts, dtype=np.float64)


def _links(similarities: "Floats | scipy.sparse.csr_array") -> "scipy.sparse.csr_array":
    """(K, K) how far each topic's nearest neighbours stand out from the rest, in rows of norm 1."""
    n_topics, parts = similarities.shape[0], []
    n_near = min(N_COMPANIONS, n_topics // 2)
    for first in range(0, n_topics, _ROWS_AT_ONCE):
        rows = similarities[first : first + _ROWS_AT_ONCE]
        rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
        np.fill_diagonal(rows[:, first:], 0)
        floors = np.partition(rows, -n_near - 1, axis=1)[:, -n_near - 1, None]
        links = np.maximum(rows - floors, 0)
        norms = np.linalg.norm(links, axis=1, keepdims=True) + 1e-6
        parts.append(scipy.sparse.csr_array(links / norms))
    return scipy.sparse.vstack(parts, "csr")


def _divided(node: "ClusterNode", ids: Ints, model: TopicModel, level: int) -> list[Theme]:
    """Cut a branch of n topics into about sqrt(n) themes, by undoing its last merges."""
    parts = [node]
    while len(parts) < min(ceil(sqrt(node.count)), _MOST_PARTS):
        widest = max(parts, key=lambda part: (part.dist, part.count))
        parts = [*(part for part in parts if part is not widest), widest.left, widest.right]
    groups, themes = [ids[part.pre_order()] for part in parts], []
    for part, group, label in zip(parts, groups, _labels(groups, model), strict=True):
        is_large = len(group) > _MOST_PARTS and level < _MOST_LEVELS
        narrower = _divided(part, ids, model, level + 1) if is_large else []
        themes.append(_theme(label, group, model, narrower))
    return sorted(themes, key=lambda theme: -theme["share"])


def _theme(label: str, ids: Ints, model: TopicModel, narrower: list[Theme]) -> Theme:
    topics = sorted(ids.tolist(), key=lambda topic: (-model._shares[topic], topic))
    return Theme(label=label, share=float(model._shares[ids].sum()), topics=topics, themes=narrower)


def _labels(groups: list[Ints], model: TopicModel) -> list[str]:
    """Label each group as if its mixture were a topic, and the other groups the rest of a model."""
    weights = (model._shares + 1e-9).astype(np.float32)
    beta = np.stack([model._beta.mixture(ids, weights[ids]) for ids in groups])
    shares = beta.sum(axis=1)
    merged = TopicModel(
        beta / shares[:, None],
        np.ones(len(groups), np.float32),
        model.words,
        model._rules,
        shares / shares.sum(dtype=np.float64),
        wording=model._wording,
    )
    return [
        model.labels[ids[0]] if len(ids) == 1 else label
        for ids, label in zip(groups, merged.labels, strict=True)
    ]
