"""Nodes that enforce SELinux."""

import re

import pytest

from harness.cluster import DRA
from harness.hardware import claiming, probed, request

SHARED = "/mnt/local-storage/shared"


@pytest.fixture(scope="module")
def settings():
    return {**DRA, "KUBEVIRTCI_SELINUX": "enforcing"}


def denials(cluster, folder):
    cluster.kci("logs", folder)
    return (folder / "node01/denials.log").read_text()


def sharing(cluster, name, script):
    return cluster.make.pod(name, script, mounts=[{"name": "shared", "mountPath": "/shared"}],
                            volumes=[{"name": "shared", "hostPath": {"path": SHARED}}])


class TestEnforcing:
    def test_pods_are_confined_apart_and_drive_their_devices_with_no_denial(self, cluster, kube, tmp_path):
        assert cluster.ssh("getenforce").strip() == "Enforcing"
        cluster.verify()
        script = "cat /proc/self/attr/current; echo; device-probe"
        said = kube.complete(*claiming(cluster, "one", script, request("nvme")), *claiming(cluster, "other", script, request("nvme")))
        assert len({re.search(r"system_u:system_r:container_t:s0:(c\d+,c\d+)", text)[1] for text in said}) == 2
        assert [fields["read"] for text in said for fields in probed(text).values()] == ["ok", "ok"]
        assert denials(cluster, tmp_path) == ""

    def test_a_pod_cannot_read_the_file_of_another_and_the_logs_say_so(self, cluster, kube, tmp_path):
        cluster.ssh(f"install -d -m 777 {SHARED}")
        assert kube.complete(sharing(cluster, "writer", "echo mine >/shared/note; cat /shared/note")) == ["mine\n"]
        [said] = kube.complete(sharing(cluster, "reader", "cat /shared/note 2>&1 || true"))
        assert "Permission denied" in said
        assert re.search(r'denied +{ read }.* name="note".*container_t.*permissive=0', denials(cluster, tmp_path))

    def test_the_node_boots_again_as_it_was(self, cluster):
        cluster.kci("stop")
        cluster.kci("start")
        assert cluster.ssh("getenforce").strip() == "Enforcing"
        cluster.verify()
