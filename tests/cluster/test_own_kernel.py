"""A node with the user's kernel, whose devices are left for the user's driver to bind."""

import re

import pytest

from harness import host
from harness.cluster import DRA

LAB = "version: 1\nnodes: [{devices: [{kind: nvme}, {kind: nic, vfs: 2}]}]"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Debian's real-time kernel, which no node has otherwise."""
    folder = tmp_path_factory.mktemp("kernel")
    [name] = re.findall(r"Depends: (linux-image-\S+)", host.run("apt-cache", "depends", "linux-image-rt-amd64").stdout)
    host.run("apt-get", "download", name, cwd=folder)
    [file] = folder.iterdir()
    return file


@pytest.fixture(scope="module")
def settings(package):
    host.write_files(package.parent, {"lab.yaml": LAB})
    return {**DRA, "KUBEVIRTCI_DRA_DRIVER": "none", "KUBEVIRTCI_BINDING": "kernel", "KUBEVIRTCI_KERNEL": package,
            "KUBEVIRTCI_TOPOLOGY": package.parent / "lab.yaml"}


class TestOwnKernel:
    def test_the_node_runs_it_and_a_pod_reaches_the_clusters_dns(self, cluster, kube, package):
        release = package.name.removeprefix("linux-image-").split("_")[0]
        [said] = kube.complete(cluster.make.pod("asker", "uname -r; nslookup kubernetes.default.svc.cluster.local"))
        assert said.splitlines()[0] == release and "10.96.0.1" in said

    def test_disks_and_functions_stay_on_their_kernel_drivers(self, cluster):
        drivers = cluster.ssh("for id in 1b36:0010 8086:10ca; do lspci -k -d $id; done | awk '/in use/ { print $NF }'")
        assert drivers.split() == ["nvme", "igbvf", "igbvf"]

    def test_the_runtime_serves_nri(self, cluster):
        assert cluster.ssh("ss --unix --listening --processes --no-header src /var/run/nri/nri.sock").count('"containerd"') == 1
