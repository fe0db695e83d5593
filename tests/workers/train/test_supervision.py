import socket
from concurrent.futures import Future
from unittest.mock import Mock

import pytest
from tornado.ioloop import IOLoop
from tornado.iostream import IOStream

from online_lda_workers.train.cluster.supervision import Supervisor


def supervisor_of_work_that_raises(error):
    failed, work = Future(), Mock()
    failed.set_exception(error)
    supervisor = Supervisor(Mock(run=lambda _: failed), Mock(), work)
    supervisor.threads = ["tls://127.0.0.1:1"]
    return supervisor, work


def test_work_is_tried_again_if_a_peer_hangs_up_before_the_tls_handshake():
    async def start_tls_too_late():
        with socket.socket() as unconnected:
            (stream := IOStream(unconnected)).close()
            await stream.start_tls(server_side=False)

    loop = IOLoop(make_current=False)
    with pytest.raises(ValueError, match="SSL") as raised:
        loop.run_sync(start_tls_too_late)
    loop.close()
    supervisor, work = supervisor_of_work_that_raises(raised.value)
    assert supervisor.attempt(Mock()) is None
    work.forget.assert_called_once()


def test_another_value_error_is_a_bug_and_stops_the_trainer():
    supervisor, _ = supervisor_of_work_that_raises(ValueError("shapes differ"))
    with pytest.raises(ValueError, match="shapes differ"):
        supervisor.attempt(Mock())
