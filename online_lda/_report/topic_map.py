"""The map: a circle for each topic, with similar topics close together and none overlapping."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform

from online_lda._arrays import Doubles, Floats, Ints, top_columns
from online_lda._model.topic_model import TopicModel

_WORDS = 8000  # the most frequent ones decide what is similar
_NEIGHBOURS = 6
_STEPS, _MOST_PAIR_STEPS = 300, 10**8
_PACKING_STEPS = 300
_GAP = 1.06  # between circles, as a factor on their radii
_LEAST_SHARE = 0.12  # of an equal one, so that every circle can be seen


class TopicMap(NamedTuple):
    places: Doubles  # (K, 2) within the square from -1 to 1
    radii: Doubles  # (K,) areas are in proportion to shares
    nearest: Ints  # (K, up to 6) the most similar topics
    embedding: Floats  # (K, 2) before packing; starting from it keeps the next map familiar


def topic_map(model: TopicModel, shares: Doubles, earlier: TopicMap | None = None) -> TopicMap:
    roots = np.sqrt(model.beta[:, top_columns(model._word_frequencies, _WORDS)])
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    distances = np.maximum(1 - roots @ roots.T, 0)  # Hellinger's, squared
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, : min(_NEIGHBOURS, len(roots) - 1)]
    is_warm = earlier is not None and len(earlier.radii) == len(roots)
    start = earlier.embedding if earlier and is_warm else _ring(distances)
    embedding = _embedded(nearest, start, _STEPS // 10 if is_warm else _STEPS)
    radii = np.sqrt(np.maximum(shares, _LEAST_SHARE / len(shares)))
    places = _packed(embedding.astype(np.float64), _GAP * radii)
    low, high = (places - radii[:, None]).min(axis=0), (places + radii[:, None]).max(axis=0)
    scale = 2 / (high - low).max()
    return TopicMap((places - (low + high) / 2) * scale, radii * scale, nearest, embedding)


def _ring(distances: Floats) -> Floats:
    """The topics around a circle, in the order of a dendrogram's leaves."""
    n_topics = len(distances)
    pairs = squareform(distances, checks=False)
    order = leaves_list(linkage(pairs, "average")) if n_topics > 1 else [0]
    angles = 2 * np.pi * np.argsort(order) / n_topics
    return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def _embedded(nearest: Ints, start: Floats, n_steps: int) -> Floats:
    """t-SNE's gradient (van der Maaten and Hinton 2008), with affinities by neighbours' ranks."""
    n_topics = len(start)
    affinity = np.zeros((n_topics, n_topics), np.float32)
    np.put_along_axis(affinity, nearest, 1 / np.arange(1, nearest.shape[1] + 1), axis=1)
    affinity = (affinity + affinity.T) / max(2 * affinity.sum(), 1)
    points, velocity = start.copy(), np.zeros_like(start)
    for _ in range(min(n_steps, _MOST_PAIR_STEPS // n_topics**2) if n_topics > 2 else 0):
        x, y = points.T
        kernel = 1 / (1 + (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        pull = (affinity - kernel / (kernel.sum() - n_topics)) * kernel
        force = np.column_stack([np.einsum("ij,j", pull, axis) for axis in (x, y)])
        velocity = 0.8 * velocity + n_topics / 2 * (force - pull.sum(axis=1)[:, None] * points)
        points += velocity
    return points


def _packed(points: Doubles, radii: Doubles) -> Doubles:
    """Circles draw towards the centre and push each other away. At the end they make room."""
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
        lighter = (radii[j] / (radii[i] + radii[j]))[:, None]
        np.add.at(points, i, push * lighter)
        np.add.at(points, j, push * (lighter - 1))
        points *= 0.994 if step < 0.6 * _PACKING_STEPS else 1.002 if touching else 1
    return np.asarray(points)
