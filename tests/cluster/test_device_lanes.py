"""kubevirtci's device lanes through the device plugin, on a cluster without DRA. test_variables.py has them through DRA."""

import json

import pytest

from harness.addons import without_network_plugins
from harness.cluster import COMPONENTS, gate_readings
from harness.hardware import probed
from harness.nested import assert_a_pod_runs_a_kvm_guest


class TestThroughTheDevicePlugin:
    @pytest.fixture(scope="class")
    def settings(self, tmp_path_factory):
        file = tmp_path_factory.mktemp("topology") / "lab.yaml"
        file.write_text("version: 1\nnodes: [{devices: [{kind: nic, vfs: 7}, {kind: gpu}, {kind: vgpu}]}]\n")
        return {"KUBEVIRT_WITH_SRIOV": "true", "KUBEVIRTCI_TOPOLOGY": file, "KUBEVIRTCI_DRA": "false",
                "KUBEVIRTCI_NESTED": "true", "KUBEVIRTCI_WARM": "false",
                "KUBEVIRTCI_ADDONS": without_network_plugins(tmp_path_factory.mktemp("addons"))}

    def test_all_four_components_report_the_gate_off(self, cluster):
        assert gate_readings(cluster.verify()) == dict.fromkeys(COMPONENTS, False)

    def test_a_pod_runs_a_kvm_guest(self, cluster):
        assert_a_pod_runs_a_kvm_guest(cluster)

    def test_a_pod_drives_each_kind_and_multus_can_find_its_function(self, cluster, kube, make):
        node = kube.get("node", "node01")
        assert (node["status"]["allocatable"]["kubevirt.io/sriov_net"], node["metadata"]["labels"]["sriov_capable"]) == ("7", "true")
        limits = {"kubevirt.io/sriov_net": 1, "devices.kubevirt.io/gpu": 1, "devices.kubevirt.io/vgpu": 1}
        [said] = kube.complete(make.pod("user", "device-probe && echo $PCIDEVICE_KUBEVIRT_IO_SRIOV_NET", limits=limits))
        by_kind, address = {name.partition("-")[0]: fields for name, fields in probed(said).items()}, said.split()[-1]
        assert (by_kind["gpu"]["dma"], by_kind["vgpu"]["memory"], by_kind["nic"]["address"]) == ("ok", "ok", address)
        info = cluster.ssh(f"cat /var/run/k8s.cni.cncf.io/devinfo/dp/kubevirt.io-sriov_net-{address}-device.json")
        assert json.loads(info)["pci"]["pci-address"] == address

    def test_one_function_fails_alone(self, cluster, kube):
        for command, count in (("fail", "6"), ("heal", "7")):
            cluster.kci("device", command, "node01", "nic-0-vf3")
            assert kube.get("node", "node01")["status"]["allocatable"]["kubevirt.io/sriov_net"] == count
