"""KUBEVIRTCI_DRA false and unset, a gate that is gone, and a control plane that cannot start."""

import re
from pathlib import Path

import pytest

from harness.cluster import COMPONENTS, DRA_GATE, gate_readings
from harness.host import write_files
from harness.manifests import DRIVER_NAMESPACE


class TestFalse:
    @pytest.fixture(scope="class")
    def settings(self):
        return {"KUBEVIRTCI_DRA": "false"}

    def test_all_four_components_report_the_gate_off(self, cluster, kube):
        assert gate_readings(cluster.verify()) == dict.fromkeys(COMPONENTS, False)
        assert kube.kubelet_configuration()["featureGates"][DRA_GATE] is False
        assert DRIVER_NAMESPACE not in kube.named("namespaces")

    def test_verify_names_the_kubelet_whose_dropin_was_removed(self, cluster):
        cluster.ssh("rm /etc/kubernetes/kubelet.conf.d/50-dra.conf")
        cluster.restart_kubelet()
        done = cluster.kci("verify", status=1)
        [wrong] = [line for line in done.stdout.splitlines() if line.startswith("[ERR ]")]
        assert f"kubelet on node01 reports {DRA_GATE}=true" in wrong
        assert "kubelet on node01" in done.stderr


class TestUnset:
    @pytest.fixture(scope="class")
    def settings(self):
        return {"KUBEVIRT_PROVIDER_EXTRA_ARGS": "--nvme 64M"}

    def test_the_gate_is_as_kubernetes_has_it(self, cluster):
        assert gate_readings(cluster.verify()) == dict.fromkeys(COMPONENTS, True)

    def test_the_node_holds_no_dropin_flag_or_driver(self, cluster, kube):
        said = cluster.ssh("cat /etc/kubernetes/{kubelet.conf.d,manifests}/* /var/lib/kubelet/{config.yaml,kubeadm-flags.env}; "
                           "ps -eww -o args; ctr --namespace k8s.io images list --quiet")
        assert "--config-dir=/etc/kubernetes/kubelet.conf.d" in said
        assert re.findall(f"{DRA_GATE}|ResourceHealthStatus|resource.k8s.io|kci-dra-driver|kci/driver", said) == []
        assert DRIVER_NAMESPACE not in kube.named("namespaces")

    def test_nvme_disks_stay_block_devices(self, cluster):
        assert cluster.ssh("cat /sys/class/nvme/nvme0/serial; blockdev --getsize64 /dev/nvme0n1").split() == ["nvme-0", str(64 << 20)]


def test_a_crash_looping_api_server_fails_up_with_the_cause_and_the_logs(new_cluster, tmp_path):
    dropins = write_files(tmp_path / "dropins", {"broken/feature.yaml": "apiServer:\n  flags:\n    no-such-flag: true\n"})
    with new_cluster({}, KUBEVIRTCI_DROPINS=dropins, ARTIFACTS=tmp_path / "artifacts") as cluster:
        said = cluster.kci("up", status=1).stderr
        assert "kube-apiserver keeps exiting" in said and "no-such-flag" in said
        kept = Path(re.search("The logs are kept in (.+)", said)[1])
        [copy] = (tmp_path / "artifacts").iterdir()
        for logs in (kept, copy):
            assert "unknown flag: --no-such-flag" in (logs / "node01/pods.log").read_text()
        assert cluster.leftovers() == []


def test_a_removed_gate_is_refused_before_boot(new_cluster):
    with new_cluster(KUBEVIRT_PROVIDER="k8s-1.32", K8S_FEATURE_GATES="DRAControlPlaneController=true") as cluster:
        said = cluster.kci("up", status=2).stderr
        assert "DRAControlPlaneController" in said and "does not have" in said and "Booting" not in said
        assert cluster.leftovers() == []


def test_unset_leaves_dra_off_on_1_33(new_cluster):
    with new_cluster({}, KUBEVIRT_PROVIDER="k8s-1.33") as cluster:
        cluster.up()
        assert gate_readings(cluster.verify()) == dict.fromkeys(COMPONENTS, False)
        served = cluster.kube.run("api-versions").stdout
        assert "apps/v1" in served and "resource.k8s.io" not in served
