"""KUBEVIRTCI_DRA=true means the same working cluster on every provider."""

import json
import re
import uuid

import pytest

from harness import driver
from harness.cluster import BOTH_DEVICES, CHECKOUT, COMPONENTS, DRA, gate_readings
from harness.kube import serials, slice_devices
from harness.manifests import DEVICE_CLASS, DRIVER


@pytest.fixture(scope="class")
def settings():
    """The oldest provider, whose API differs most from the default's."""
    return {**DRA, "KUBEVIRT_PROVIDER": "k8s-1.30"}


def test_verify_proves_the_gates_and_drives_a_device(cluster, kube, minor):
    assert kube.get("node", "node01")["status"]["nodeInfo"]["kubeletVersion"].startswith(f"v1.{minor}.")
    verdict = cluster.verify()
    assert gate_readings(verdict) == dict.fromkeys(COMPONENTS, True)
    if minor == 31:
        assert gate_readings(verdict, "DRAControlPlaneController") == dict.fromkeys(COMPONENTS, True)
    assert len(serials(verdict["pods"][0]["output"])) == 1


def test_the_class_and_both_devices_are_listed(cluster, make):
    kinds = ("resourceclasses" if make.oldest else "deviceclasses") + ",resourceslices"
    device_class, published = json.loads(cluster.script(CHECKOUT / "cluster-up/kubectl.sh", "get", kinds, "--output=json").stdout)["items"]
    assert (device_class["apiVersion"], device_class["metadata"]["name"]) == (f"resource.k8s.io/{make.api}", DEVICE_CLASS)
    assert DRIVER in (device_class["driverName"] if make.oldest else device_class["spec"]["selectors"][0]["cel"]["expression"])
    devices = slice_devices(published)
    assert sorted(devices) == BOTH_DEVICES
    assert len({uuid.UUID(device["uuid"]) for device in devices.values()}) == 2
    for device in devices.values():
        assert re.fullmatch(r"0000:\w\w:00\.0", device["pciaddress" if make.oldest else "pciAddress"])


def test_the_examples_run_and_a_failed_device_is_given_to_none(cluster, kube):
    with driver.failed_device(cluster, "nvme-0"):
        assert kube.offered() == ["nvme-1"]
        assert [serials(log) for log in kube.complete(*cluster.report("examples")["items"])] == [["nvme-1"], ["nvme-1"]]
    assert kube.offered() == BOTH_DEVICES
