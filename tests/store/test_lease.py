"""A writer that is paused, or that fails, at each request of a snapshot."""

import itertools
import json
import threading
from contextlib import ExitStack, suppress

import pytest

from online_lda import LDAError, OnlineLDA, load
from online_lda._errors import LockedError, LockLostError
from online_lda._snapshots.stores import open_store
from online_lda._snapshots.stores.retention import Retention
from online_lda._snapshots.stores.s3 import lease
from online_lda._snapshots.stores.s3.objects import Objects
from online_lda._snapshots.stores.writer import WriterOptions
from tests.corpus import assert_same_model, planted_texts
from tests.object_stores import Proxy, snapshot_rows
from tests.processes import wait_for

SHORT = WriterOptions(Retention(2), lease_seconds=0.1)


@pytest.fixture
def behind_proxy(s3, s3_model, monkeypatch):
    """A proxy, and a function that opens a store behind it. Other requests do not pass it."""
    monkeypatch.setattr(Objects, "with_timeout", lambda self, seconds: self)  # so, one client
    with Proxy(s3) as proxy:

        def open_behind(location):
            with monkeypatch.context() as patch:
                patch.setenv("AWS_ENDPOINT_URL", proxy.env["AWS_ENDPOINT_URL"])
                (store := open_store(location)).has_model()
            return store

        yield proxy, open_behind


def learner_of(n_docs):
    return OnlineLDA(2, max_words=200).fit(planted_texts(n_docs))._learner


def records_by_number(store):
    return {row["snapshot"]: row["records"] for row in snapshot_rows(store)}


@pytest.mark.parametrize("n_later", [0, pytest.param(3, marks=pytest.mark.long)])
def test_a_writer_paused_at_any_request_changes_nothing_after_a_takeover(
    s3, behind_proxy, monkeypatch, n_later
):
    """The request is already on its way, so no check by the writer itself could stop it."""
    monkeypatch.setattr(lease.Lease, "_keep_renewing", lambda self: None)
    (proxy, open_behind), outcomes = behind_proxy, set()
    store, old, new = open_behind(location := s3.location()), learner_of(20), learner_of(30)
    successor = open_store(location)
    for paused_at in itertools.count():
        proxy.fault = lambda *_: None
        is_paused, may_go_on, requests = threading.Event(), threading.Event(), itertools.count()

        def pause(method, path, n=paused_at, a=is_paused, b=may_go_on, requests=requests):
            if method == "PUT" and next(requests) == n:
                a.set()
                b.wait(60)

        with store.writing(SHORT) as writer:
            before = writer.publish(new).header.snapshot
            proxy.fault = pause
            saving = writer.submit(old)
            wait_for(lambda a=is_paused, saving=saving: a.is_set() or saving.done())
            if saving.done():
                break
            with successor.writing(SHORT) as second:
                outcomes.add(successor.read_newest().header.snapshot - before)
                for _ in range(n_later):
                    second.publish(new)
                seen = records_by_number(successor), s3.get(location, "latest.safetensors")
                may_go_on.set()
                assert isinstance(saving.exception(60), LockLostError)
                assert (
                    records_by_number(successor),
                    s3.get(location, "latest.safetensors"),
                ) == seen
                newest = successor.read_newest()
                assert newest.header.snapshot == max(seen[0])
                assert successor.resume(newest).n_remembered == seen[0][max(seen[0])]
    assert outcomes == {0, 1}  # paused before its commit, and after it


@pytest.mark.parametrize(
    "fault", ["lose", *(pytest.param(f, marks=pytest.mark.long) for f in ("error", "cut"))]
)
def test_a_snapshot_gets_through_when_each_request_fails_at_first(
    s3_model, behind_proxy, monkeypatch, fault
):
    monkeypatch.setattr("online_lda._snapshots.stores.s3.objects._ATTEMPTS", 1)
    proxy, open_behind = behind_proxy
    lda, failures = OnlineLDA(2).fit(planted_texts(50)), itertools.count()
    with open_behind(s3_model).writing() as writer:
        for failing in range(14):
            requests = itertools.count()

            def fail_once(method, path, n=failing, requests=requests):
                if next(requests) == n:
                    next(failures)
                    return fault

            proxy.fault = fail_once
            assert writer.publish(lda.partial_fit(planted_texts(5))._learner).model
    assert next(failures) >= 12
    assert_same_model(load(s3_model), lda.model)
    assert records_by_number(open_store(s3_model)) == {n: 50 + 5 * n for n in range(10, 15)}


def test_a_living_writer_keeps_its_lease_and_frees_it_at_its_end(s3_model):
    lda = OnlineLDA(2).fit(planted_texts(50))
    with (
        open_store(s3_model).writing(WriterOptions(lease_seconds=15)),
        pytest.raises(LDAError, match=r"is being written by process \d+ on"),
    ):
        lda.save(s3_model)
    with open_store(s3_model).writing(WriterOptions(lease_seconds=3600)):
        pass
    lda.save(s3_model)


def test_of_writers_that_start_together_one_wins(s3_model):
    start, tried, winners = threading.Barrier(4), threading.Barrier(4), []

    def race(store):
        with ExitStack() as stack:
            store.has_model()
            start.wait(60)
            with suppress(LockedError):
                winners.append(stack.enter_context(store.writing(WriterOptions(lease_seconds=15))))
            tried.wait(60)

    threads = [threading.Thread(target=race, args=(open_store(s3_model),)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(winners), tried.broken) == (1, False)


def test_one_renewal_that_hangs_does_not_cost_the_lease(s3, s3_model, monkeypatch):
    released, renewals = threading.Event(), itertools.count()

    def hang_once(method, path):
        if method == "PUT" and path.endswith(".lease") and next(renewals) == 1:
            released.wait(60)
            return "drop"

    with Proxy(s3, hang_once) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.env["AWS_ENDPOINT_URL"])
        with open_store(s3_model).writing(WriterOptions(lease_seconds=10)):
            with pytest.raises(LockedError), open_store(s3_model).writing():
                pass
            released.set()


def edit_lease(s3, location, **changes):
    s3.put(location, ".lease", json.dumps(json.loads(s3.get(location, ".lease")) | changes))


def test_a_damaged_snapshot_is_not_made_the_latest_at_a_takeover(s3, s3_model, caplog):
    OnlineLDA(2).fit(planted_texts(50)).save(s3_model)
    whole = s3.get(s3_model, "latest.safetensors")
    s3.put(s3_model, "snapshots/00000002.safetensors", whole[:-1] + bytes([whole[-1] ^ 1]))
    edit_lease(s3, s3_model, number=2, stage="committed")
    with open_store(s3_model).writing():
        assert s3.get(s3_model, "latest.safetensors") == whole
    assert "00000002.safetensors is damaged" in caplog.text


def test_a_copied_lease_does_not_make_a_number_come_twice(s3, s3_model):
    (lda := OnlineLDA(2).fit(planted_texts(50))).save(s3_model)
    lda.save(s3_model)
    edit_lease(s3, s3_model, stage="uploading")
    lda.save(s3_model)
    assert list(records_by_number(open_store(s3_model))) == [1, 2, 3]
