"""Refuses, before it starts, a job that needs more RAM than this process may use."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from online_lda._errors import SettingError

# Peak RAM, in (K, V) float32 tables: the counts, plus beta or the candidate topics of a trial.
_COPIES_OF_TOPICS = 5
_COPIES_IN_A_SNAPSHOT = 2.5  # beta and the counts, with room for the learner that saves them
# Peak RAM of a learner that has lists. They grow with both numbers, and not with their product.
_LIST_BYTES_A_WORD, _LIST_BYTES_A_TOPIC = 4000, 100_000
_BYTES_A_PAIR = 20  # of topics, to match new topics to old ones after a change of subject


def require_ram(n_bytes: float, what: str, remedy: str) -> None:
    """Raise `SettingError` if `n_bytes` exceeds the RAM. `what` is a plural noun phrase."""
    most, limited_by = min(_limits())
    if n_bytes > most:
        raise SettingError(
            f"{what} need about {n_bytes / 2**30:,.1f} GiB, and {limited_by} "
            f"{most / 2**30:,.1f} GiB. {remedy}."
        )


def require_ram_for_topics(n_topics: int, n_words: int) -> None:
    what = f"{n_topics:,} topics of {n_words:,} words"
    require_ram(_COPIES_OF_TOPICS * 4 * n_topics * n_words, what, "Lower n_topics or max_words")


def require_ram_for_lists(n_topics: int, n_words: int) -> None:
    what = f"{n_topics:,} topics of {n_words:,} words"
    n_bytes = (
        _LIST_BYTES_A_WORD * n_words + (_LIST_BYTES_A_TOPIC + _BYTES_A_PAIR * n_topics) * n_topics
    )
    require_ram(n_bytes, what, "Lower n_topics or max_words")


def require_ram_for_dense_snapshots(n_topics: int, n_words: int) -> None:
    require_ram(
        _COPIES_IN_A_SNAPSHOT * 4 * n_topics * n_words,
        f"dense snapshots of {n_topics:,} topics of {n_words:,} words",
        "Pass --compact-snapshots (in Python, compact_snapshots=True), or use fewer",
    )


def _limits() -> Iterator[tuple[int, str]]:
    """Yield each limit in bytes, with the words that introduce it in a message."""
    yield psutil.virtual_memory().total, "this machine has"
    for limit in cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")):
        yield limit, "this container or service is limited to"
    process = psutil.Process()
    if not hasattr(process, "rlimit"):  # only Linux and FreeBSD enforce these
        return
    if (limit := process.rlimit(psutil.RLIMIT_DATA)[0]) != psutil.RLIM_INFINITY:
        yield limit, "the limit on data (ulimit -d) is"
    if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        # Libraries and the stacks of threads take up much address space, though little RAM.
        left = max(limit - process.memory_info().vms, 0)
        yield left, "the limit on address space (ulimit -v) leaves"


@cache
def cgroup_limits(membership: Path, mount: Path) -> tuple[int, ...]:
    """The memory limits of the Linux control groups that hold this process, in bytes.

    A group's limit binds all below it, and a container sees its own group at the top of `mount`,
    so every level is read.
    """
    files = []
    with suppress(OSError):  # other systems have no control groups
        for line in membership.read_text(errors="replace").splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            for level in group, *group.parents:
                if not controllers:  # version 2
                    files.append(mount / level / "memory.max")
                elif "memory" in controllers.split(","):  # version 1
                    files.append(mount / "memory" / level / "memory.limit_in_bytes")
    limits = []
    for file in files:
        with suppress(OSError, ValueError):  # a level without a limit has no file, or says "max"
            limits.append(int(file.read_text()))
    return tuple(limits)
