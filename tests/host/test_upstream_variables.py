"""No variable that kubevirtci's scripts read is dropped without a word."""

import re

import pytest

from sandbox import CHECKOUT

UPSTREAM = (CHECKOUT / "tests/fixtures/kubevirtci-variables.txt").read_text().split()
READ_BY_OUR_SCRIPTS = {"DOCKER_PREFIX", "JOB_NAME", "EXECUTOR_NUMBER", "KUBECONFIG", "KUBEVIRTCI_CLUSTER_PATH", "KUBEVIRTCI_PATH"}
NAME_A_TOOL_OF_THEIRS = {"CONTAINER_TOOL", "HELM_VERSION", "KUBECTL"}


def test_the_table_has_each_that_shapes_a_cluster(kci):
    known = set(kci.report("plan")["settings"])
    scripts = " ".join(file.read_text() for file in CHECKOUT.glob("cluster-up/**/*.sh"))
    assert set(UPSTREAM) - known == READ_BY_OUR_SCRIPTS | NAME_A_TOOL_OF_THEIRS
    assert READ_BY_OUR_SCRIPTS <= set(re.findall(r"\w+", scripts))


@pytest.mark.parametrize("name, value, others", [
    ("KUBEVIRT_SECONDARY_IFACES_TO_IP", "eth1", {}),
    ("FAKE_PCI_VENDOR_ID", "0x10de", {"KUBEVIRT_USE_FAKE_VFIO": "true"}), ("DRIVER", "igbvf", {"KUBEVIRT_WITH_SRIOV": "true"})])
def test_one_that_kci_cannot_meet_is_refused(kci, name, value, others):
    assert f"{name}={value} is not supported" in kci.refusal("plan", **{name: value, **others})


def test_a_common_name_counts_only_beside_its_switch(kci):
    assert "DRIVER" not in kci.run("plan", DRIVER="chrome", DRA_DRIVER_NAMESPACE="mine").stderr
    kci.run("plan", KUBEVIRT_USE_FAKE_VFIO="true", DRA_DRIVER_PROFILE="vfio-gpu", KUBEVIRT_USE_DRA_CPU="false")
