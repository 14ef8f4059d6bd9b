"""Run in a container with no network, to make a network namespace that stands in for the host's.

It has one address and one route, which lead nowhere. Sockets that are made here are handed to the
test, which listens on them.
"""

import ctypes
import fcntl
import socket
import struct

ADD_ROUTE, SET_ADDRESS, UP = 0x890B, 0x8916, 1


def address(text):
    return struct.pack("HH4s8x", socket.AF_INET, 0, socket.inet_aton(text))


with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
    fcntl.ioctl(sock, SET_ADDRESS, struct.pack("16s24s", b"lo:1", address("192.0.2.1")))
    device = ctypes.create_string_buffer(b"lo")
    ends = map(address, ("198.51.100.0", "0.0.0.0", "255.255.255.0"))
    route = struct.pack("L16s16s16sHhLPhP24x", 0, *ends, UP, 0, 0, 0, 0, ctypes.addressof(device))
    fcntl.ioctl(sock, ADD_ROUTE, route)

with socket.socket(socket.AF_UNIX) as test:
    test.connect("/test/socket")
    while wanted := test.recv(2):
        with socket.socket(*wanted) as made:
            socket.send_fds(test, [b"."], [made.fileno()])
