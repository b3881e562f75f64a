"""A user's own driver, no driver, and a new build of ours."""

import json
import shutil

import pytest

from harness import driver, host, images, own_driver, waiting
from harness.cluster import BOTH_DEVICES, COMPONENTS, DRA, gate_readings
from harness.kube import serials
from harness.manifests import ABSENT_IMAGE, DRIVER_NAMESPACE, workload
from harness.released import PROGRAMS

NO_DRIVER = {**DRA, "KUBEVIRTCI_DRA_DRIVER": "none"}


class TestNoDriver:
    @pytest.fixture(scope="class")
    def settings(self):
        return NO_DRIVER

    def test_it_has_the_gate_and_bound_devices_and_no_driver(self, cluster, kube):
        assert gate_readings(cluster.verify()) == dict.fromkeys(COMPONENTS, True)
        assert cluster.ssh("lspci -k -d 1b36:0010").count("in use: vfio-pci") == 2
        assert kube.get("deviceclasses,resourceslices")["items"] == []
        assert DRIVER_NAMESPACE not in kube.named("namespaces")

    def test_a_driver_whose_init_container_has_no_image_fails_with_the_remedy(self, cluster, tmp_path):
        host.write_files(tmp_path, {"driver.json": json.dumps(workload("DaemonSet", "own-driver", init_image=ABSENT_IMAGE))})
        said = cluster.kci("driver", "reload", tmp_path / "driver.json", "--timeout", waiting.DEADLINE, status=1).stderr
        assert "Load the image" in said and ABSENT_IMAGE in said and "timed out" not in said


class TestOwnDriver:
    @pytest.fixture(scope="class")
    def build(self, new_cluster, tmp_path_factory):
        """Writes a version of the driver's folder. The image has a shell, to ask it for that version."""
        folder = tmp_path_factory.mktemp("driver")
        with new_cluster(NO_DRIVER) as cluster:
            cluster.up()
            bases = [shutil.copy(cluster.folder / "image" / name, cluster.scratch) for name in ("tools.tar", "driver.tar")]
        host.write_files(folder, own_driver.manifests())
        return lambda version: images.write_oci_archive(folder / "image.tar", own_driver.IMAGE, bases, {"version": version.encode()}).parent

    @pytest.fixture(scope="class")
    def settings(self, build):
        return {**DRA, "KUBEVIRTCI_DRA_DRIVER": build("first")}

    @staticmethod
    def running_version(cluster):
        return cluster.kube.run("exec", driver.pod(cluster)["metadata"]["name"], driver.IN_NAMESPACE, "--", "cat", "/version").stdout

    def test_up_installs_it_after_the_warm_restore(self, cluster, kube):
        assert (cluster.started, kube.offered()) == ("warm", BOTH_DEVICES)
        assert self.running_version(cluster) == "first"

    def test_reload_swaps_the_build_under_a_running_pod(self, cluster, kube, make, build):
        kube.start(make.template("disk"), make.pod("before", templates=["disk"]))
        build("second")
        cluster.kci("driver", "reload")
        assert self.running_version(cluster) == "second"
        [after] = kube.complete(make.pod("after", "nvme-probe", templates=["disk"]))
        assert sorted(kube.probe("before") + serials(after)) == BOTH_DEVICES


def test_reload_restarts_the_built_in_driver(cluster, kube):
    before = driver.pod(cluster)["metadata"]["uid"]
    cluster.kci("driver", "reload")
    assert driver.REGISTERED in driver.log(cluster)
    assert driver.pod(cluster)["metadata"]["uid"] != before
    assert kube.offered() == BOTH_DEVICES


def test_after_a_reset_a_new_node_does_not_get_the_driver_that_was_reloaded_before(cluster):
    def running(node):
        return cluster.ssh("sha256sum </proc/$(pidof kci-dra-driver)/exe", node)

    first = running("node01")
    for name in PROGRAMS:
        shutil.copy(cluster.binary.parent / name, cluster.scratch)
    with open(cluster.scratch / "kci-dra-driver", "ab") as rebuilt:
        rebuilt.write(b"\0")
    host.run(cluster.scratch / "kci", "driver", "reload", env=cluster.environment)
    assert running("node01") != first
    cluster.kci("reset")
    cluster.kci("node", "add")
    assert [running("node01"), running("node02")] == [first, first]
