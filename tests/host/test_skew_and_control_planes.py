"""What `plan` makes of older kubelets and of three control planes."""

import pytest
import yaml


def with_kubelet(kci, provider):
    return {"KUBEVIRTCI_TOPOLOGY": str(kci.write("skew.yaml", f"version: 1\nnodes:\n  - {{}}\n  - provider: {provider}\n"))}


def cluster_configuration(plan):
    return list(yaml.safe_load_all(plan["nodes"][0]["files"]["/etc/kubernetes/kubeadm.yaml"]))[-1]


@pytest.mark.parametrize("control_plane, kubelet, dra, reason", [
    ("k8s-1.33", "k8s-1.34", "", "allows no kubelet to be newer"),
    ("k8s-1.34", "k8s-1.30", "", "3 minors older at most"),
    ("k8s-1.34", "k8s-1.31", "true", "whose claims it cannot read"),
    ("k8s-1.34", "1.30", "", 'the provider "1.30" is not a provider')])
def test_a_kubelet_that_cannot_work_is_refused_with_its_line(kci, control_plane, kubelet, dra, reason):
    said = kci.refusal("plan", KUBEVIRT_PROVIDER=control_plane, KUBEVIRTCI_DRA=dra, **with_kubelet(kci, kubelet))
    assert "skew.yaml:4" in said and reason in said


def test_an_older_kubelet_gets_the_gate_and_the_api_that_it_needs(kci):
    plan = kci.report("plan", KUBEVIRT_PROVIDER="k8s-1.35", KUBEVIRTCI_DRA="true", **with_kubelet(kci, "k8s-1.33"))
    assert [node["provider"] for node in plan["nodes"]] == ["k8s-1.35", "k8s-1.33"]
    assert "resource.k8s.io/v1beta1=true" in str(cluster_configuration(plan)["apiServer"])
    assert ["DynamicResourceAllocation: true" in str(node["files"]) for node in plan["nodes"]] == [False, True]


def test_three_control_planes_are_the_first_nodes_and_share_one_address(kci):
    assert len(kci.report("plan", KUBEVIRTCI_CONTROL_PLANES="3")["nodes"]) == 3
    plan = kci.report("plan", KUBEVIRTCI_CONTROL_PLANES="3", KUBEVIRT_NUM_NODES="4")
    assert [any("/kube-apiserver" in path for path in node["files"]) for node in plan["nodes"][:3]] == [True] * 3
    assert ["cpuManagerPolicy: static" in str(node["files"]) for node in plan["nodes"]] == [False, False, False, True]
    assert cluster_configuration(plan)["controlPlaneEndpoint"] == "control-plane:6443"
    assert not any("https://node01" in content for node in plan["nodes"] for content in node["files"].values())


def test_too_few_nodes_and_other_counts_are_refused(kci):
    assert "KUBEVIRTCI_CONTROL_PLANES=3 needs as many nodes, but KUBEVIRT_NUM_NODES=2" in kci.refusal(
        "plan", KUBEVIRTCI_CONTROL_PLANES="3", KUBEVIRT_NUM_NODES="2")
    assert "one of 1, 3" in kci.refusal("plan", KUBEVIRTCI_CONTROL_PLANES="2")
    assert "KUBEVIRTCI_CONTROL_PLANES=3 cannot be a part" in kci.refusal("image", "export", "x", KUBEVIRTCI_CONTROL_PLANES="3")


def test_a_fault_that_does_not_exist_is_refused_before_the_cluster_is_sought(kci):
    assert "power, freeze, kubelet, partition, slow" in kci.refusal("node", "fail", "node01", "--how", "fire")
