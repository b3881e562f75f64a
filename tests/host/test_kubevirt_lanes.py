"""`kci plan` takes the variables of KubeVirt's real lanes, and tells of every problem at once."""

import pytest
import yaml
from sandbox import CHECKOUT

LANES = yaml.safe_load((CHECKOUT / "tests/fixtures/kubevirt-lanes.yaml").read_text())["lanes"]
BRINGS = {
    ("KUBEVIRT_DEPLOY_CDI", True): {"cdi"},
    ("KUBEVIRT_DEPLOY_GRAFANA", True): {"grafana"},
    ("KUBEVIRT_DEPLOY_ISTIO", True): {"istio"},
    ("KUBEVIRT_DEPLOY_KWOK", True): {"kwok"},
    ("KUBEVIRT_DEPLOY_NETWORK_RESOURCES_INJECTOR", True): {"network-resources-injector"},
    ("KUBEVIRT_DEPLOY_NFS_CSI", True): {"nfs", "nfs-csi"},
    ("KUBEVIRT_DEPLOY_PROMETHEUS", True): {"prometheus"},
    ("KUBEVIRT_DEPLOY_PROMETHEUS_ALERTMANAGER", True): {"alertmanager"},
    ("KUBEVIRT_STORAGE", "rook-ceph-default"): {"rook-ceph", "volume-snapshots"},
    ("KUBEVIRT_WITH_CNAO", True): {"cnao", "whereabouts"},
    ("KUBEVIRT_WITH_DYN_NET_CTRL", True): {"dynamic-networks"},
    ("KUBEVIRT_WITH_SRIOV", True): {"multus", "sriov-cni"},
    ("TARGET", "windows2016"): {"nfs"},
    ("TARGET", "windows_sysprep"): {"nfs"},
}


def test_the_list_has_all_39_sets():
    assert len(LANES) == 39


@pytest.mark.parametrize("name", LANES)
def test_a_lane_is_planned_with_its_addons(kci, name):
    lane = LANES[name]
    assert set(kci.report("plan", **lane)["addons"]) == set().union(*(BRINGS.get(item, ()) for item in lane.items()))


@pytest.mark.parametrize("variables, used", [
    ({}, None),
    ({"TARGET": "k8s-1.36-sig-compute"}, None),
    ({"TARGET": "windows2016"}, "WINDOWS_NFS_DIR"),
    ({"TARGET": "windows_sysprep"}, "WINDOWS_SYSPREP_NFS_DIR"),
    ({"TARGET": "os-3.11"}, "RHEL_NFS_DIR"),
    ({"KUBEVIRT_DEPLOY_NFS_CSI": "true"}, "KUBEVIRT_NFS_DIR"),
    ({"KUBEVIRT_DEPLOY_NFS_CSI": "true", "TARGET": "windows2016"}, "WINDOWS_NFS_DIR"),
])
def test_an_nfs_folder_counts_only_where_kubevirtci_uses_it(kci, variables, used):
    no_folders = {name: kci.write(name, "") for name in ("KUBEVIRT_NFS_DIR", "WINDOWS_NFS_DIR", "WINDOWS_SYSPREP_NFS_DIR", "RHEL_NFS_DIR")}
    if used:
        assert kci.refusal("plan", **variables, **no_folders).startswith(f"kci: {used}=")
    else:
        assert kci.run("plan", "--files", **variables, **no_folders).stdout == kci.run("plan", "--files").stdout


def test_kubevirts_own_variables_get_no_advice(kci):
    names = ("KUBEVIRTCI_VERBOSE", "KUBEVIRT_CRI", "KUBEVIRT_DIR", "KUBEVIRT_DEPLOY_NP", "KUBEVIRT_PATH", "KUBEVIRT_REPO", "KUBEVIRT_SPEC")
    assert "warning" not in kci.run("plan", KUBEVIRT_STORAGE="hpp", **dict.fromkeys(names, "true")).stderr


@pytest.mark.parametrize("offline", ["false", "true"])
def test_kubevirts_network_policies_are_enforced_without_an_addon(kci, offline):
    plan = kci.report("plan", "--files", KUBEVIRT_DEPLOY_NP="true", KUBEVIRTCI_OFFLINE=offline)
    assert plan["addons"] == [] and "/etc/kci/boot.d/network-policy" in plan["nodes"][0]["files"]


def test_a_lane_file_may_still_have_kubevirts_variables_under_env(kci):
    kci.write("lanes.yaml", "command: make\nenv: {TARGET: windows, KUBEVIRT_DEPLOY_NP: 'true'}\nlanes: [{name: one}]\n")
    assert "one" in kci.run("lane", "list", "lanes.yaml").stdout


@pytest.mark.parametrize("command", ["plan", "up", "doctor"])
def test_one_run_tells_of_every_problem(kci, command):
    kci.write("own/a/feature.yaml", "nod: {}")
    kci.write("own/b/feature.yaml", "kubelet: {flag: {}}")
    said = kci.refusal(command, "--ssh-port=2000", "--k8s-port=2000", "--nvme=big", KUBEVIRT_PSA="ture", KUBEVIRT_DEPLOY_AAQ="true",
                       KUBEVIRTCI_TOPOLOGY="absent", KUBEVIRTCI_ADDONS="istoi,./absent", KUBEVIRTCI_DROPINS="own", KUBEVIRT_NUM_VCPU=4,
                       KUBEVIRT_NUM_NUMA_NODES=3, KUBEVIRT_HUGEPAGES_2M=9999)
    causes = ["KUBEVIRT_PSA=", "--nvme=", "TOPOLOGY", "AAQ", "absent is not a folder", "does not divide", "HUGEPAGES_2M", "Did you mean istio?",
              "a/feature.yaml", "b/feature.yaml", "the same port"]
    assert [cause for cause in causes if cause not in said] == []
    assert said.startswith(f"kci: there are {len(causes)} problems:")


def test_a_bad_value_is_not_blamed_on_the_settings_that_depend_on_it(kci):
    said = kci.refusal("plan", KUBEVIRT_MEMORY_SIZE="lots", KUBEVIRT_HUGEPAGES_2M=9999, KUBEVIRTCI_DRA="ture", KUBEVIRTCI_DRA_DRIVER="none")
    assert said.startswith("kci: there are 2 problems:")


def test_the_cpu_driver_brings_its_gate_and_is_refused_where_kubernetes_lacks_that(kci_with_image):
    assert kci_with_image.report("plan", KUBEVIRT_USE_DRA_CPU="true", KUBEVIRT_PROVIDER="k8s-1.35")["addons"] == ["dra-cpu"]
    assert "DRAConsumableCapacity" in kci_with_image.refusal("up", KUBEVIRT_USE_DRA_CPU="true")
    assert "cpuManagerPolicy" in kci_with_image.refusal(
        "plan", KUBEVIRT_USE_DRA_CPU="true", KUBEVIRT_PROVIDER="k8s-1.35", KUBEVIRT_CPU_MANAGER_POLICY="static"
    )
