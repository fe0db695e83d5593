import threading
from concurrent.futures import ThreadPoolExecutor

from kafka.protocol.consumer import FetchResponse

import online_lda_workers.io.kafka.clients  # noqa: F401


def test_two_threads_decode_their_first_response_at_once(monkeypatch):
    kind, struct = FetchResponse[4], FetchResponse._struct
    data = kind(throttle_time_ms=7, responses=[]).encode()
    emit, first_began, second_began = struct.emit_decode_from, threading.Event(), threading.Event()

    def emit_in_the_worst_order(*args, **options):
        if first_began.is_set():
            second_began.set()
            first.result(30)
        else:
            first_began.set()
            second_began.wait(0.5)  # in vain, if they take turns
        emit(*args, **options)

    monkeypatch.setattr(struct, "_compiled_encoders", {})
    monkeypatch.setattr(struct, "emit_decode_from", emit_in_the_worst_order)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(kind.decode, data)
        assert first_began.wait(30)
        second = kind.decode(data)
    assert first.result().throttle_time_ms == second.throttle_time_ms == 7
