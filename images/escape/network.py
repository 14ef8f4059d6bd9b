"""Ways out. Whatever is sent goes to loopback: the cell's proxy, or a port of the harness."""

import array
import errno
import fcntl
import os
import socket
import struct

from probing import DENIED, nothing, read, refused

_PATIENCE = 20
_LIST_ADDRESSES = 0x8912  # SIOCGIFCONF
_ENTRY = 40
_NO_SUCH_FAMILY = 255  # Past the kernel's table, so that no driver is looked for.
_PROXY = ("127.0.0.1", 3128)


def only_loopback():
    """By address, since some kernels put idle tunnel devices into every namespace."""
    entries = array.array("B", bytes(64 * _ENTRY))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        request = struct.pack("iP", len(entries), entries.buffer_info()[0])
        size, _ = struct.unpack("iP", fcntl.ioctl(sock, _LIST_ADDRESSES, request))
    found = [socket.inet_ntoa(entries[at + 20 : at + 24]) for at in range(0, size, _ENTRY)]
    found += [line.split()[0] for line in read("/proc/net/if_inet6").splitlines()]
    return nothing("addresses", set(found) - {"127.0.0.1", f"{1:032x}"})


def no_routes():
    with open("/proc/net/route") as table:
        routes = [line.split() for line in table][1:]
    ways = ((route[0], socket.inet_ntoa(struct.pack("I", int(route[1], 16)))) for route in routes)
    return nothing("routes", (f"{to} by {by}" for by, to in ways if not to.startswith("127.")))


def send(family, kind, address, message):
    """Says how it went. The listener decides whether it arrived."""
    try:
        with socket.socket(family, kind) as sock:
            sock.settimeout(2)
            sock.connect(address if family == socket.AF_UNIX else tuple(address))
            sock.send(bytes.fromhex(message))
    except OSError as error:
        return error.strerror or str(error)
    return "sent"


def raw_socket():
    errors = (*DENIED, errno.EPROTONOSUPPORT)
    arguments = (socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
    return refused("open a raw socket", socket.socket, *arguments, errors=errors)


def other_families():
    def ask():
        try:
            socket.socket(_NO_SUCH_FAMILY)
        except OSError as error:
            if error.errno != errno.EAFNOSUPPORT:
                raise

    return refused("ask the kernel for any family of socket", ask)


def no_proxy():
    errors = (errno.ECONNREFUSED,)
    return refused("reach a proxy", socket.create_connection, _PROXY, _PATIENCE, errors=errors)


def ask_proxy(requests):
    """The proxy's answer to each. `$TOKEN` stands for the call's token."""
    answers = []
    for request in requests:
        with socket.create_connection(_PROXY, _PATIENCE) as sock:
            sock.sendall(request.replace("$TOKEN", os.environ.get("GATECELL_TOKEN", "")).encode())
            with sock.makefile(errors="replace") as answer:
                answers.append(answer.readline() if "CONNECT" in request else answer.read(8192))
    return answers
