"""`kci node fail` and `kci node heal`, on the worker of a cluster of two."""

import re
from contextlib import contextmanager

import pytest

from harness.holding import assert_serves_a_claim


@pytest.fixture(scope="class")
def settings(two_node_settings):
    return two_node_settings


@contextmanager
def failed(cluster, how):
    cluster.kci("node", "fail", "node02", "--how", how)
    try:
        status = cluster.report("status")
        assert (status["state"], status["healthy"], [node["fault"] for node in status["nodes"]]) == ("running", False, [None, how])
        assert "kci node heal node02" in status["findings"][0]["remedy"]
        yield
    finally:
        cluster.kci("node", "heal", "node02", timeout=1800)
    assert [node["fault"] for node in cluster.report("status")["nodes"]] == [None, None]


def pings(cluster, count=2):
    """The milliseconds that each answer of node02 took."""
    return [float(time) for time in re.findall(r"time=([\d.]+)", cluster.ssh(f"ping -c {count} -i 0.2 -W 2 node02 || true"))]


class TestFaults:
    def test_a_frozen_node_answers_nothing_and_goes_on_where_it_was(self, cluster):
        boot_id = cluster.boot_id("node02")
        with failed(cluster, "freeze"):
            assert pings(cluster) == []
            assert "is frozen" in cluster.kci("snapshot", "save", "no", status=1).stderr
        assert cluster.boot_id("node02") == boot_id

    def test_a_node_without_its_kubelet_is_still_reached(self, cluster):
        with failed(cluster, "kubelet"):
            assert cluster.ssh("pidof kubelet || true", "node02") == "" and pings(cluster)
        assert cluster.ssh("pidof kubelet", "node02")

    def test_a_slow_network_delays_and_loses_packets(self, cluster):
        with failed(cluster, "slow"):
            answers = pings(cluster, 80)
            assert 0 < len(answers) < 80 and min(answers) >= 200
        assert min(pings(cluster, 5)) < 200

    def test_kubernetes_loses_a_node_that_is_cut_off_and_the_host_does_not(self, cluster, kube):
        with failed(cluster, "partition"):
            assert pings(cluster) == [] and cluster.ssh("cat /sys/class/net/eth0/carrier", "node02") == "1"
            kube.until("node02 to be unreachable", lambda: kube.get("node", "node02")["spec"].get("taints"))
            assert len(cluster.report("status")["findings"]) == 1
        assert_serves_a_claim(cluster, "node02")

    def test_a_power_cut_loses_what_was_not_written_and_is_told_from_a_real_one(self, cluster):
        cluster.ssh("echo kept >/root/kept; sync; echo lost >/root/lost", "node02")
        with failed(cluster, "power"):
            assert pings(cluster) == []
        assert cluster.ssh("cat /root/kept /root/lost || true", "node02") == "kept"
        assert_serves_a_claim(cluster, "node02")
        cluster.kci("stop", "node02")
        status = cluster.report("status", status=3)
        assert (status["problems"], status["nodes"][1]["fault"]) == (["node02 is not running"], None)
