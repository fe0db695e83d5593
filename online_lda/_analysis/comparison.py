"""Compares the topics' shares between groups of documents."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from online_lda._analysis.columns import share_columns, topic_columns
from online_lda._analysis.differences import SIGNIFICANCE, WeightHistogram, corrected_p_values
from online_lda._analysis.grouping import Grouping
from online_lda._analysis.intervals import intervals
from online_lda._analysis.sums import Moments, WeightSums, as_sums
from online_lda._arrays import Doubles, Flags
from online_lda._input.messages import ParsedRecord
from online_lda._model.scorer import Scores
from online_lda._model.topic_model import TopicModel

log = logging.getLogger("online_lda")


class Group(NamedTuple):
    """The documents that have one value of a field. Each array is (K,)."""

    name: str
    documents: int
    shares: Doubles  # the mean of its documents' weights
    low: Doubles  # the ends of the shares' 95% intervals
    high: Doubles
    others: Doubles  # the mean weights of the documents outside it, or `shares` if there are none
    p_values: Doubles  # of the difference from `others`, corrected over all groups and topics

    @property
    def differs(self) -> Flags:
        """Whether each topic's share differs from that in the other documents."""
        return self.p_values < SIGNIFICANCE

    def distinctive_topics(self) -> list[int]:
        """The topics whose share is higher than in the other documents, largest excess first."""
        excess = self.shares - self.others
        return sorted(
            np.flatnonzero(self.differs & (excess > 0)).tolist(), key=lambda k: -excess[k]
        )


@dataclass(frozen=True, slots=True)
class Comparison:
    """The topics' shares in each group of a field."""

    field: str
    groups: list[Group]  # in the order of their names
    documents: int  # one that is in several groups counts once

    def rows(self, model: TopicModel) -> list[dict[str, Any]]:
        """Flatten the comparison into a dict for each group and each of the model's topics."""
        topics = topic_columns(model)
        return [
            {
                "group": group.name,
                "documents": group.documents,
                **topic,
                **share_columns(group, k),
                "others": float(group.others[k]),
                "p_value": float(group.p_values[k]),
                "differs": bool(group.p_values[k] < SIGNIFICANCE),
            }
            for group in self.groups
            for k, topic in topics.items()
        ]


class GroupSums:
    """What a comparison needs of the documents' weights. RAM does not grow with the documents."""

    def __init__(self, active: Flags) -> None:
        """`active` is (K,): whether each topic is in use, and so counts as a test."""
        self._n_active = int(active.sum())
        self._sums = WeightSums[str]()
        self._total = np.zeros(1 + 2 * len(active), np.int64)
        self._histogram = WeightHistogram(len(active))

    def add(self, keys: Sequence[Sequence[str]], weights: Doubles) -> None:
        """Add (documents, K) weights to each document's groups, skipping those that have none."""
        weights = weights[np.array([*map(bool, keys)], bool)]
        sums = as_sums(weights)
        self._sums.add(filter(None, keys), sums)
        self._total += sums.sum(0)
        self._histogram.add(weights)

    def comparison(self, field: str, names: dict[str, str]) -> Comparison:
        """Compare the groups, whose keys `names` lists."""
        sums = [self._sums.by_key[key] for key in names]
        inside, outside = Moments.of(sums), Moments.of(self._total - row for row in sums)
        low, high = intervals(inside)
        others = np.where(outside.n > 0, outside.mean, inside.mean)
        p = corrected_p_values(inside, outside, self._histogram, self._n_active)
        columns = names.values(), inside.n[:, 0].tolist(), inside.mean, low, high, others, p
        return Comparison(field, [*map(Group, *columns)], int(self._total[0]))


class ComparisonBuilder:
    """Reads each record's groups, and adds the record's topic weights to their sums."""

    def __init__(self, model: TopicModel, field: str, option: str = "--by") -> None:
        """`option` is the command-line option that named the field, for messages."""
        self._grouping = Grouping(field, option)
        self._sums = GroupSums(model.active)

    def add(self, batch: Sequence[ParsedRecord], scores: Scores) -> None:
        """Raises `InputError` as soon as it is clear that the field cannot make groups."""
        self._sums.add([self._grouping.keys(item) for item in batch], scores.weights)

    def comparison(self) -> Comparison:
        """Return the comparison, and warn of records left out. Raises `InputError` if all were."""
        self._grouping.require_groups()
        self._grouping.log_remarks()
        result = self._sums.comparison(self._grouping.field, self._grouping.names())
        if len(result.groups) == 1:
            log.warning('"%s" has one value, so there is nothing to compare it with', result.field)
        return result
