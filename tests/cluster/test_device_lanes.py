"""kubevirtci's device lanes, with the names and selectors of KubeVirt's own tests."""

import json

import pytest

from harness.addons import write_addon
from harness.hardware import await_probe, claiming, example, probed, request

GPU_DRIVER, SRIOV_DRIVER = "vfio-gpu.example.com", "sriovnetwork.k8snetworkplumbingwg.io"
STANDARD = 'device.attributes["resource.kubernetes.io"]'


def without_network_plugins(folder):
    """For KUBEVIRTCI_ADDONS: empty add-ons in the place of those whose images an offline cluster lacks."""
    return ",".join(str(write_addon(folder / name)) for name in ("multus", "sriov-cni"))


class TestThroughDra:
    @pytest.fixture(scope="class")
    def settings(self, tmp_path_factory):
        return {"KUBEVIRT_USE_FAKE_VFIO": "true", "KUBEVIRT_WITH_SRIOV": "true", "KUBEVIRT_USE_DRA": "true",
                "K8S_FEATURE_GATES": "DRADeviceTaints=true",
                "KUBEVIRTCI_ADDONS": without_network_plugins(tmp_path_factory.mktemp("addons"))}

    def test_the_selectors_of_kubevirts_tests_get_gpus_that_work(self, cluster, kube):
        selectors = {"root": STANDARD + '.pcieRoot == "pcifaca:00"', "address": STANDARD + '.pciBusID == "faca:00:05.0"',
                     "vendor": f'device.attributes["{GPU_DRIVER}"].vendorID == "e1a5"'}
        requests = [request("gpu", name, GPU_DRIVER, selector) for name, selector in selectors.items()]
        script = f"device-probe && cat /var/run/kubernetes.io/dra-device-attributes/resourceclaims/vm/address/{GPU_DRIVER}-metadata.json"
        [said] = kube.complete(*claiming(cluster, "vm", script, *requests, constraints=[{"matchAttribute": f"{GPU_DRIVER}/vendorID"}]))
        gpus = probed(said)
        [device] = json.loads(said.splitlines()[-1])["requests"][0]["devices"]
        assert [fields["dma"] for fields in gpus.values()] == ["ok"] * 3
        assert (device["driver"], device["attributes"]["resource.kubernetes.io/pciBusID"]) == (GPU_DRIVER, {"string": gpus["gpu-5"]["address"]})

    def test_one_claim_has_a_function_and_a_gpu_of_two_drivers(self, cluster, kube):
        function = request("nic", None, SRIOV_DRIVER, f'device.attributes["{SRIOV_DRIVER}"].PFName == "sriov0" && '
                                                      f'device.attributes["{SRIOV_DRIVER}"].vfID == 6')
        [said] = kube.complete(*claiming(cluster, "both", "device-probe", function, request("gpu", None, GPU_DRIVER)))
        assert sorted(probed(said)) == ["gpu-0", "nic-0-vf6"]

    def test_a_failing_gpu_evicts_its_pod(self, cluster, kube):
        [pod] = kube.start(*example(cluster, "taints"))
        [gpu] = await_probe(kube, "taints")
        cluster.kci("device", "fail", pod["spec"]["nodeName"], gpu)
        try:
            kube.await_gone("pods", "taints")
        finally:
            cluster.kci("device", "heal", pod["spec"]["nodeName"], gpu)


class TestThroughTheDevicePlugin:
    @pytest.fixture(scope="class")
    def settings(self, tmp_path_factory):
        file = tmp_path_factory.mktemp("topology") / "lab.yaml"
        file.write_text("version: 1\nnodes: [{devices: [{kind: nic, vfs: 7}, {kind: gpu}, {kind: vgpu}]}]\n")
        return {"KUBEVIRT_WITH_SRIOV": "true", "KUBEVIRTCI_TOPOLOGY": file,
                "KUBEVIRTCI_ADDONS": without_network_plugins(tmp_path_factory.mktemp("addons"))}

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
