"""Programs, processes and folders on the host."""

import os
import shlex
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest


def run(*argv, status=0, input="", timeout=1500, **options):
    """Runs a program and requires its exit status, unless that is None. Bytes in give bytes out."""
    __tracebackhide__ = True
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, input=input, text=isinstance(input, str), capture_output=True, timeout=timeout, **options)
    if status is not None and done.returncode != status:
        pytest.fail(f"`{shlex.join(argv)}` exited with {done.returncode}, not {status}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}")
    return done


def require_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def free_ports(count=1, kind=socket.SOCK_STREAM):
    sockets = [socket.socket(type=kind) for _ in range(count)]
    for one in sockets:
        one.bind(("127.0.0.1", 0))
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


def processes_in(folder):
    """The IDs of the processes that work in this folder, as a cluster's QEMUs do, even once it is deleted."""
    found = []
    for link in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(link / "cwd").startswith(f"{folder.resolve()}/"):
                found.append(int(link.name))
    return found


def listeners(pids):
    """The (address, port) of each TCP listener and UDP socket of these processes."""
    held = set()
    for pid in pids:
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                held.add(os.readlink(descriptor))
    found = set()
    for table in Path("/proc/net").glob("[tu][cd]p*"):
        if table.name not in ("tcp", "tcp6", "udp", "udp6"):
            continue
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if f"socket:[{row[9]}]" in held and (row[3] == "0A" or table.name.startswith("udp")):
                address, port = row[1].split(":")
                found.add((socket.inet_ntoa(bytes.fromhex(address)[::-1]) if len(address) == 8 else address, int(port, 16)))
    return found


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # A new file, because the old one may be a link into the user's cache.
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@contextmanager
def own_file_system(folder, size):
    folder.mkdir()
    mounting = run("mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "tmpfs", folder, status=None)
    if mounting.returncode != 0:
        pytest.skip(f"it needs to mount a tmpfs: {mounting.stderr.strip()}")
    try:
        yield folder
    finally:
        run("umount", folder)


def remove_tree(folder):
    """Refuses to delete through a mount."""
    root = f"{folder.resolve()}/"
    points = [line.split()[4].replace("\\040", " ") for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    mounted = [point for point in points if f"{point}/".startswith(root)]
    assert not mounted, f"{folder} is kept, because these are mounted: {mounted}"
    shutil.rmtree(folder)
