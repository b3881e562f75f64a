"""`kci upgrade`: other minors, gates and drop-ins under a pod that holds a device. A class's tests build on each other."""

import json
import random

import pytest

from harness import host
from harness.cluster import BINARY, BOTH_DEVICES, COMPONENTS, DRA, gate_readings
from harness.holding import Holder, assert_runs, assert_serves_a_claim, manifests_for, versions
from harness.killing import kill_after
from harness.kube import main_status
from harness.released import COMMITS, released_kci


def upgrade(cluster, *words, **variables):
    done = cluster.kci("upgrade", *words, variables=variables, timeout=3600)
    print(done.stderr)
    return done.stderr


@pytest.fixture(scope="class")
def holder(shared_cluster):
    return Holder(shared_cluster)


class TestChain:
    @pytest.fixture(scope="class")
    def settings(self):
        return {**DRA, "KUBEVIRT_PROVIDER": "k8s-1.32"}

    def test_a_step_that_loses_dra_s_objects_is_refused_and_names_them(self, cluster, holder):
        assert "resourceclaims default/held" in cluster.kci("upgrade", "--to", "k8s-1.31", status=1, timeout=3600).stderr
        assert "Go to k8s-1.33 first" in cluster.kci("upgrade", "--to", "k8s-1.34", status=2).stderr
        assert_runs(cluster, 32)

    @pytest.mark.parametrize("minor", [33, 34, 33], ids=["to-1.33", "to-1.34", "back-to-1.33"])
    def test_a_pod_keeps_its_device_and_a_new_claim_is_served(self, cluster, holder, minor):
        upgrade(cluster, "--to", f"k8s-1.{minor}")
        assert_runs(cluster, minor)
        holder.assert_well()
        assert_serves_a_claim(cluster)

    def test_a_repeated_up_and_a_repeated_upgrade_change_nothing(self, cluster):
        assert cluster.up() == "existing"
        assert not cluster.report("upgrade", "--to", "k8s-1.33")["changed"]

    def test_a_fork_has_the_present_release_and_serves_claims(self, cluster, holder):
        with cluster.sibling("copy") as copy:
            cluster.kci("fork", "--boot", "copy", timeout=1800)
            cluster.kci("pause")
            assert_runs(copy, 33)
            assert_serves_a_claim(copy)
        cluster.kci("resume")
        holder.assert_well()

    def test_a_new_node_gets_the_present_release(self, cluster):
        cluster.kci("node", "add", timeout=1800)
        assert_runs(cluster, 33)

    def test_reset_undoes_it_and_a_snapshot_brings_it_back(self, cluster, kube):
        cluster.kci("node", "remove", "node02")
        kube.run("delete", "pod/holder", "resourceclaim/held")
        cluster.await_released()
        cluster.kci("snapshot", "save", "upgraded")
        cluster.kci("reset")
        assert_runs(cluster, 32)
        cluster.kci("snapshot", "restore", "upgraded")
        assert_runs(cluster, 33)
        assert_serves_a_claim(cluster)


class TestGate:
    """behaviours.md has what these find."""

    @pytest.fixture(scope="class")
    def settings(self):
        return {"KUBEVIRT_PROVIDER": "k8s-1.33"}

    def test_it_goes_on_under_a_running_pod_and_brings_devices_and_the_driver(self, cluster, kube, make):
        [before] = kube.start(make.pod("bystander"))
        assert "`kci upgrade`" in cluster.kci("up", variables=DRA, status=2).stderr
        upgrade(cluster, **DRA)
        assert kube.offered() == BOTH_DEVICES
        assert gate_readings(cluster.verify()) == dict.fromkeys(COMPONENTS, True)
        assert main_status(kube.get("pod", "bystander"))["containerID"] == main_status(before)["containerID"]
        assert cluster.report("up", variables=DRA)["start"] == "existing"

    def test_with_it_off_a_holder_goes_on_and_a_new_pod_loses_its_claims(self, cluster, kube, make, holder):
        upgrade(cluster, KUBEVIRTCI_DRA="false")
        assert gate_readings(cluster.verify()) == dict.fromkeys(COMPONENTS, False)
        holder.assert_well()
        assert "resource.k8s.io" not in kube.run("api-versions").stdout
        assert kube.get("pod", "holder")["spec"]["resourceClaims"] == [{"name": "held", "resourceClaimName": "held"}]
        [late] = kube.start(make.pod("late", claims=["held"]))
        assert "resourceClaims" not in late["spec"] and kube.exec("late", "ls /dev/vfio || true") == ""
        kube.run("delete", "pod", "late")
        kube.created.clear()

    def test_with_it_on_again_the_claim_is_as_it_was_and_is_released(self, cluster, kube, holder):
        upgrade(cluster, **DRA)
        holder.assert_well()
        assert cluster.devices()["nvme-1"]["pods"] == ["default/holder"]
        assert_serves_a_claim(cluster)
        kube.run("delete", "pod", "holder")
        cluster.await_released()


def test_gates_and_drop_ins_come_and_go_and_the_record_follows(cluster, kube, tmp_path):
    dropins = host.write_files(tmp_path / "dropins", {
        "90-pods.conf": "{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 55}",
        "boot.sh": "#!/bin/sh\necho ran >>/run/marks\n", "files/etc/mark": "here",
        "feature.yaml": "{scheduler: {featureGates: {ImageVolume: true}}, node: {sysctls: {vm.swappiness: 7}}}"})
    upgrade(cluster, KUBEVIRTCI_DROPINS=str(dropins))
    assert "would take it away" in cluster.kci("upgrade", "--to", "k8s-1.33", status=2).stderr
    assert kube.kubelet_configuration()["maxPods"] == 55
    assert cluster.ssh("cat /run/marks /proc/sys/vm/swappiness /etc/mark").split() == ["ran", "7", "here"]
    assert gate_readings(cluster.verify(), "ImageVolume") == {"kube-scheduler": True}
    assert "KUBEVIRTCI_DROPINS: was content" in upgrade(cluster)
    assert kube.kubelet_configuration()["maxPods"] == 110
    cluster.ssh("test ! -e /etc/mark")
    assert cluster.up() == "existing"


def test_a_file_that_has_replaced_one_of_debian_s_is_not_taken_away(cluster, tmp_path):
    upgrade(cluster, KUBEVIRTCI_DROPINS=str(host.write_files(tmp_path / "dropins", {"files/etc/issue": "mine"})))
    assert "/etc/issue" in cluster.kci("upgrade", status=2).stderr
    assert cluster.ssh("cat /etc/issue") == "mine"
    cluster.kci("reset")


class TestKills:
    @pytest.mark.parametrize("minor, seed", [(33, 1), (34, 2)])
    def test_it_is_finished_by_the_next_command_and_loses_nothing(self, cluster, holder, minor, seed):
        """Each kill but the first strikes the command that was to finish the one before."""
        dice = random.Random(seed)
        with cluster.in_background("upgrade", "--to", f"k8s-1.{minor}", limit=3600) as victim:
            assert any("Starting the nodes" in line for line in victim.stdout)
        killed = sum(kill_after(cluster, "start", dice.uniform(1, 30), 9) for _ in range(3))
        assert killed > 0
        cluster.kci("verify", timeout=3600)
        assert_runs(cluster, minor)
        holder.assert_well()


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    folder = host.write_files(tmp_path_factory.mktemp("skew"), {"skew.yaml": """{version: 1, nodes: [
        {memory: 3G, devices: [{kind: nvme}]}, {memory: 2G, provider: k8s-1.33, devices: [{kind: nvme, count: 2}]}]}"""})
    return {**DRA, "KUBEVIRTCI_TOPOLOGY": folder / "skew.yaml", "K8S_FEATURE_GATES": "DRAExtendedResource=true"}


class TestOlderKubelet:
    @pytest.fixture(scope="class")
    def settings(self, skewed):
        return skewed

    def test_it_serves_claims_without_the_gate_that_it_does_not_know(self, cluster):
        found = versions(cluster)
        assert (found["kube-apiserver-node01"], found["kubelet-node01"], found["kubelet-node02"]) == (34, 34, 33)
        verdict = cluster.verify()
        assert [gate_readings(verdict, "DRAExtendedResource", node).get("kubelet") for node in ("node01", "node02")] == [True, None]

    def test_one_node_goes_up_and_back_alone(self, cluster):
        holder, api_server = Holder(cluster, "node02"), cluster.ssh("pidof kube-apiserver")
        for minor in (34, 33):
            upgrade(cluster, "node02", "--to", f"k8s-1.{minor}")
            assert versions(cluster)["kubelet-node02"] == minor
            holder.assert_well()
            assert_serves_a_claim(cluster, "node02")
        assert cluster.ssh("pidof kube-apiserver") == api_server


def test_a_lane_with_an_older_kubelet_starts_from_a_shared_cache_and_breaks_a_node(new_cluster, skewed):
    with new_cluster(skewed) as maker:
        maker.up()
        maker.kci("cache", "push", "shared", timeout=1800)
    lane = {"name": "skew", "settings": {name: str(value) for name, value in skewed.items()},
            "command": "kci node fail node02 --how kubelet; kci node heal node02; kci verify; kci status >status"}
    host.write_files(maker.scratch, {"lanes.yaml": json.dumps({"lanes": [lane]})})
    job = {"KUBEVIRTCI_CACHE_DIR": maker.scratch / "job", "KUBEVIRTCI_CACHE_FROM": maker.scratch / "shared"}
    maker.kci("lane", "run", "lanes.yaml", variables=job, timeout=1800)
    assert "k8s-1.33" in (maker.scratch / "status").read_text()
    assert not list((maker.scratch / "job").glob("images/base-*/")), "it has built what it should have taken"


def test_a_cluster_without_claims_crosses_the_change_of_the_api(new_cluster):
    with new_cluster(DRA, KUBEVIRT_PROVIDER="k8s-1.32") as cluster:
        cluster.up()
        for minor in (31, 32):
            upgrade(cluster, "--to", f"k8s-1.{minor}")
            assert_runs(cluster, minor)
            assert_serves_a_claim(cluster)
            cluster.await_released()


@pytest.mark.parametrize("commit", COMMITS)
def test_a_cluster_of_a_released_kci_goes_to_another_minor(new_cluster, commit):
    with new_cluster() as cluster:
        cluster.binary = released_kci(commit)
        cluster.up()
        cluster.binary = BINARY
        make = manifests_for(cluster)
        cluster.kube.complete(make.claim("resting", serial="nvme-0"), make.pod("writer", "nvme-probe --write old", claims=["resting"]))
        cluster.kube.created.clear()
        holder = Holder(cluster)
        upgrade(cluster, "--to", "k8s-1.33")
        assert_runs(cluster, 33)
        holder.assert_well()
        [said] = cluster.kube.complete(make.pod("reader", "nvme-probe --read", claims=["resting"]))
        assert "data=old" in said
