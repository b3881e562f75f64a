"""One cluster, driven through the kci command as a user would."""

import json
import os
import secrets
import shlex
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

from . import host
from .kube import Kube
from .manifests import Manifests
from .waiting import AFTER_RETRY

CHECKOUT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("KCI_TEST_BINARY") or os.environ.get("KUBEVIRTCI_BINARY") or CHECKOUT / "build/kci").resolve()
USER_CACHE = Path(os.environ.get("KUBEVIRTCI_CACHE_DIR") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kci").resolve()

DRA = {"KUBEVIRTCI_DRA": "true"}
BOTH_DEVICES = ["nvme-0", "nvme-1"]
COMPONENTS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"]
DRA_GATE = "DynamicResourceAllocation"


def gate_readings(verdict, gate=DRA_GATE, node="node01"):
    """What each running component said of a gate, from the report of `kci verify`."""
    return {item["component"]: item["reported"] for item in verdict["gates"] if item["gate"] == gate and item["node"] == node}


class Cluster:
    def __init__(self, folder, settings):
        """A setting of None is left unset."""
        kept = ("KUBEVIRTCI_ACCEL", "KUBEVIRTCI_QEMU")
        foreign = ("KUBEVIRT", "K8S_", "KUBECONFIG", "GLOBAL_KUBECONFIG", "DOCKER_PREFIX")
        environment = {name: value for name, value in os.environ.items() if name in kept or not name.startswith(foreign)}
        environment.update({"KUBEVIRTCI_OFFLINE": "true", "KUBEVIRTCI_STATE_DIR": folder / "state", "KUBEVIRTCI_CACHE_DIR": USER_CACHE,
                            "KUBEVIRTCI_PREFIX": f"test-{secrets.token_hex(3)}", "KUBECACHEDIR": folder / "kubectl-cache", **settings})
        self.environment = {name: str(value) for name, value in environment.items() if value is not None}
        self.binary = BINARY
        self.scratch = folder
        self.state = Path(self.environment["KUBEVIRTCI_STATE_DIR"])
        self.minor = int(self.environment.get("KUBEVIRT_PROVIDER", "k8s-1.34").rpartition(".")[2])
        self.make = Manifests(self.minor)
        self.kube = Kube(self.kci, self.make.api, folder)
        self.started = None

    @classmethod
    def of_this_lane(cls, folder):
        """The cluster that `kci lane run` has made for this process."""
        given = {name: value for name, value in os.environ.items() if name.startswith(("KUBEVIRT", "K8S_"))}
        cluster = cls(folder, given)
        for name in {"KUBEVIRTCI_STATE_DIR", "KUBEVIRTCI_PREFIX"} - given.keys():
            del cluster.environment[name]
        return cluster

    def sibling(self, name):
        """Another cluster with the same settings and folders, such as a fork."""
        return Cluster(self.scratch, {**self.environment, "KUBEVIRTCI_PREFIX": name})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down()

    def kci(self, *words, variables=None, **options):
        __tracebackhide__ = True
        return host.run(self.binary, *words, env={**self.environment, **(variables or {})}, cwd=self.scratch, **options)

    def script(self, *argv, **options):
        """Runs a program that finds kci as the scripts of cluster-up/ do."""
        __tracebackhide__ = True
        return host.run(*argv, env={**self.environment, "KUBEVIRTCI_BINARY": str(self.binary)}, cwd=self.scratch, **options)

    def report(self, *words, **options):
        __tracebackhide__ = True
        return json.loads(self.kci(*words, "--output", "json", **options).stdout)

    @contextmanager
    def in_background(self, *words, limit=900):
        """Yields a running kci, whose output is read from `stdout`. It outlives neither the block nor the limit, which ends a read."""
        with subprocess.Popen([self.binary, *words], env=self.environment, cwd=self.scratch, text=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            timer = threading.Timer(limit, process.kill)
            timer.start()
            try:
                yield process
            finally:
                timer.cancel()
                process.kill()

    def up(self, *flags):
        """Returns how it started: cold, nearest, warm or existing."""
        # The limit leaves room for building the node image.
        done = self.kci("up", *flags, "--output", "json", timeout=3600)
        print(done.stderr)
        assert "is not usable" not in done.stderr, "a warm entry failed, and a slower start hid that"
        result = json.loads(done.stdout)
        self.started = "nearest" if result.get("fromNearest") else result["start"]
        return self.started

    def up_warm(self, *flags):
        if self.up(*flags) != "warm":
            self.down()
            self.up(*flags)
        assert self.started == "warm"

    def down(self):
        self.kube.created.clear()
        self.kci("down")

    def verify(self, **options):
        return self.report("verify", **options)

    @property
    def folder(self):
        return Path(self.report("kubeconfig")["path"]).parent

    def ssh(self, script, node="node01", **options):
        """Runs a script as root, and returns what it printed."""
        __tracebackhide__ = True
        return self.kci("ssh", node, "--", "sudo", "bash", "-ec", shlex.quote(script), timeout=300, **options).stdout.strip()

    def restart_kubelet(self):
        self.ssh("systemctl restart kubelet; timeout 120 sh -c 'until curl -fs http://127.0.0.1:10248/healthz; do sleep 1; done'")

    def boot_id(self, node="node01", **options):
        return self.ssh("cat /proc/sys/kernel/random/boot_id", node, **options)

    def unplug_requests(self):
        """How many lines of node01's kernel log tell that it was asked to let go of a device."""
        return int(self.ssh("dmesg | grep -ciE 'power(ing)? off' || true"))

    def devices(self, node="node01"):
        return {row["serial"]: row for row in self.report("devices")["devices"] if row["node"] == node}

    def await_released(self):
        """Until neither the API nor the driver knows of a holder."""
        self.kube.until("all devices to be released", lambda: not any(row["claim"] or row["pods"] for row in self.report("devices")["devices"]),
                        AFTER_RETRY)

    def tidy(self):
        if self.kube.created:
            self.kube.delete_created()
            self.await_released()

    def processes(self):
        return host.processes_in(self.state)

    def leftovers(self):
        """All that should be gone after `down`."""
        return self.processes() + list(self.state.glob("clusters/*"))
