"""Three control planes behind one address, of which any one may be lost."""

import pytest

from harness import waiting
from harness.cluster import COMPONENTS, DRA, gate_readings
from harness.holding import assert_runs, assert_serves_a_claim
from harness.kube import serials
from harness.manifests import IDLE

NODES = ["node01", "node02", "node03"]


@pytest.fixture(scope="class")
def settings():
    return {**DRA, "KUBEVIRTCI_CONTROL_PLANES": 3, "KUBEVIRT_MEMORY_SIZE": "3G"}


def await_api(cluster):
    waiting.until("kubectl to answer", lambda: cluster.kube.run("get", "--raw", "/readyz", "--request-timeout=10s", status=None).returncode == 0)


def allocations(kube):
    return sorted((result["pool"], result["device"]) for claim in kube.get("resourceclaims")["items"]
                  for result in claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", []))


class TestThree:
    def test_each_has_every_component_and_a_member_of_etcd(self, cluster, kube):
        verdict = cluster.verify(timeout=1800)
        assert [gate_readings(verdict, node=node) for node in NODES] == [dict.fromkeys(COMPONENTS, True)] * 3
        assert {f"etcd-{node}" for node in NODES} <= kube.named("pods", "--namespace=kube-system").keys()

    @pytest.mark.parametrize("lost", NODES)
    def test_claims_go_on_while_one_has_no_power(self, cluster, kube, make, lost):
        others = [node for node in NODES if node != lost]

        def pods(prefix):
            return [make.pod(f"{prefix}-{node}", f"nvme-probe; {IDLE}", templates=["disk"], node=node) for node in others]
        # The first are being allocated when the power goes.
        kube.create(make.template("disk"), *pods("early"))
        cluster.kci("node", "fail", lost)
        try:
            await_api(cluster)
            kube.create(*pods("late"))
            names = [f"{prefix}-{node}" for prefix in ("early", "late") for node in others]
            kube.await_phase("Running", *names, timeout=waiting.AFTER_RETRY + waiting.DEADLINE)
            driven = [kube.until(f"{name} to drive a disk", lambda name=name: serials(kube.logs(name))) for name in names]
            assert sorted((name[-6:], *one) for name, one in zip(names, driven)) == allocations(kube) == [
                (node, disk) for node in others for disk in ("nvme-0", "nvme-1")]
            assert "10.96.0.1" in kube.exec(names[0], "nslookup -type=A kubernetes.default.svc.cluster.local.")
            status = cluster.report("status")
            assert (status["state"], [node["name"] for node in status["nodes"] if node["fault"]]) == ("running", [lost])
        finally:
            cluster.kci("node", "heal", lost, timeout=3600)
        cluster.tidy()
        assert allocations(kube) == [] and len(kube.offered()) == 6

    def test_reset_brings_all_three_back_from_memory(self, cluster):
        cluster.kci("node", "fail", "node01", "--how", "partition")
        await_api(cluster)
        assert "Booting" not in cluster.kci("reset", timeout=1800).stderr
        assert_serves_a_claim(cluster, "node01")

    def test_they_are_upgraded_together(self, cluster):
        assert "Name node02 and node03 too" in cluster.kci("upgrade", "node01", "--to", "k8s-1.33", status=2).stderr
        cluster.kci("upgrade", "--to", "k8s-1.33", timeout=7200)
        assert_runs(cluster, 33)
        assert_serves_a_claim(cluster)
