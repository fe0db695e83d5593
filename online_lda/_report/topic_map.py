"""Lays out the topic map: a circle for each topic, with similar topics close and no overlaps."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform

from online_lda._arrays import Doubles, Floats, Ints, top_columns
from online_lda._model.similarity import word_similarities
from online_lda._model.topic_model import TopicModel
from online_lda._ram import require_ram

_NEIGHBOURS = 6  # the topics that attract each topic in the embedding
_STEPS = 300  # of gradient descent on the embedding
_MOST_PAIR_STEPS = 10**8  # a limit on steps * K**2, which bounds the time for many topics
_FEWEST_STEPS = 5  # fewer hardly move the topics, and are not worth their K x K tables
_BYTES_A_PAIR = 14  # of topics, in all the tables together
_LEAST_KEPT = 0.5  # with under this fraction of its topics on the earlier map, a map starts afresh
_PACKING_STEPS = 300
_GAP = 1.06  # between circles, as a factor on their radii
_LEAST_SHARE = 0.12  # a circle is drawn for at least this fraction of 1 / K, to stay visible


class TopicMap(NamedTuple):
    """The position and size of the circle of each of the K topics in use."""

    places: Doubles  # (K, 2) within the square from -1 to 1
    radii: Doubles  # (K,) areas are in proportion to shares
    nearest: Ints  # (K, up to 6) the ids of the most similar topics
    embedding: Floats  # (K, 2) the positions before packing, from which the next map starts
    ids: Ints  # (K,) rising


def topic_map(model: TopicModel, shares: Doubles, earlier: TopicMap | None = None) -> TopicMap:
    """Lay out the topics. Given the `earlier` map, they stay near their earlier positions."""
    ids = np.flatnonzero(model.active)
    require_ram(_BYTES_A_PAIR * len(ids) ** 2, f"the places of {len(ids):,} topics", "Use fewer")
    distances = word_similarities(model, ids)  # they become squared Hellinger distances in place
    np.subtract(1, distances, out=distances).clip(0, out=distances)
    np.fill_diagonal(distances, np.inf)
    nearest = np.array([top_columns(-row, min(_NEIGHBOURS, len(ids) - 1)) for row in distances])
    if earlier and np.isin(ids, earlier.ids).mean() >= _LEAST_KEPT:
        embedding = _embedded(nearest, _continued(earlier, ids, distances), _STEPS // 10)
    else:
        embedding = _embedded(nearest, _ring(distances), _STEPS)
    radii = np.sqrt(np.maximum(shares[ids], _LEAST_SHARE / len(ids)))
    places = _packed(embedding.astype(np.float64), _GAP * radii)
    low, high = (places - radii[:, None]).min(axis=0), (places + radii[:, None]).max(axis=0)
    scale = 2 / (high - low).max()
    return TopicMap(
        (places - (low + high) / 2) * scale, radii * scale, ids[nearest], embedding, ids
    )


def _continued(earlier: TopicMap, ids: Ints, distances: Floats) -> Floats:
    """Initial positions: the earlier ones, with each new topic beside the old one most like it."""
    _, kept, rows = np.intersect1d(ids, earlier.ids, return_indices=True)
    most_like = [row[kept].argmin() for row in distances]
    start = earlier.embedding[rows[most_like]] + _ring(distances) / 10
    start[kept] = earlier.embedding[rows]
    return np.asarray(start)


def _ring(distances: Floats) -> Floats:
    """Initial positions: the topics around a circle, in the order of a dendrogram's leaves."""
    n_topics = len(distances)
    pairs = squareform(distances, checks=False)
    order = leaves_list(linkage(pairs, "average")) if n_topics > 1 else [0]
    angles = 2 * np.pi * np.argsort(order) / n_topics
    return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def _embedded(nearest: Ints, start: Floats, n_steps: int) -> Floats:
    """Embed in 2D by t-SNE (van der Maaten and Hinton 2008), with affinities by neighbour rank."""
    n_topics = len(start)
    n_steps = min(n_steps, _MOST_PAIR_STEPS // n_topics**2)
    if n_topics <= 2 or n_steps < _FEWEST_STEPS:
        return start
    affinity = np.zeros((n_topics, n_topics), np.float32)
    np.put_along_axis(affinity, nearest, 1 / np.arange(1, nearest.shape[1] + 1), axis=1)
    affinity = (affinity + affinity.T) / max(2 * affinity.sum(), 1)
    points, velocity = start.copy(), np.zeros_like(start)
    for _ in range(n_steps):
        x, y = points.T
        kernel = 1 / (1 + (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        pull = (affinity - kernel / (kernel.sum() - n_topics)) * kernel
        force = np.column_stack([np.einsum("ij,j", pull, axis) for axis in (x, y)])
        velocity = 0.8 * velocity + n_topics / 2 * (force - pull.sum(axis=1)[:, None] * points)
        points += velocity
    return points


def _packed(points: Doubles, radii: Doubles) -> Doubles:
    """Pack the circles: pull them towards the centre, and push overlapping pairs apart.

    The last steps stop pulling, and spread the circles out while any still touch.
    """
    points = points - points.mean(axis=0)
    points *= 1.1 / (np.sqrt((points**2).sum(axis=1).mean()) or 1)
    for step in range(_PACKING_STEPS):
        i, j = KDTree(points).query_pairs(2 * radii.max(), output_type="ndarray").T
        apart = points[i] - points[j] + 1e-9
        lengths = np.hypot(*apart.T)
        (close,) = np.nonzero(lengths < radii[i] + radii[j])
        i, j = i[close], j[close]
        touching = np.any(_GAP * lengths[close] < radii[i] + radii[j])
        push = apart[close] * ((radii[i] + radii[j]) / lengths[close] - 1)[:, None]
        # The smaller circle of a pair moves further.
        part_of_i = (radii[j] / (radii[i] + radii[j]))[:, None]
        np.add.at(points, i, push * part_of_i)
        np.add.at(points, j, push * (part_of_i - 1))
        if step < 0.6 * _PACKING_STEPS:
            points *= 0.994
        elif touching:
            points *= 1.002
    return np.asarray(points)
