"""kci under KVM, inside an emulated machine, so that no host needs KVM of its own. Each test goes on from the one before."""

import pytest

from harness import host, kvm_host
from harness.cluster import BINARY
from harness.kube import serials

pytestmark = pytest.mark.kvm

SETTINGS = {"KUBEVIRTCI_ACCEL": "auto", "KUBEVIRTCI_DRA": "true", "KUBEVIRTCI_OFFLINE": "true", "KUBEVIRT_MEMORY_SIZE": "3G",
            "KUBEVIRTCI_CACHE_DIR": "/work/cache", "KUBEVIRTCI_DROPINS": "/work/dropins", "KUBEVIRTCI_TIMEOUT": kvm_host.PATIENCE}


@pytest.fixture(scope="module")
def machine(new_cluster):
    outside = new_cluster()
    folder = outside.scratch
    outside.kci("image", "export", "node.image", timeout=3600)
    outside.kci("image", "import", "node.image", variables={"KUBEVIRTCI_CACHE_DIR": str(folder / "work/cache")})
    kvm_host.write_slow_machine_dropin(folder / "work/dropins")
    host.run("cpack", "--config", BINARY.parent / "CPackConfig.cmake", "-B", folder)
    kvm_host.build_system(folder, *folder.glob("kci_*.deb"))
    with kvm_host.booted(folder, SETTINGS, kvm_host.PATIENCE + 600) as machine:
        yield machine


def assert_a_pod_drives_a_device(machine):
    verdict = machine.report("verify")
    assert verdict["ok"] and [len(serials(pod["output"])) for pod in verdict["pods"]] == [1]


def test_the_installed_kci_chooses_kvm(machine):
    assert machine.run("dpkg --search $(command -v kci); id --user --name").split() == ["kci:", "/usr/bin/kci", "tester"]
    assert machine.report("plan")["accel"] == "kvm"
    assert machine.report("doctor")["ok"]


def test_a_cold_up_boots_under_kvm_with_the_iommu(machine):
    assert machine.report("up")["start"] == "cold"
    said = machine.run("kci ssh node01 -- 'sudo dmesg; lspci -k -d 1b36:0010'")
    assert "Hypervisor detected: KVM" in said and "DMAR: Intel(R) Virtualization Technology for Directed I/O" in said
    assert said.count("Kernel driver in use: vfio-pci") == 2


def test_a_pod_drives_an_nvme_device(machine):
    assert_a_pod_drives_a_device(machine)


def test_a_warm_up_restores_what_the_cold_one_saved(machine):
    machine.run("kci down")
    assert machine.report("up")["start"] == "warm"
    assert_a_pod_drives_a_device(machine)
