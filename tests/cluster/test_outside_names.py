"""An online cluster that has only IPv6, in a network of its own, on a host whose resolver has only IPv4."""

import ipaddress
import re
import socketserver
import threading
from contextlib import contextmanager
from pathlib import Path

from harness import host
from harness.isolation import only_loopback

ADDRESS = ipaddress.ip_address("2001:db8::7")


class Resolver(socketserver.BaseRequestHandler):
    """Gives every name that one address."""

    def handle(self):
        query, server = self.request
        question = query[12:query.index(0, 12) + 5]
        answer = b"\xc0\x0c\0\x1c\0\1\0\0\0\1\0\x10" + ADDRESS.packed if question.endswith(b"\0\x1c\0\1") else b""
        server.sendto(query[:2] + b"\x81\x80\0\1\0" + bytes([bool(answer)]) + bytes(4) + question + answer, self.client_address)


@contextmanager
def resolver():
    address = re.search(r"^nameserver\s+([\d.]+)$", Path("/etc/resolv.conf").read_text(), re.MULTILINE)[1]
    host.run("ip", "address", "replace", f"{address}/32", "dev", "lo")
    with socketserver.UDPServer((address, 53), Resolver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


def test_a_pod_with_only_ipv6_resolves_an_outside_name(new_cluster):
    cluster = new_cluster(KUBEVIRT_SINGLE_STACK="true", KUBEVIRTCI_WARM="false")
    source = cluster.report("image", "build", timeout=3600)["binarySource"]
    with only_loopback(), resolver(), cluster:
        cluster.environment.update(KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_BINARY_SOURCE=source)
        cluster.up()
        [said] = cluster.kube.complete(cluster.make.pod("asking", "for _ in 1 2 3; do nslookup -type=AAAA outside.example. && break; done"))
        assert str(ADDRESS) in said
