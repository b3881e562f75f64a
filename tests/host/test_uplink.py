"""Whom the uplink of an ordinary user lets in. A socket that sends back what it gets stands in for QEMU's display."""

import json
import shutil
import socket
import socketserver
import tempfile
import threading
from pathlib import Path

import pytest

from harness.isolation import STRANGER, answer_to, require_root
from sandbox import wait_until

OWNER, FIRST_SUBORDINATE = 60001, 700000


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(self.request.recv(100))


@pytest.fixture
def port(kci):
    require_root()
    ranges = kci.write("subuid", f"{STRANGER}:600000:100\n{OWNER}:{FIRST_SUBORDINATE}:100\n")
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as qemu, socket.socket(socket.AF_UNIX) as control:
        node = Path(folder, "node01")
        node.mkdir()
        kci.binary = shutil.copy(kci.binary, folder)
        qemu.bind(str(node / "frames.sock"))
        qemu.listen()
        with socketserver.UnixStreamServer(str(node / "port-vnc.sock"), Echo) as display:
            threading.Thread(target=display.serve_forever, args=[0.02]).start()
            try:
                for path in (folder, node, *node.iterdir()):
                    shutil.chown(path, OWNER)
                as_owner = f'mount --bind "$0" /etc/subuid && cd {folder} && exec setpriv --reuid {OWNER} --regid {OWNER} --clear-groups "$@"'
                kci.start("serve-uplink", "node01", wrapper=["unshare", "--mount", "sh", "-c", as_owner, ranges], PATH="/usr/bin")
                wait_until(lambda: control.connect_ex(str(node / "uplink.sock")) == 0)
                wish = {"name": "vnc", "protocol": "tcp", "host_port": 0, "guest_port": 0}
                control.sendall(json.dumps({"execute": "forward", "arguments": wish}).encode() + b"\n")
                yield json.loads(control.recv(1000))["return"]
            finally:
                display.shutdown()


def test_a_port_serves_root_the_owner_and_the_owners_subordinate_ids(port):
    served = [0, OWNER, FIRST_SUBORDINATE, FIRST_SUBORDINATE + 99]
    refused = [STRANGER, 600000, FIRST_SUBORDINATE - 1, FIRST_SUBORDINATE + 100]
    assert [answer_to(user, port, "hello") for user in served + refused] == ["hello"] * 4 + ["refused"] * 4


def test_the_hub_s_uplink_ends_its_connections_when_the_shared_address_moves(kci):
    def announce(mac):
        address = socket.inet_aton("192.168.66.100")
        frame = b"\xff" * 6 + mac + bytes.fromhex("0806 0001 0800 0604 0001") + mac + address + b"\0" * 6 + address
        hub.sendall(len(frame).to_bytes(4, "big") + frame)

    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as qemu, socket.socket(socket.AF_UNIX) as control:
        Path(folder, "hub").mkdir()
        qemu.bind(f"{folder}/hub/frames.sock")
        qemu.listen()
        kci.start("serve-uplink", "hub", wrapper=["env", "--chdir", folder], PATH="/usr/bin")
        with qemu.accept()[0] as hub:
            hub.settimeout(30)
            wait_until(lambda: control.connect_ex(f"{folder}/hub/uplink.sock") == 0)
            wish = {"name": "k8s", "protocol": "tcp", "host_port": 0, "guest_port": 6443}
            control.sendall(json.dumps({"execute": "forward", "arguments": wish}).encode() + b"\n")
            port = json.loads(control.recv(1000))["return"]
            holder, successor = bytes.fromhex("525500d15501"), bytes.fromhex("525500d15502")
            announce(holder)
            with socket.create_connection(("127.0.0.1", port), timeout=30) as waiting:
                while holder not in hub.recv(2000):
                    pass
                announce(successor)
                assert waiting.recv(1) == b""
            with socket.create_connection(("127.0.0.1", port)):
                while successor not in hub.recv(2000):
                    pass
