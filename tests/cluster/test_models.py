"""Devices that pass for a vendor's, and the user's kernel modules."""

import pytest

from harness import host, waiting
from harness.cluster import DRA
from harness.hardware import claiming, mediated_devices, probed, request

FILES = {
    "lab.yaml": """version: 1
nodes:
  - devices:
      - {kind: gpu, model: nvidia-t4, attributes: {tier: fast, lanes: 16}}
      - {kind: gpu, id: "1002:740f", class: "0380"}
      - {kind: gpu}
      - {kind: nvme, id: "144d:a808"}
      - {kind: vgpu, model: nvidia-t4}
""",
    "mine/Kbuild": "obj-m := mine.o\r\n",
    "mine/mine.c": """#include <linux/module.h>
static int answer = 42;
module_param(answer, int, 0444);
MODULE_LICENSE("GPL");
"""}
AS_PLANNED = ["0108 144d:a808 vfio-pci", "0302 10de:1eb8 nvidia", "0302 10de:1eb8 vfio-pci", "0380 1002:740f vfio-pci"]
TYPES = "/sys/class/mdev_bus/*/mdev_supported_types"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    host.write_files(folder, FILES)
    return {**DRA, "KUBEVIRTCI_TOPOLOGY": folder / "lab.yaml", "KUBEVIRTCI_MODULES": folder / "mine"}


def vendors_devices(cluster):
    """As lspci reads them from the config space itself, each with its kernel driver."""
    listing = cluster.ssh("""for address in $(lspci -Dn | awk '$3 ~ /^(10de|1002|144d):/ { print $1 }'); do
        set -- $(setpci -s $address CLASS_DEVICE VENDOR_ID DEVICE_ID)
        echo $1 $2:$3 $(basename $(readlink /sys/bus/pci/devices/$address/driver)); done""")
    return sorted(listing.splitlines())


class TestModels:
    def test_the_node_shows_the_identities_the_labels_and_the_users_module(self, cluster, kube):
        assert vendors_devices(cluster) == AS_PLANNED
        assert kube.get("node", "node01")["metadata"]["labels"]["nvidia.com/gpu.present"] == "true"
        assert cluster.ssh("cat /sys/module/mine/parameters/answer").strip() == "42"
        assert cluster.ssh("ls /sys/module | grep -cE '^(nouveau|amdgpu)$' || true").strip() == "0"

    def test_a_pod_selects_them_by_their_traits_and_drives_them(self, cluster, kube):
        wanted = [request("gpu", "t4", model="nvidia-t4", vendorID="10de", tier="fast", lanes=16),
                  request("gpu", "other", deviceID="740f"), request("nvme", vendorID="144d")]
        [held] = map(probed, kube.complete(*claiming(cluster, "all", "device-probe", *wanted)))
        assert {name: fields.get("dma") or fields["read"] for name, fields in held.items()} == {"gpu-0": "ok", "gpu-1": "ok", "nvme-0": "ok"}

    def test_a_parent_has_its_models_types_one_at_a_time(self, cluster):
        assert cluster.ssh(f"cat {TYPES}/*/name").splitlines() == ["GRID T4-1B", "GRID T4-2B"]
        cluster.ssh(f"cat /proc/sys/kernel/random/uuid | tee {TYPES}/nvidia-222/create")
        assert cluster.ssh(f"cat {TYPES}/*/available_instances").split() == ["15", "0"]
        [made] = mediated_devices(cluster)
        cluster.ssh(f"echo 1 >/sys/bus/mdev/devices/{made}/remove")

    def test_a_port_takes_the_identity_of_whatever_is_plugged_into_it(self, cluster):
        cluster.kci("device", "remove", "node01", "gpu-1")
        cluster.kci("device", "add", "node01", "gpu-1")
        assert vendors_devices(cluster) == AS_PLANNED[:-1]
        cluster.kci("device", "add", "node01", "gpu-3", "--model=nvidia-a100")
        assert vendors_devices(cluster) == [*AS_PLANNED[:-1], "0302 10de:20b0 vfio-pci"]
        cluster.kci("reset", timeout=waiting.DEADLINE)
        assert vendors_devices(cluster) == AS_PLANNED

    def test_they_are_the_same_after_a_warm_start_and_after_a_boot(self, cluster, kube):
        cluster.down()
        assert cluster.up() == "warm" and vendors_devices(cluster) == AS_PLANNED
        cluster.kci("stop")
        cluster.kci("start")
        assert vendors_devices(cluster) == AS_PLANNED
        [held] = map(probed, kube.complete(*claiming(cluster, "after", "device-probe", request("gpu", model="nvidia-t4"))))
        assert held["gpu-0"]["dma"] == "ok"
