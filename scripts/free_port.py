"""Finds ports for servers that are about to start. `python3 free_port.py N` prints N of them."""

import socket
import sys


def free_port() -> int:
    """A port on 127.0.0.1 that, for a minute, Linux gives to nobody who asks for a free one.

    A server can take seconds to start, and meanwhile a port that was merely closed may be given
    out again. So a connection is made and the listening side closes first, which leaves the port in
    TIME_WAIT. A server can still listen there if it sets SO_REUSEADDR, as all that we run do.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
    return int(address[1])


if __name__ == "__main__":
    print(*(free_port() for _ in range(int(sys.argv[1]))))
