"""One round's tasks on Dask."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

from distributed import Client, Future

from online_lda._rounds import Lesson
from online_lda_workers.cluster import tasks
from online_lda_workers.cluster.connection import task_key
from online_lda_workers.kafka.spans import Span

_FAN_IN = 4  # of the tree. The trainer is its root.
# A worker reads later rounds only when it has nothing to do for this one.
_URGENT = 1

_Placed = list[tuple[Future, str]]  # results, each with its worker


class Dispatch:
    """Each parcel is tied to a worker, so that a worker that hangs can be left out of a retry."""

    def __init__(
        self,
        client: Client,
        brief: tasks.Brief,
        parts: Sequence[list[Span]],
        threads: Sequence[str],
        number: int,
    ) -> None:
        self._client = client
        self._submitted: _Placed = []
        self._parcels = [
            self._submit(tasks.read, worker, brief, spans, len(parts), priority=-number)
            for spans, worker in zip(parts, cycle(threads))
        ]
        self.workers = {worker for _, worker in self._parcels}
        found = [self._submit(tasks.findings_of, w, parcel) for parcel, w in self._parcels]
        self._findings = self._tree(tasks.joined_findings, found)

    def laggards(self) -> set[str]:
        """The workers of the earliest kind of task that has failed, or else that is not done."""
        for status in "error", "pending":
            if late := [(f.key[1], w) for f, w in self._submitted if f.status == status]:
                return {worker for kind, worker in late if kind == late[0][0]}
        return set()

    async def findings(self) -> Sequence[tasks.Findings]:
        return await self._gathered(self._findings)

    async def outcomes(self, lesson: Lesson | None) -> Sequence[tasks.Outcome]:
        sent = await self._sent(lesson) if lesson else None
        taught = [self._submit(tasks.teach, w, parcel, sent) for parcel, w in self._parcels]
        return await self._gathered(self._tree(tasks.joined_outcomes, taught))

    async def _sent(self, lesson: Lesson) -> Future:
        """The lesson goes to one worker, and from there to each of the others once, as a tree."""
        try:
            (sent,) = await self._client.scatter(
                [lesson], workers=sorted(self.workers), broadcast=True, hash=False
            )
        except (KeyError, ValueError, AssertionError) as error:
            # Dask's scatter and replicate raise these, by the moment at which a worker leaves.
            raise ConnectionError from error
        return sent

    async def _gathered(self, results: _Placed) -> list[Any]:
        return list(await self._client.gather([future for future, _ in results]))

    def _tree(self, join: Callable[..., Any], level: _Placed) -> _Placed:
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
