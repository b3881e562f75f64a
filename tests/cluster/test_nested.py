"""With KUBEVIRTCI_NESTED=true a node has KVM of its own, even under emulation."""

import pytest

from harness.cluster import DRA
from harness.nested import assert_a_pod_runs_a_kvm_guest


@pytest.mark.parametrize("start", ["first", "warm"])
def test_a_pod_runs_a_kvm_guest(new_cluster, start):
    with new_cluster(DRA, KUBEVIRTCI_NESTED="true") as cluster:
        cluster.up_warm() if start == "warm" else cluster.up()
        assert_a_pod_runs_a_kvm_guest(cluster)
        assert cluster.verify()["ok"]
