"""Faults that users of such tools have met."""

import os
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from harness import driver, images, waiting
from harness.cluster import DRA
from harness.host import write_files
from harness.manifests import DRIVER_DAEMONSET


@pytest.fixture(scope="module")
def shared_cluster(pool):
    yield pool.take(DRA)
    pool.give_back()


@contextmanager
def suspended(cluster, program):
    cluster.ssh(f"pkill -STOP -x {program}")
    try:
        yield
    finally:
        cluster.ssh(f"pkill -CONT -x {program}")
        waiting.until("the cluster to be well", lambda: cluster.kci("status", "--healthy", status=None).returncode == 0)


def findings(cluster, **options):
    return {item["what"]: item for item in cluster.report("status", **options)["findings"]}


def test_a_pod_finds_an_image_whose_index_lists_platforms_that_the_archive_lacks(cluster, kube, make):
    saved = images.tools_with(cluster, "docker.io/library/saved:v1", {"origin": b"saved"}, absent_platforms=["386", "arm64", "unknown"])
    short = images.tools_with(cluster, "team/short", {"origin": b"short"})
    assert cluster.report("image", "load", saved, short) == ["docker.io/library/saved:v1", "docker.io/team/short:latest"]
    pods = [make.pod(name.split("/")[-1].split(":")[0], "cat /origin", image=name) for name in ("saved:v1", "team/short")]
    for pod in pods:
        pod["spec"]["containers"][0]["imagePullPolicy"] = "Never"
    assert kube.complete(*pods) == ["saved", "short"]


def test_scp_knows_homes_users_wildcards_and_folders(cluster, kube, make):
    write_files(cluster.scratch, {"f": "sent", "tree/a.txt": "a", "tree/deep/b c.txt": "b"})
    cluster.kci("scp", "f", "node01:~")
    cluster.kci("scp", "-r", "f", "tree", "cloud-user@node01:")
    assert cluster.kci("ssh", "cat f").stdout == "sent"
    cluster.kci("scp", "f", "root@node01:~")
    assert cluster.ssh("cat /root/f; test ! -e /root/'~'; cd ~cloud-user; stat -c ' %U' tree/deep/'b c.txt'") == "sent cloud-user"
    (cluster.scratch / "back").mkdir()
    cluster.kci("scp", "-r", "node01:~cloud-user/tr*", "node01:~/f", "back")
    assert [(cluster.scratch / "back" / name).read_text() for name in ("f", "tree/deep/b c.txt")] == ["sent", "b"]
    assert "is not a folder" in cluster.kci("scp", "f", "node01:/absent/", status=1).stderr
    cluster.kci("scp", "f", "node01:/srv")
    reader = make.pod("reader", "cat /srv/f", mounts=[{"name": "srv", "mountPath": "/srv"}], volumes=[{"name": "srv", "hostPath": {"path": "/srv"}}])
    assert kube.complete(reader) == ["sent"]


def test_a_pod_that_has_succeeded_is_no_holder(cluster, kube, make):
    kube.start(make.claim("shared"), make.pod("holder", claims=["shared"]))
    # Or it would take the pod out of the claim before anyone could see it there.
    with suspended(cluster, "kube-controller"):
        kube.complete(make.pod("done", "true", claims=["shared"]))
        assert len(kube.get("resourceclaim", "shared")["status"]["reservedFor"]) == 2
        assert "is held by the pod default/holder. " in cluster.kci("snapshot", "save", "one", status=1).stderr


def test_a_hanging_api_server_is_named_with_its_cause(cluster):
    with suspended(cluster, "kube-apiserver"):
        said = cluster.kci("devices", status=1).stderr
        assert "the API server does not answer" in said and "kube-apiserver is suspended" in said and "pkill -CONT" in said
        assert "on node01, kube-apiserver is suspended" in findings(cluster, status=3)


def test_a_hanging_kubelet_is_unwell_at_once_and_is_the_cause_of_not_ready(cluster):
    with suspended(cluster, "kubelet"):
        assert "on node01, kubelet is suspended" in findings(cluster)
        cluster.kci("status", "--healthy", status=3)
        late = waiting.until("the node to be NotReady", lambda: findings(cluster, status=None).get("node01 is not Ready"))
        assert late["cause"] == "on node01, kubelet is suspended"


def test_a_driver_that_keeps_exiting_is_named(cluster, kube):
    kube.run("patch", "daemonset", DRIVER_DAEMONSET, driver.IN_NAMESPACE, "--type=json",
             '--patch=[{"op": "add", "path": "/spec/template/spec/containers/0/args", "value": ["--no-such-flag"]}]')
    try:
        [finding] = waiting.until("the driver to be named", lambda: [
            item for what, item in findings(cluster, status=None).items() if what.startswith("the pod dra-pci-driver/")])
        assert "keeps exiting" in finding["what"] and "ended with status" in finding["cause"] and "kci kubectl logs" in finding["remedy"]
        cluster.kci("status", "--healthy", status=3)
    finally:
        kube.run("rollout", "undo", "daemonset", DRIVER_DAEMONSET, driver.IN_NAMESPACE)
        waiting.until("the cluster to be well", lambda: cluster.kci("status", "--healthy", status=None).returncode == 0)


def test_a_node_survives_bars_that_move_while_its_other_cpu_is_busy(cluster):
    if "x2apic" not in str(cluster.report("plan")["nodes"][0]["qemuArguments"]):
        pytest.skip("only QEMU 9 and later can avoid that race under emulation")
    before = cluster.boot_id()
    cluster.ssh("""taskset 2 timeout 200 sh -c 'while :; do busybox usleep 100; done' >/dev/null 2>&1 &
                   taskset 1 setpci -s 00:06.0 $(printf 'COMMAND=0:2 COMMAND=2:2 %.0s' {1..300}); kill $!""")
    assert cluster.boot_id() == before


def test_a_warm_start_on_a_busy_host_is_warm(cluster):
    cluster.down()
    with ExitStack() as running:
        # With the node's own CPUs, this makes a load of three for each of the host's.
        for _ in range(2 * os.cpu_count()):
            spinner = running.enter_context(subprocess.Popen(["timeout", "1800", "sha256sum", "/dev/zero"], start_new_session=True))
            running.callback(spinner.terminate)
        assert cluster.up() == "warm"
