"""The ports that tests, benchmarks and the development servers draw."""

import socket

import pytest

from scripts.free_port import free_port


def test_a_drawn_port_is_not_drawn_again():
    """Linux chooses among about 7,000 ports, so without the hold there would be ten repeats."""
    ports = [free_port() for _ in range(400)]
    assert len(set(ports)) == len(ports)


def test_a_drawn_port_refuses_clients_until_a_server_takes_it():
    address = "127.0.0.1", free_port()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
    with socket.create_server(address), socket.create_connection(address) as client:
        assert client.getpeername() == address
