"""Handles on the driver's DaemonSet and on the faults that it can be told to show."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from .cluster import BINARY
from .kube import main_status
from .manifests import DRIVER, DRIVER_DAEMONSET, DRIVER_NAMESPACE

CHECKPOINT = f"/var/lib/kubelet/plugins/{DRIVER}/checkpoint.json"
REGISTERED = "the kubelet registered"
IN_NAMESPACE = f"--namespace={DRIVER_NAMESPACE}"


def kci_with_defects(folder):
    """A copy of kci beside the build of the driver that can be told to break a rule."""
    defective = BINARY.parent / "defective/kci-dra-driver"
    assert defective.exists(), f"Run `ninja -C {BINARY.parent} defective-driver`."
    for program in (defective, BINARY.parent / "nvme-probe", BINARY.parent / "kci-network-policy"):
        shutil.copy(program, folder)
    return Path(shutil.copy(BINARY, folder))


def pod(cluster):
    """The driver's pod in a cluster of one node, or None while it does not run."""
    running = [item for item in cluster.kube.get("pods", IN_NAMESPACE)["items"]
               if item["status"]["phase"] == "Running" and "deletionTimestamp" not in item["metadata"]]
    return running[0] if running else None


def log(cluster):
    """Waits until it can be read: a kubelet that has just restarted refuses until it knows the pod again."""
    def read():
        running = pod(cluster)
        return running and cluster.kube.run("logs", running["metadata"]["name"], IN_NAMESPACE, status=None).stdout

    return cluster.kube.until("the driver's log", read)


def await_log(cluster, text, times=1):
    cluster.kube.until(f"the driver to say '{text}' {times} times", lambda: log(cluster).count(text) >= times)


def restart(cluster, saying=REGISTERED):
    cluster.kube.delete("pods", "--all", IN_NAMESPACE)
    await_log(cluster, saying)


def restart_process(cluster):
    """The pod stays, so the driver is away for far less time than in `restart`."""
    def restarts():
        return main_status(pod(cluster))["restartCount"]

    before = restarts()
    cluster.ssh("kill $(pidof kci-dra-driver)")
    cluster.kube.until("the driver's container to restart", lambda: restarts() > before)
    await_log(cluster, REGISTERED)


@contextmanager
def saying_again(cluster, text=REGISTERED):
    """Waits, after the block, until the driver has said the text once more."""
    before = log(cluster).count(text)
    yield
    await_log(cluster, text, before + 1)


def restart_kubelet(cluster):
    with saying_again(cluster):
        cluster.restart_kubelet()


@contextmanager
def stopped(cluster):
    def place(selector):
        cluster.kube.run("patch", "daemonset", DRIVER_DAEMONSET, IN_NAMESPACE, "--type=merge",
                         '--patch={"spec": {"template": {"spec": {"nodeSelector": %s}}}}' % selector)

    place('{"no-such-label": "true"}')
    try:
        cluster.kube.until("the driver to stop", lambda: not cluster.kube.named("pods", IN_NAMESPACE))
        yield
    finally:
        place("null")
        await_log(cluster, REGISTERED)


@contextmanager
def frozen(cluster):
    """The driver stays registered and its slice stays as it is, but it acts on nothing."""
    cluster.ssh("kill -STOP $(pidof kci-dra-driver)")
    try:
        yield
    finally:
        cluster.ssh("kill -CONT $(pidof kci-dra-driver)")


@contextmanager
def fault(cluster, call, kind="error", *flags):
    cluster.kci("device", "fault", call, kind, *flags)
    try:
        yield
    finally:
        cluster.kci("device", "fault", call, "off")


@contextmanager
def side_channel_fault(cluster, call):
    """For the calls that `kci device fault` does not cover."""
    file = f"/var/lib/kci/lab/faults/{call}"
    cluster.ssh(f"echo error >{file}")
    try:
        yield
    finally:
        cluster.ssh(f"rm {file}")


@contextmanager
def failed_device(cluster, serial):
    try:
        cluster.kci("device", "fail", "node01", serial)
        yield
    finally:
        cluster.kci("device", "heal", "node01", serial)


@contextmanager
def added_devices(cluster, count, *flags):
    """Yields their serials. The test's pods go first, since a held device cannot be removed."""
    added = []
    try:
        for _ in range(count):
            added.append(cluster.kci("device", "add", "node01", *flags).stdout.strip())
        yield added
    finally:
        cluster.tidy()
        for serial in added:
            cluster.kci("device", "remove", "node01", serial)
