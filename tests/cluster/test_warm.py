"""A warm cluster is a new cluster, and a bad warm entry costs only time."""

import hashlib
import itertools
import json
import re
import shutil
import signal
import time
from types import SimpleNamespace

import pytest

from harness import clock, host, markers, waiting
from harness.cache import link_tree, use_private_cache
from harness.cluster import BINARY, USER_CACHE

HOUR = 3600


def identity(cluster):
    random_bytes, host_key, authorized = cluster.ssh(
        "head -c 32 /dev/urandom | base64; sha256sum </etc/ssh/ssh_host_ed25519_key; cat /etc/ssh/authorized_keys").splitlines()
    return {"random bytes": random_bytes, "host key": host_key, "authorized key": authorized,
            "client key": (cluster.folder / "secrets/ssh_client").read_text()}


class TestSuccessor:
    """The second of two warm clusters that have the same entry and the same API port."""

    @pytest.fixture(scope="class")
    def predecessor(self, new_cluster):
        flags = ["--k8s-port", *host.free_ports()]
        with new_cluster() as cluster:
            cluster.up_warm(*flags)
            own = identity(cluster)
            markers.write(cluster, "predecessor")
            assert markers.read(cluster) == markers.everywhere("predecessor")
            return SimpleNamespace(flags=flags, identity=own, kubeconfig=shutil.copy(cluster.folder / "kubeconfig", cluster.scratch))

    @pytest.fixture(scope="class")
    def shared_cluster(self, new_cluster, predecessor):
        with new_cluster() as cluster:
            assert cluster.up(*predecessor.flags) == "warm"
            yield cluster

    def test_keys_and_random_bytes_are_new(self, cluster, predecessor):
        assert [name for name, value in identity(cluster).items() if value == predecessor.identity[name]] == []

    def test_the_clock_is_right(self, cluster):
        clock.assert_in_step(cluster)

    def test_the_three_markers_are_absent(self, cluster):
        assert markers.read(cluster) == markers.everywhere("")

    def test_the_kubeconfig_of_a_sibling_is_refused(self, kube, predecessor):
        assert kube.raw("/readyz") == "ok"
        assert "x509" in kube.run("get", "--raw=/readyz", "--kubeconfig", predecessor.kubeconfig, status=1).stderr

    def test_it_passes_verify(self, cluster):
        assert cluster.verify()["ok"]


class TestEntry:
    @pytest.fixture(scope="class")
    def users_entry(self, new_cluster):
        start = time.time() - 1
        with new_cluster() as cluster:
            cluster.up()
        # Saving an entry and using it both touch its folder.
        [used] = [folder for folder in USER_CACHE.glob("warm/k8s-1.34-*") if start <= folder.stat().st_mtime <= time.time()]
        return used

    @pytest.fixture
    def cluster(self, new_cluster):
        with new_cluster() as cluster:
            yield cluster

    @pytest.fixture
    def entry(self, cluster, users_entry):
        return link_tree(users_entry, use_private_cache(cluster) / "warm" / users_entry.name)

    @staticmethod
    def said_before_booting(cluster):
        """Only a cold start runs the initrd, so the rest of it need not be waited for."""
        def booting():
            return any(b"kci: booting" in log.read_bytes() for log in cluster.state.glob("clusters/*/node01/console.log"))

        with cluster.in_background("up") as up:
            waiting.until("node01 to boot", lambda: up.poll() is not None or booting())
            up.send_signal(signal.SIGINT)
            said = up.communicate(timeout=waiting.DEADLINE)[0]
        assert "Booting node01" in said
        return said

    def test_one_that_is_hours_old_passes_verify(self, cluster, entry):
        cluster.environment.update(clock.shifted(5 * HOUR))
        assert cluster.up() == "warm"
        clock.assert_in_step(cluster, ahead=5 * HOUR)
        assert cluster.verify()["ok"]

    def test_a_damaged_one_falls_back_and_a_failed_save_does_not_fail_up(self, cluster, entry):
        # One byte of memory, in a copy that keeps the file's size and time.
        memory = entry / "node01/pc.ram.map"
        host.run("cp", "--sparse=always", memory, entry / "copy")
        with open(entry / "copy", "r+b") as copy:
            copy.seek(32 << 20)
            byte = copy.read(1)[0]
            copy.seek(32 << 20)
            copy.write(bytes([byte ^ 1]))
        shutil.copystat(memory, entry / "copy")
        (entry / "copy").replace(memory)
        done = cluster.kci("up", "--output", "json", variables={"KUBEVIRTCI_WARM_LIMIT": "1M"})
        assert json.loads(done.stdout)["start"] == "cold"
        assert "pc.ram.map is damaged" in done.stderr and "could not be saved" in done.stderr
        assert list(entry.parent.iterdir()) == []
        assert cluster.verify()["ok"]

    def test_an_expired_one_falls_back(self, cluster, entry):
        saved = json.loads((entry / "saved.json").read_text())
        host.write_files(entry, {"saved.json": json.dumps({**saved, "created": saved["created"] - 31 * 24 * HOUR})})
        assert "has expired" in self.said_before_booting(cluster)
        assert not entry.exists()

    @pytest.mark.parametrize("name, value", [("KUBEVIRT_HUGEPAGES_2M", "32"), ("KUBEVIRTCI_WARM", "false")])
    def test_another_setting_does_not_restore_it(self, cluster, entry, name, value):
        cluster.environment[name] = value
        assert "Starting cold" in self.said_before_booting(cluster)
        assert entry.exists()

    def test_one_from_another_kind_of_host_gets_a_clock_that_does_not_depend_on_the_cpu(self, cluster, entry):
        saved = json.loads((entry / "saved.json").read_text())
        if saved["memory"]["accel"] == "kvm":
            pytest.skip("it is about emulation: under KVM it takes KUBEVIRTCI_CPU_MODEL")
        host.write_files(entry, {"saved.json": json.dumps({**saved, "memory": {**saved["memory"], "cpu": "another"}})})
        assert cluster.up() == "warm"
        assert cluster.ssh("cat /sys/devices/system/clocksource/clocksource0/current_clocksource") == "acpi_pm"
        assert cluster.verify()["ok"]

    def test_a_second_node_joins_the_entry_s_control_plane(self, cluster, entry):
        cluster.environment["KUBEVIRT_NUM_NODES"] = "2"
        for start in ("nearest", "warm"):
            assert cluster.up() == start
            assert [pod["node"] for pod in cluster.verify()["pods"]] == ["node01", "node02"]
            cluster.down()
            if entry.exists():
                host.remove_tree(entry)  # the new entry needs nothing of it
        del cluster.environment["KUBEVIRT_NUM_NODES"]
        assert cluster.up() == "nearest"
        assert list(cluster.kube.named("nodes")) == ["node01"]
        assert cluster.verify()["ok"]

    def test_other_devices_boot_from_the_entry_s_disks(self, cluster, entry):
        host.write_files(cluster.scratch, {"gpus.yaml": "version: 1\nnodes: [{numa: 2, devices: [{kind: nvme}, {kind: gpu, numa: 1}]}]"})
        cluster.environment["KUBEVIRTCI_TOPOLOGY"] = "gpus.yaml"
        for start in ("nearest", "warm"):
            assert cluster.up("--scsi=7M") == start
            assert cluster.ssh("cat /sys/block/sda/size; ls -d /sys/devices/system/node/node? | wc -l").split() == [str(7 * 2048), "2"]
            [said] = cluster.kube.complete(cluster.make.template("gpu", device_class="gpu.kubevirt.io"),
                                           cluster.make.pod("user", "device-probe", templates=["gpu"]))
            assert said.startswith("gpu")
            cluster.down()

    def test_another_build_of_the_driver_replaces_the_entry_s(self, cluster, entry):
        if not (BINARY.parent / "kci-dra-driver").exists():
            pytest.skip("the driver is not beside kci")
        for program in (BINARY, BINARY.parent / "kci-dra-driver", BINARY.parent / "nvme-probe", BINARY.parent / "kci-network-policy"):
            shutil.copy(program, cluster.scratch)
        with open(cluster.scratch / "kci-dra-driver", "ab") as rebuilt:
            rebuilt.write(b"\0")
        cluster.binary = cluster.scratch / BINARY.name
        assert cluster.up() == "nearest"
        running = cluster.ssh("sha256sum </proc/$(pidof kci-dra-driver)/exe").split()[0]
        assert running == hashlib.sha256((cluster.scratch / "kci-dra-driver").read_bytes()).hexdigest()
        assert cluster.verify()["ok"]

    def test_an_expired_entry_of_a_shared_cache_is_left_there(self, cluster, entry):
        cluster.kci("cache", "push", "shared")
        for file in cluster.scratch.glob("shared/warm-*/manifest.json"):
            file.write_text(re.sub(r'(created": ?)"\d+"', r'\1"1"', file.read_text()))
        cluster.environment.update(KUBEVIRTCI_CACHE_DIR=str(cluster.scratch / "empty"), KUBEVIRTCI_CACHE_FROM="shared")
        with cluster.in_background("up") as up:
            said = "".join(itertools.takewhile(lambda line: "Starting cold" not in line, up.stdout))
        assert "it has expired" in said and list(cluster.scratch.glob("empty/warm/*/")) == []

    def test_a_job_with_an_empty_cache_starts_warm_from_a_pushed_one(self, cluster, entry):
        cluster.kci("cache", "push", "--only-images", "shared")
        assert list(cluster.scratch.glob("shared/warm-*")) == []
        cluster.kci("cache", "push", "shared")
        assert len(list(cluster.scratch.glob("shared/warm-*"))) == 1
        cluster.environment.update(KUBEVIRTCI_CACHE_DIR=str(cluster.scratch / "empty"), KUBEVIRTCI_CACHE_FROM="shared")
        assert cluster.up() == "warm"
        assert cluster.verify()["ok"]
        cluster.down()
        cluster.kci("image", "prune")
        with cluster.in_background("up", "--nodes=2") as up:
            assert any("The nearest warm entry differs in the number of nodes" in line for line in up.stdout)
