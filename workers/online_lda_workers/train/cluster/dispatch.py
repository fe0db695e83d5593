"""Submits one round's tasks to Dask, and gathers their results."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

from distributed import Client, Future

from online_lda._internal.training import RoundParameters
from online_lda_workers.io.kafka.spans import Span
from online_lda_workers.train.cluster import tasks
from online_lda_workers.train.cluster.connection import task_key

_FAN_IN = 4  # results joined at each node of the reduction tree, whose root is the trainer
# A priority above that of every read, so that a worker reads ahead only when it is otherwise idle.
_URGENT = 1

_Placed = list[tuple[Future, str]]  # results, each with its worker


class Dispatch:
    """The Dask tasks of one round. Creating it starts the reading.

    Each shard is pinned to a worker, so that a worker that hangs can be left out of a retry.
    """

    def __init__(
        self,
        client: Client,
        spec: tasks.ReadSpec,
        parts: Sequence[list[Span]],
        threads: Sequence[str],
        round_number: int,
    ) -> None:
        self._client = client
        self._submitted: _Placed = []
        self._shards = [
            self._submit(tasks.read, worker, spec, spans, len(parts), priority=-round_number)
            for spans, worker in zip(parts, cycle(threads))
        ]
        self.workers = {worker for _, worker in self._shards}
        summaries = [self._submit(tasks.summary_of, w, shard) for shard, w in self._shards]
        self._summaries = self._reduce(tasks.join_summaries, summaries)

    def slow_workers(self) -> set[str]:
        """Return the workers of the earliest failed stage, or else the earliest unfinished one."""
        for status in "error", "pending":
            if late := [(f.key[1], w) for f, w in self._submitted if f.status == status]:
                return {worker for kind, worker in late if kind == late[0][0]}
        return set()

    async def summaries(self) -> Sequence[tasks.ShardSummary]:
        return await self._gather(self._summaries)

    async def results(self, parameters: RoundParameters | None) -> Sequence[tasks.ShardResult]:
        """Run the E-step on each shard, and return the partly joined results."""
        sent = await self._broadcast(parameters) if parameters else None
        results = [self._submit(tasks.e_step, w, shard, sent) for shard, w in self._shards]
        return await self._gather(self._reduce(tasks.join_results, results))

    async def _broadcast(self, parameters: RoundParameters) -> Future:
        """Send the round parameters to one worker, from which they spread as a tree."""
        try:
            (sent,) = await self._client.scatter(
                [parameters], workers=sorted(self.workers), broadcast=True, hash=False
            )
        except (KeyError, ValueError, AssertionError) as error:
            # Dask's scatter and replicate raise one of these, depending on when a worker leaves.
            raise ConnectionError from error
        return sent

    async def _gather(self, results: _Placed) -> list[Any]:
        return list(await self._client.gather([future for future, _ in results]))

    def _reduce(self, join: Callable[..., Any], level: _Placed) -> _Placed:
        """Join results on the workers until few enough are left for the trainer to gather."""
        while len(level) > _FAN_IN:
            groups = (level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN))
            level = [self._submit(join, group[0][1], *(f for f, _ in group)) for group in groups]
        return level

    def _submit(
        self, task: Callable[..., Any], worker: str, *arguments: Any, priority: int = _URGENT
    ) -> tuple[Future, str]:
        options = {"workers": [worker], "priority": priority, "key": task_key(task.__name__)}
        future = self._client.submit(task, *arguments, **options)
        self._submitted.append((future, worker))
        return future, worker
