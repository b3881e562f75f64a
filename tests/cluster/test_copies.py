"""Forks, resets and pauses: clusters that share what they start from, and nothing that they write."""

import random
import shutil
import time
from pathlib import Path

import pytest

from harness import clock, host, markers
from harness.cache import link_tree, use_private_cache
from harness.cluster import BOTH_DEVICES, USER_CACHE

IN_MEMORY = "/dev/shm/marker"
PLACES = ["node", "api", "nvme", "memory"]


def write(cluster, text):
    cluster.ssh(f"echo {text} >{IN_MEMORY}")
    markers.write(cluster, text)


def read(cluster):
    return markers.read(cluster) | {"memory": cluster.ssh(f"[ ! -e {IN_MEMORY} ] || cat {IN_MEMORY}")}


def everywhere(text):
    return dict.fromkeys(PLACES, text)


def cpu_ticks(cluster):
    return sum(sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) for pid in cluster.processes())


def kill_at_a_seeded_moment(cluster, seed, seconds, *command):
    with cluster.in_background(*command):
        time.sleep(random.Random(seed).uniform(0, seconds))


def timed(cluster, *command):
    start = time.monotonic()
    cluster.kci(*command)
    return time.monotonic() - start


@pytest.fixture
def parent(new_cluster):
    """Warm, from a cache that the test may prune."""
    with new_cluster() as cluster:
        cluster.up()
        entry = max(USER_CACHE.glob("warm/k8s-1.34-*"), key=lambda folder: folder.stat().st_mtime)
        cluster.down()
        link_tree(entry, use_private_cache(cluster) / "warm" / entry.name)
        assert cluster.up() == "warm"
        yield cluster


def test_writes_stay_in_their_fork_and_each_outlives_the_others(parent):
    write(parent, "before")
    parent.kube.apply(parent.make.pod("counter", "echo started; sleep 100000"))
    [counter] = parent.kube.await_phase("Running", "counter")
    with parent.sibling("one") as one, parent.sibling("two") as two, parent.sibling("fresh") as fresh:
        parent.kci("fork", "one")
        assert one.kube.get("pod", "counter")["status"]["containerStatuses"] == counter["status"]["containerStatuses"]
        assert one.kube.exec("counter", "echo alive") == "alive\n"
        ports = [str(cluster.report("ports")["k8s"]) for cluster in (parent, one)]
        host.write_files(parent.scratch, {"stale": (parent.folder / "kubeconfig").read_text().replace(f":{ports[0]}", f":{ports[1]}")})
        assert "x509" in parent.kube.run("get", "--raw=/readyz", "--kubeconfig=stale", status=1).stderr
        for cluster in (parent, one):
            cluster.kube.force_delete("counter")

        # Three emulated clusters that run at once starve each other on two cores, so each waits for its turn.
        parent.kci("pause")
        one.kci("fork", "two")
        two.kci("pause")
        write(one, "one")
        keys = set()
        for cluster, text in [(one, "one"), (parent, "before"), (two, "before")]:
            if cluster is not one:
                cluster.kci("resume")
            assert read(cluster) == everywhere(text)
            keys.add(cluster.ssh("cat /etc/ssh/authorized_keys"))
            cluster.kci("pause")
        assert len(keys) == 3
        assert fresh.up() == "warm"
        assert read(fresh) == everywhere("")
        fresh.kci("pause")

        parent.down()
        one.down()
        two.kci("resume")
        two.kci("image", "prune", "--all")
        assert list(two.scratch.glob("cache/*/*")) == []
        write(two, "two")
        assert read(two) == everywhere("two")
        two.down()
        fresh.kci("reset")
        assert fresh.verify()["ok"]


def test_a_held_device_is_named_and_a_copy_can_boot_instead(parent):
    parent.ssh(f"echo kept >{markers.NODE_FILE}")
    holder = parent.make.pod("holder", templates=["disk"], restartPolicy="Always")
    parent.kube.start(parent.make.template("disk"), holder)
    said = parent.kci("fork", "copy", status=1).stderr
    assert "default/holder" in said and "kci fork --boot copy" in said
    with parent.sibling("copy") as copy:
        parent.kci("fork", "--boot", "copy")
        assert copy.boot_id() != parent.boot_id()
        assert copy.ssh(f"cat {markers.NODE_FILE}") == "kept"
        copy.kube.until("the pod to drive its device", lambda: "nvme-" in copy.kube.exec("holder", "nvme-probe", status=None))
    assert len(parent.kube.probe("holder")) == 1


def test_reset_keeps_the_ports_the_kubeconfig_and_the_snapshots(parent):
    ports, kubeconfig = parent.report("ports"), (parent.folder / "kubeconfig").read_text()
    write(parent, "changed")
    parent.kci("snapshot", "save", "changed")
    parent.kci("device", "add", "node01")
    parent.kci("reset")
    assert (parent.report("ports"), (parent.folder / "kubeconfig").read_text()) == (ports, kubeconfig)
    assert parent.kube.offered() == BOTH_DEVICES
    assert read(parent) == everywhere("")
    parent.kci("snapshot", "restore", "changed")
    assert read(parent) == everywhere("changed")


def test_without_an_origin_reset_starts_cold_under_the_same_ca(parent):
    kubeconfig = shutil.copy(parent.folder / "kubeconfig", parent.scratch)
    parent.ssh(f"echo changed >{markers.NODE_FILE}")
    host.remove_tree(parent.folder / "origin")
    assert "Starting cold" in parent.kci("reset").stderr
    assert parent.kube.run("get", "nodes", "--output=name", "--kubeconfig", kubeconfig).stdout == "node/node01\n"
    assert markers.read(parent) == markers.everywhere("")


def test_a_damaged_layer_is_named_and_the_cluster_starts_all_the_same(parent):
    parent.kci("stop")
    layer = next((parent.folder / "layers").iterdir())
    own = Path(shutil.copy(layer, parent.scratch))  # the cache has the same file
    own.chmod(0o600)
    with own.open("ab") as file:
        file.write(b"damage".ljust(65536))
    own.replace(layer)
    said = parent.kci("start", timeout=3600).stderr
    assert f"{layer} is damaged" in said and "Copy out what you need" in said


def test_copies_from_one_pause_are_independent(parent):
    parent.ssh(f"echo before >{IN_MEMORY}")
    with parent.sibling("many-1") as first, parent.sibling("many-2") as second:
        assert [copy["name"] for copy in parent.report("fork", "many", "--count", 2)] == ["many-1", "many-2"]
        parent.kci("pause")
        assert (first.folder / "origin/node01/pc.ram.map").samefile(parent.folder / "origin/node01/pc.ram.map")
        first.ssh(f"echo first >{IN_MEMORY}")
        assert first.kube.offered() == BOTH_DEVICES and second.ssh("wc -l </etc/ssh/authorized_keys") == "1"
        first.down()
        assert second.ssh(f"cat {IN_MEMORY}; echo second >{IN_MEMORY}") == "before"
        second.kci("reset")
        assert second.ssh(f"cat {IN_MEMORY}") == "before"


def test_a_paused_cluster_uses_no_cpu_and_goes_on(parent):
    boot = parent.boot_id()
    parent.kci("pause")
    assert parent.report("status", status=3)["state"] == "paused"
    assert "kci resume" in parent.kci("kubectl", "get", "nodes", status=1).stderr
    before = cpu_ticks(parent)
    time.sleep(clock.TOLERANCE + 5)
    assert cpu_ticks(parent) - before <= 2, "a tick for each QEMU that was about to be counted"
    parent.kci("resume")
    assert parent.boot_id() == boot
    clock.assert_in_step(parent)
    assert parent.verify()["ok"]


def test_kills_of_fork_and_reset_at_seeded_moments_lose_nothing(parent):
    write(parent, "kept")
    with parent.sibling("copy") as copy:
        seconds = timed(parent, "fork", "copy")
        for seed in range(6):
            copy.down()
            kill_at_a_seeded_moment(parent, seed, seconds, "fork", "copy")
            again = parent.kci("fork", "copy", status=None)
            assert again.returncode == 0 or "the cluster copy exists" in again.stderr, again.stderr
            assert copy.report("status")["state"] == "running"
            assert parent.kube.offered() == BOTH_DEVICES
        assert read(parent) == everywhere("kept")
        parent.down()
        seconds = timed(copy, "reset")
        for seed in range(6):
            kill_at_a_seeded_moment(copy, seed, seconds, "reset")
            copy.kci("start")
            assert len(copy.processes()) == 3, "the node, its uplink and the hub"
        assert read(copy) == everywhere("kept")
    assert parent.leftovers() == []


def test_a_fork_on_a_full_disk_says_so_and_leaves_the_parent_whole(new_cluster, scratch):
    with host.own_file_system(scratch / "forking", "12G") as state, new_cluster(KUBEVIRTCI_STATE_DIR=state) as parent:
        parent.up()
        host.run("mount", "-o", f"remount,size={shutil.disk_usage(state).used + (300 << 20)}", state)
        said = parent.kci("fork", "copy", status=1).stderr
        assert "No space left on device" in said and "Free some space" in said
        assert [folder.name for folder in state.glob("clusters/*")] == [parent.folder.name]
        assert parent.verify()["ok"]


def test_shards_of_a_lane_start_once_and_each_get_a_clean_cluster(new_cluster, tmp_path):
    runner = new_cluster(ARTIFACTS=tmp_path)
    host.write_files(runner.scratch, {"lanes.yaml": """
        command: kubectl create configmap only-once && kci status
        lanes: [{name: split, shards: 3, settings: {KUBEVIRTCI_DRA: true}}]"""})
    [result] = runner.report("lane", "run", "lanes.yaml", "--jobs=2", timeout=3600)
    assert sorted(result["stages"]) == ["down", "fork", "reset-3", "test-1", "test-2", "test-3", "up"]
    assert runner.leftovers() == []
