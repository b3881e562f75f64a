"""These suites test the cluster of the lane that runs them, as tests/lanes.yaml does for each provider. Outside a lane, they make one."""

import os

import pytest

from harness.cluster import Cluster

if "KCI_LANE" in os.environ:
    @pytest.fixture(scope="session")
    def shared_cluster(tmp_path_factory):
        return Cluster.of_this_lane(tmp_path_factory.mktemp("scratch"))
else:
    collect_ignore = ["test_soak.py"]


@pytest.fixture
def minor(cluster):
    return cluster.minor
