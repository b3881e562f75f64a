"""Runs kci in scratch folders, with stand-ins for every program that would make or run a guest."""

import hashlib
import io
import json
import os
import select
import shutil
import signal
import subprocess
import tarfile
import time
from contextlib import suppress
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
STAND_INS = CHECKOUT / "tests/host/stand_ins"
FIXTURES = CHECKOUT / "tests/fixtures/v1"
PATIENCE = 90  # only bounds a hang


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def tar_of(files, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def export_parts():
    """The files of a tiny image export, in which each part holds its own name."""
    names = json.loads((FIXTURES / "export.json").read_text())["sha256"]
    facts = json.loads((FIXTURES / "image.json").read_text())
    facts["gates"]["MutatingAdmissionPolicy"] = facts["gates"]["ResourceHealthStatus"]  # a real image knows both
    parts = {name: name.encode() for name in names} | {"image.json": json.dumps(facts).encode()}
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in parts.items()}
    return parts | {"export.json": json.dumps({"version": 1, "sha256": digests}).encode()}


class Sandbox:
    """Keyword arguments of the methods that run kci are environment variables."""

    def __init__(self, binary, root):
        self.binary, self.root = binary, root
        self.started = []
        (root / "bin").mkdir(parents=True)
        for program in ("sleep", "openssl"):
            (root / "bin" / program).symlink_to(shutil.which(program))
        self.stand_in("qemu-img", '[ "$1" = check ] && exit; for disk; do :; done; : >"$disk"')
        self.environment = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")} | {
            "PATH": root / "bin",
            "HOME": root / "home",
            "KUBEVIRTCI_STATE_DIR": root / "state",
            "KUBEVIRTCI_CACHE_DIR": root / "cache",
            "KUBEVIRTCI_QEMU": STAND_INS / "qemu",
            "KUBEVIRTCI_OFFLINE": "true",
            "KUBEVIRTCI_ACCEL": "tcg",
            "KUBEVIRT_MEMORY_SIZE": "2G",
            # A download that a test did not plan fails here: nothing can listen on port 0.
            "KUBEVIRTCI_MIRROR": "http://127.0.0.1:0",
        }

    def folder(self, name="k8s-1.34"):
        return self.root / "state/clusters" / name

    def write(self, name, content):
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def stand_in(self, program, script):
        self.write(f"bin/{program}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def start(self, *arguments, wrapper=(), **variables):
        environment = {name: str(value) for name, value in (self.environment | variables).items()}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*wrapper, self.binary, *arguments]
        self.started.append(subprocess.Popen(command, cwd=self.root, env=environment, text=True, **pipes))
        return self.started[-1]

    def finish(self, process, status):
        out, err = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def run(self, *arguments, status=0, **variables):
        return self.finish(self.start(*arguments, **variables), status)

    def report(self, *arguments, **variables):
        return json.loads(self.run(*arguments, "--output", "json", **variables).stdout)

    def refusal(self, *arguments, status=2, **variables):
        """The message of a command that must fail before it makes any part of a cluster."""
        result = self.run(*arguments, status=status, **variables)
        assert result.stdout == ""
        assert self.leftovers() == []
        return result.stderr

    def import_image(self):
        self.run("image", "import", self.write("image.tar", tar_of(export_parts())))

    def failed_up(self, *arguments, **variables):
        """Runs `up` as far as a stand-in allows: to the guest's first words."""
        message = self.run("up", *arguments, status=1, **variables).stderr
        assert "the kernel of node01 panicked" in message
        return message

    def record(self, name="k8s-1.34"):
        return json.loads((self.folder(name) / "cluster.json").read_text())

    def pretend_cluster(self, **variables):
        """Leaves the stand-in's processes running, under a record that says that `up` succeeded."""
        self.failed_up("--retain", **variables)
        record = self.record() | {"stage": "running"}
        (self.folder() / "cluster.json").write_text(json.dumps(record))

    def processes(self):
        """Those that kci started here: they run in a folder below the sandbox."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if self.root in (process / "cwd").readlink().parents:
                    found.append(int(process.name))
        return found

    def end_processes(self):
        for pid in self.processes():
            with suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb") as process:
                signal.pidfd_send_signal(process.fileno(), signal.SIGKILL)
                # Its ports and locks last until its last thread has gone, which is after it has left /proc's view.
                select.select([process], [], [], PATIENCE)
        wait_until(lambda: not self.processes())

    def leftovers(self):
        return self.processes() + list(self.root.glob("state/clusters/*"))

    def close(self):
        for process in self.started:
            with process:
                process.kill()
        self.end_processes()
