"""What each released kci has made goes on working under this one.

The released kci cannot read a cluster that this one has changed, so each fixture does all of the released kci's work first.
"""

import filecmp
import hashlib
import json
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from harness import driver, host, markers
from harness.cache import link_tree, use_private_cache
from harness.cluster import BINARY, BOTH_DEVICES, COMPONENTS, gate_readings
from harness.isolation import STRANGER, answer_to
from harness.kube import serials
from harness.released import COMMITS, released_kci


@pytest.fixture(scope="module", params=COMMITS)
def commit(request):
    return request.param


@pytest.fixture(scope="module")
def released(commit):
    return released_kci(commit)


@pytest.fixture(scope="module")
def cache(new_cluster, released):
    """It has the node images of both builds. The released kci's first cluster starts cold in it, and its second warm."""
    builder = new_cluster()
    builder.kci("image", "build", timeout=3600)
    builder.binary = released
    return use_private_cache(builder)


@contextmanager
def driven_by(binary, cluster):
    cluster.binary = binary
    try:
        yield
    finally:
        cluster.binary = BINARY


def assert_passes_verify(cluster):
    verdict = cluster.verify()
    assert gate_readings(verdict) == dict.fromkeys(COMPONENTS, True)
    assert [len(serials(pod["output"])) for pod in verdict["pods"]] == [1]


def runs_driver_of(binary, cluster):
    running = cluster.ssh("sha256sum </proc/$(pidof kci-dra-driver)/exe").split()[0]
    return running == hashlib.sha256((binary.parent / "kci-dra-driver").read_bytes()).hexdigest()


class TestLeftRunning:
    @pytest.fixture(scope="class")
    def left(self, new_cluster, released, cache):
        """A running cluster, with a pod that has written to nvme-1, and what the released kci said of it."""
        with new_cluster(KUBEVIRTCI_CACHE_DIR=cache) as cluster:
            with driven_by(released, cluster):
                cluster.up()
                cluster.kube.start(cluster.make.claim("held", serial="nvme-1"), cluster.make.pod("holder", claims=["held"]))
                cluster.kube.created.clear()  # the pod is to outlast each test
                cluster.kube.exec("holder", "nvme-probe --write before-the-upgrade")
                seen = SimpleNamespace(cluster=cluster, devices=cluster.devices(), ports=cluster.report("ports"), boot_id=cluster.boot_id(),
                                       processes=sorted(cluster.processes()))
            yield seen

    @pytest.fixture(scope="class")
    def shared_cluster(self, left):
        return left.cluster

    def test_it_reads_as_it_did(self, cluster, left):
        assert cluster.report("status")["state"] == "running"
        assert cluster.report("ports") == left.ports
        devices = cluster.devices()
        assert sorted(devices) == BOTH_DEVICES and devices["nvme-1"]["pods"] == ["default/holder"]
        for serial, row in left.devices.items():
            assert {key: devices[serial].get(key) for key in row} == row

    def test_a_repeated_up_restarts_nothing(self, cluster, left):
        assert cluster.up() == "existing"
        assert (sorted(cluster.processes()), cluster.boot_id()) == (left.processes, left.boot_id)

    def test_it_passes_verify(self, cluster):
        assert_passes_verify(cluster)

    def test_a_device_is_added_and_removed_under_the_released_driver(self, cluster, kube, released):
        assert runs_driver_of(released, cluster)
        assert cluster.kci("device", "add", "node01").stdout == "nvme-2\n"
        assert kube.offered() == [*BOTH_DEVICES, "nvme-2"]
        cluster.kci("device", "remove", "node01", "nvme-2")
        assert "default/holder" in cluster.kci("device", "remove", "node01", "nvme-1", status=1).stderr
        assert kube.offered() == BOTH_DEVICES

    def test_verify_does_not_let_the_released_driver_forget_a_claim(self, cluster, kube, make):
        kube.apply(*make.claim("resting"))
        assert "kci driver reload" in cluster.kci("verify", status=1).stderr
        kube.delete("resourceclaim", "resting")

    # Last, because it replaces the driver and ends the pod.
    def test_the_new_driver_takes_over_a_prepared_claim(self, cluster, kube, make):
        cluster.kci("driver", "reload")
        assert runs_driver_of(BINARY, cluster)
        # A driver that cannot open its checkpoint sets it aside, and recovers the claim from elsewhere.
        assert "damaged" not in driver.log(cluster)
        cluster.ssh(f"test ! -e {driver.CHECKPOINT}.damaged")
        assert "nvme-1 data=before-the-upgrade" in kube.exec("holder", "nvme-probe --read").splitlines()

        kube.delete("pod", "holder")
        cluster.await_released()
        driver.await_log(cluster, "unprepared claim default/held")
        [said] = kube.complete(make.template("next", serial="nvme-1"), make.pod("next", "nvme-probe --read", templates=["next"]))
        assert "nvme-1 data=" in said.splitlines(), "the device was not wiped for its next holder"


def test_an_exported_image_is_imported_and_passes_verify(new_cluster, released, cache):
    with new_cluster(KUBEVIRTCI_CACHE_DIR=cache, KUBEVIRTCI_WARM="false") as cluster:
        with driven_by(released, cluster):
            cluster.kci("image", "export", "node.image")
        cluster.environment["KUBEVIRTCI_CACHE_DIR"] = str(cluster.scratch / "empty-cache")
        assert cluster.kci("image", "import", "node.image").stdout == "k8s-1.34\n"
        assert cluster.report("plan")["imageCached"], "`up` would build an image and leave the imported one unused"
        assert cluster.up() == "cold"
        assert_passes_verify(cluster)


def test_a_shared_cache_gives_the_image_and_a_warm_start(new_cluster, commit, released, cache):
    with new_cluster(KUBEVIRTCI_CACHE_DIR=cache) as cluster:
        if commit == "a7959a6":
            assert "cache push" not in host.run(released, "help").stdout, "this release could share a cache, so test it"
            return
        with driven_by(released, cluster):
            cluster.up()
            disk = cluster.folder / "image/provider.qcow2"
            others = [file.parent.name for file in cache.glob("images/*/provider.qcow2") if not filecmp.cmp(file, disk)]
            cluster.down()
            cluster.kci("cache", "push", "./shared")
        # The release pushes the whole cache, and a user's would not have had this build's image.
        for name in others:
            shutil.rmtree(cluster.scratch / f"shared/image-{name}")
        cluster.environment.update(KUBEVIRTCI_CACHE_DIR=str(cluster.scratch / "empty-cache"), KUBEVIRTCI_CACHE_FROM="./shared")
        assert cluster.up() == "nearest"
        assert_passes_verify(cluster)


# Last, because it spoils the cache.
class TestLeftStopped:
    @pytest.fixture(scope="class")
    def left(self, new_cluster, released, cache):
        """A stopped cluster, and a snapshot from when it ran and held other data."""
        with new_cluster(KUBEVIRTCI_CACHE_DIR=cache) as cluster:
            with driven_by(released, cluster):
                cluster.up()
                markers.write(cluster, "saved")
                cluster.kci("snapshot", "save", "released")
                markers.write(cluster, "stopped")
                boot_id = cluster.boot_id()
                cluster.kci("stop")
            yield SimpleNamespace(cluster=cluster, boot_id=boot_id)

    @pytest.fixture(scope="class")
    def shared_cluster(self, left):
        return left.cluster

    def test_it_starts_with_its_data_once_the_cache_is_pruned(self, cluster, kube, left, cache):
        assert cluster.report("status", status=3)["state"] == "stopped"
        kept = link_tree(cache, cluster.scratch / "kept")
        cluster.kci("image", "prune", "--all")
        assert list(cache.glob("*/*/*")) == []
        try:
            assert cluster.up() == "existing"
        finally:
            host.remove_tree(cache)
            kept.rename(cache)
        assert cluster.boot_id() != left.boot_id
        assert kube.offered() == BOTH_DEVICES
        assert markers.read(cluster) == markers.everywhere("stopped")
        assert answer_to(STRANGER, cluster.report("ports")["ssh"]) == "refused"
        assert_passes_verify(cluster)

    def test_its_snapshot_is_restored_from_memory_with_its_data(self, cluster, left):
        assert [(snapshot["name"], snapshot["hasMemory"]) for snapshot in cluster.report("snapshot", "list")] == [("released", True)]
        said = cluster.kci("snapshot", "restore", "released").stderr
        assert cluster.boot_id() == left.boot_id, f"it was booted, not resumed:\n{said}"
        assert markers.read(cluster) == markers.everywhere("saved")
        assert_passes_verify(cluster)

    def test_a_cache_of_a_newer_format_does_not_hinder_up(self, cluster, cache):
        own_image = cluster.report("image", "build")["folder"]
        files = [*cache.glob("images/*/image.json"), *cache.glob("warm/*/saved.json")]
        assert own_image in [str(file.parent) for file in files] and "saved.json" in [file.name for file in files]
        for file in files:
            host.write_files(file.parent, {file.name: json.dumps({**json.loads(file.read_text()), "version": 999})})
        assert cluster.up() == "existing"
        assert cluster.report("status")["state"] == "running"
