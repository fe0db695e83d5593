"""Finds ports for servers that are about to start. `python3 free_port.py N` prints N of them."""

import socket
import sys


def free_port() -> int:
    """A port on 127.0.0.1 that Linux will give to nobody else for a minute.

    A server can take seconds to start, and a port that was merely closed may be drawn again
    meanwhile. So the port is left in TIME_WAIT, by closing a connection from its own end first.
    A server can still listen there if it sets SO_REUSEADDR, as all of those that we run do.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
    return int(address[1])


if __name__ == "__main__":
    print(*(free_port() for _ in range(int(sys.argv[1]))))
