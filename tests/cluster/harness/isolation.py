"""Another user, network or file system on this host, and less of its CPU. All need root."""

import ctypes
import fcntl
import os
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest

from . import waiting
from .host import run

STRANGER = 60002
CLONE_NEWNET = 0x40000000
FS_IOC_SHUTDOWN, WITHOUT_FLUSHING = 0x8004587D, 2

EXCHANGE = """
import socket, sys
kind = socket.SOCK_DGRAM if sys.argv[2] == "udp" else socket.SOCK_STREAM
with socket.socket(type=kind) as peer:
    peer.settimeout(float(sys.argv[4]))
    try:
        peer.connect(("127.0.0.1", int(sys.argv[1])))
        peer.send(sys.argv[3].encode())
        print(peer.recv(100).decode("latin-1").strip() or "closed")
    except ConnectionError:
        print("refused")
    except TimeoutError:
        print("silent")
"""


def require_root():
    if os.geteuid() != 0:
        pytest.skip("it needs root")


def run_as(user, *argv, **options):
    require_root()
    return run(*argv, user=user, group=user, extra_groups=[], cwd="/", env={"PATH": "/usr/bin:/bin", "HOME": "/nonexistent"}, **options)


def answer_to(user, port, text="", protocol="tcp", patience=20):
    """The start of what a port of the loopback says to that user, or else `refused`, `closed` or `silent`."""
    return run_as(user, "/usr/bin/python3", "-ISc", EXCHANGE, port, protocol, text, patience).stdout.strip()


@contextmanager
def only_loopback():
    """Puts this thread, and all that it starts, in a network of its own."""
    require_root()
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as usual:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            run("ip", "link", "set", "lo", "up")
            yield
        finally:
            assert libc.setns(usual.fileno(), CLONE_NEWNET) == 0


class CrashableDisk:
    """An ext4 file system at `folder`, which can lose all that has not been synced."""

    def __init__(self, folder):
        require_root()
        self.folder, self._image = folder, folder.with_suffix(".ext4")
        folder.mkdir()
        run("mke2fs", "-q", "-t", "ext4", self._image, "20G")

    def __enter__(self):
        run("mount", "-o", "loop", self._image, self.folder)
        return self

    def __exit__(self, *_):
        run("umount", self.folder)

    def crash(self):
        descriptor = os.open(self.folder, os.O_RDONLY)
        fcntl.ioctl(descriptor, FS_IOC_SHUTDOWN, struct.pack("I", WITHOUT_FLUSHING))
        os.close(descriptor)

    def mount_again(self):
        self.__exit__()
        self.__enter__()


@contextmanager
def share_of_a_core(share):
    """Yields the words that run a program, with all that it starts, in a control group that gets so much CPU time."""
    require_root()
    root, quota = Path("/sys/fs/cgroup"), int(share * 100_000)
    is_unified = (root / "cgroup.controllers").exists()
    group = root / ("" if is_unified else "cpu") / f"kci-test-{os.getpid()}"
    group.mkdir()
    try:
        (group / ("cpu.max" if is_unified else "cpu.cfs_quota_us")).write_text(str(quota))
        yield ["sh", "-ec", f'echo $$ >{group}/cgroup.procs; exec "$@"', "sh"]
    finally:
        waiting.until("the group to empty", lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()
