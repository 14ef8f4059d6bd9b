"""The class of an address, which decides whether any rule can reach it."""

from collections.abc import Container
from enum import StrEnum
from ipaddress import IPv4Address, IPv6Address, ip_network

Address = IPv4Address | IPv6Address


class AddressClass(StrEnum):
    PUBLIC = "public"
    PRIVATE = "private"
    LOOPBACK = "loopback"
    """The server's own machine, by any of its addresses."""
    LINK_LOCAL = "link-local"
    METADATA = "cloud metadata"
    RESERVED = "reserved"


# Spelled out, since what `ipaddress` calls private or global differs between Python releases.
# The first match decides.
_RANGES = [
    (ip_network(network), kind)
    for kind, networks in (
        (AddressClass.LINK_LOCAL, "169.254.0.0/16 fe80::/10"),
        (AddressClass.METADATA, "100.100.100.200 168.63.129.16 fd00:ec2::/32 fd20:ce::254"),
        (AddressClass.LOOPBACK, "127.0.0.0/8 ::1"),
        (AddressClass.PRIVATE, "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10"),
        (AddressClass.PRIVATE, "100.64.0.0/10 198.18.0.0/15"),  # Shared, and for benchmarks
        (AddressClass.PRIVATE, "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24"),  # Documentation
        (AddressClass.PRIVATE, "2001:db8::/32 3fff::/20"),
        (AddressClass.RESERVED, "0.0.0.0/8 192.0.0.0/24 192.88.99.0/24 224.0.0.0/3 2001::/23"),
        (AddressClass.PUBLIC, "0.0.0.0/0 2000::/3"),
    )
    for network in networks.split()
]
_NAT64 = ip_network("64:ff9b::/96")


def classify(address: Address, own: Container[Address] = ()) -> AddressClass:
    """`own` holds the addresses of the machine's interfaces."""
    address = _unwrapped(address)
    kind = next((kind for network, kind in _RANGES if address in network), AddressClass.RESERVED)
    routable = kind in (AddressClass.PUBLIC, AddressClass.PRIVATE)
    return AddressClass.LOOPBACK if routable and address in own else kind


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that a mapped, 6to4 or NAT64 address leads to."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
