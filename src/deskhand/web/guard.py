"""Decides which hosts the web tools may reach."""

import ipaddress
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from deskhand.errors import AddressNotAllowed, InvalidProject, InvalidUrl
from deskhand.web.address import Address, IpAddress, ip_of, parse_address

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV6_UNICAST = ipaddress.ip_network("2000::/3")
# Not public, although `is_global` says so in some Python releases. The first is Azure's host agent.
_SPECIAL = [
    ipaddress.ip_network(network)
    for network in ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20")
]


class Hop(NamedTuple):
    """A hop is a host on the way to a page. `ip` is what was connected to, where that is known."""

    host: str
    port: int
    ip: str = ""


def is_public(ip: IpAddress) -> bool:
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            return is_public(ipaddress.IPv4Address(ip.packed[-4:]))
        if ip not in _IPV6_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _SPECIAL)


def is_within(host: str, domains: Iterable[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


class Guard:
    def __init__(
        self,
        allow_hosts: str = "",
        allow_domains: Sequence[str] = (),
        deny_domains: Sequence[str] = (),
    ) -> None:
        """`allow_hosts` is the value of DESKHAND_ALLOW_HOSTS."""
        self._hosts = {_allowed_host(entry) for entry in allow_hosts.replace(",", " ").split()}
        self._allow_domains = allow_domains
        self._deny_domains = deny_domains

    def lists(self, host: str) -> bool:
        """Return whether DESKHAND_ALLOW_HOSTS names the host, on any port."""
        return any(host == listed for listed, _ in self._hosts)

    def rules_out(self, host: str) -> bool:
        """Return whether the domain lists forbid the host."""
        allowed = not self._allow_domains or is_within(host, self._allow_domains)
        return not allowed or is_within(host, self._deny_domains)

    def check(self, address: Address) -> None:
        """Check all that can be decided from the address alone."""
        self.check_hop(Hop(address.host, address.port))

    def check_hop(self, hop: Hop) -> None:
        host, port, _ = hop
        if is_within(host, self._deny_domains):
            raise AddressNotAllowed(f"{host} is in web.deny_domains. Use another source.")
        if self.rules_out(host):
            raise AddressNotAllowed(
                f"{host} is not in web.allow_domains. "
                f"Sites that may be read: {', '.join(self._allow_domains):.300}."
            )
        if self._hosts & {(host, None), (host, port)}:
            return
        ip = ip_of(hop.ip or host)
        if is_within(host, ["localhost"]) or (ip is not None and not is_public(ip)):
            raise AddressNotAllowed(
                f"{host} is not a public address. Use a public page, or have the operator "
                f"add {host}:{port} to DESKHAND_ALLOW_HOSTS."
            )


def _allowed_host(entry: str) -> tuple[str, int | None]:
    written = re.sub(r"^https?://|/$", "", entry)
    if ":" in written and ip_of(written):
        written = f"[{written.strip('[]')}]"
    try:
        address = parse_address(f"http://{written}")
    except InvalidUrl:
        address = None
    if not address or re.search(r"[/@*?#]", written):
        raise InvalidProject(
            f"DESKHAND_ALLOW_HOSTS has {entry!r}. Write each entry as host or host:port, "
            "with commas between them."
        )
    return address.host, address.port if re.search(r":[0-9]+$", written) else None
