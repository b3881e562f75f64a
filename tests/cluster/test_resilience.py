"""Bad days on a shared host: signals, crowds, full disks, broken clusters and other users."""

import json
import os
import random
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
import yaml

from harness import driver, host, waiting
from harness.cache import use_private_cache
from harness.cluster import BOTH_DEVICES, DRA
from harness.killing import kill_after
from harness.manifests import DRIVER_NAMESPACE, core

SIGNALS = [signal.SIGKILL, signal.SIGINT, signal.SIGTERM]
NOBODY = 65534

# A command, about how many seconds it takes, and the command that must work after it was killed.
VICTIMS = ([("up", 5, "down")] * 3 + [("up", 5, "up")] * 2 + [("down", 0.3, "down"), ("down", 0.3, "up")]
           + [("snapshot save second", 15, "start"), ("snapshot restore first", 15, "start"), ("stop", 10, "start")])
KILLS = [(*victim, number) for victim in VICTIMS for number in SIGNALS]
KILL_NAMES = [f"{seed}-{command.replace(' ', '-')}-{number.name}-then-{remedy}" for seed, (command, _, remedy, number) in enumerate(KILLS)]


def read_until(victim, phase):
    assert any(f"✓ {phase}" in line for line in victim.stdout)


def assert_recovers(cluster, command):
    cluster.kci(command)
    if command != "down":
        assert cluster.report("status")["state"] == "running"
        assert cluster.kube.offered() == BOTH_DEVICES
        assert len(cluster.processes()) == 3, "the node, its uplink and the hub"
        cluster.down()
    assert cluster.leftovers() == []


class TestLifeCycle:
    @pytest.fixture(scope="class", autouse=True)
    def warm_entry(self, new_cluster):
        with new_cluster() as cluster:
            cluster.up()

    @pytest.fixture
    def cluster(self, new_cluster):
        with new_cluster() as cluster:
            yield cluster

    def test_twenty_warm_cycles_leave_nothing(self, cluster):
        for _ in range(20):
            assert cluster.up() == "warm"
            cluster.down()
            assert cluster.leftovers() == []

    @pytest.mark.parametrize("seed", range(len(KILLS)), ids=KILL_NAMES)
    def test_a_kill_at_a_seeded_moment_needs_no_repair(self, cluster, seed):
        command, seconds, remedy, number = KILLS[seed]
        delay = random.Random(seed).uniform(0, seconds)
        while True:
            if command != "up":
                cluster.up()
            if "restore" in command:
                cluster.kci("snapshot", "save", "first")
            if kill_after(cluster, command, delay, number):
                break
            cluster.down()
            delay /= 2
        assert_recovers(cluster, remedy)

    @pytest.mark.parametrize("phase", ["Restoring a warm cluster", "Making keys", "Checking nodes"])
    def test_a_kill_at_the_end_of_a_warm_phase_needs_no_repair(self, cluster, phase):
        with cluster.in_background("up") as victim:
            read_until(victim, phase)
        assert_recovers(cluster, "up")

    @pytest.mark.parametrize("phase", ["Booting node01", "Starting etcd", "Starting the controllers", "Reading the feature gates"])
    def test_a_kill_at_the_end_of_a_cold_phase_needs_no_repair(self, cluster, phase):
        with cluster.in_background("up", "--warm=false") as victim:
            read_until(victim, phase)
        assert_recovers(cluster, "down")

    def test_a_kill_once_the_workers_have_joined_needs_no_repair(self, cluster):
        with cluster.in_background("up", "--warm=false", "--nodes=2") as victim:
            read_until(victim, "Joining the workers")
        assert_recovers(cluster, "up")

    def test_a_kill_while_the_warm_entry_is_saved_leaves_none_that_is_trusted(self, cluster):
        cache = use_private_cache(cluster)
        with cluster.in_background("up") as victim:
            read_until(victim, "Waiting for DNS")
            waiting.until("the save to begin", lambda: list(cluster.state.glob("clusters/*/origin.partial")), interval=0.05)
        assert_recovers(cluster, "down")
        assert list(cache.glob("warm/k8s-*")) == []

    @pytest.mark.parametrize("command, phase", [("save second", "Unplugging"), ("save second", "Saving the snapshot"),
                                                ("restore first", "Restoring the snapshot")])
    def test_a_kill_at_the_end_of_a_snapshot_phase_needs_no_repair(self, cluster, command, phase):
        cluster.up()
        if "restore" in command:
            cluster.kci("snapshot", "save", "first")
        with cluster.in_background("snapshot", *command.split()) as victim:
            read_until(victim, phase)
        assert_recovers(cluster, "start")

    def test_a_kill_while_the_node_image_is_built_leaves_no_vm_and_no_trusted_layer(self, cluster):
        cache = use_private_cache(cluster)
        for layer in cache.glob("images/k8s-1.34-*"):
            host.remove_tree(layer)
        with cluster.in_background("image", "build"):
            waiting.until("the build's VM to start", lambda: list(cache.glob("images/*.partial/console.log")), 600)
            assert host.processes_in(cache)
        waiting.until("the build's VM to end", lambda: not host.processes_in(cache), 10)
        assert not cluster.report("plan")["imageCached"]
        cluster.kci("image", "build", timeout=3600)
        assert cluster.report("plan")["imageCached"] and list(cache.glob("images/*.partial")) == []

    @pytest.mark.parametrize("command", ["snapshot save cut", "device remove node01 nvme-1"])
    def test_a_kill_while_the_guest_lets_go_of_a_device_does_not_lose_it(self, cluster, command):
        cluster.up()
        with cluster.in_background(*command.split()):
            waiting.until("the guest to hear of it", cluster.unplug_requests, interval=0.2)
        cluster.kci("start")
        # Linux powers a slot off five seconds after it is asked to.
        waiting.throughout("both devices are offered", lambda: cluster.kube.offered() == BOTH_DEVICES, 10)

    def test_an_interrupted_snapshot_plugs_the_devices_in_again(self, cluster):
        cluster.up()
        with cluster.in_background("snapshot", "save", "cut") as victim:
            read_until(victim, "Unplugging")
            victim.send_signal(signal.SIGINT)
            assert victim.wait(waiting.DEADLINE) == 128 + signal.SIGINT
        assert cluster.kube.offered() == BOTH_DEVICES
        assert cluster.report("status")["state"] == "running"
        assert cluster.report("snapshot", "list") == []

    def test_a_time_limit_that_is_too_short_keeps_the_warm_entry(self, cluster):
        said = cluster.kci("up", "--timeout=1", status=1).stderr
        assert "timed out after 1 s" in said and "Starting cold" not in said
        assert cluster.up() == "warm"

    def test_two_clusters_started_at_once_both_pass_verify(self, cluster, new_cluster):
        with new_cluster(KUBEVIRTCI_STATE_DIR=cluster.state) as other:
            with cluster.in_background("up") as first, other.in_background("up") as second:
                for up in (first, second):
                    said = up.communicate()[0]
                    assert up.returncode == 0, said
            assert cluster.verify()["ok"] and other.verify()["ok"]
            assert cluster.report("ports")["k8s"] != other.report("ports")["k8s"]
        assert cluster.report("status")["state"] == "running"

    def test_a_guest_that_the_emulator_crashes_is_booted_again(self, cluster):
        def crash(command, folder, pattern, guest):
            """The real fault is a rare race, so only its words are put on the console."""
            [console] = waiting.until(f"{guest} to start", lambda: list(folder.glob(pattern)), 600, interval=0.1)
            with console.open("a") as lines:
                lines.write("Oops: int3: 0000 [#1] PREEMPT SMP NOPTI\n")
            assert any(f"kernel of {guest} (Oops: int3). Booting it again" in line for line in command.stdout)

        cache = use_private_cache(cluster)
        for layer in cache.glob("images/k8s-1.34-*"):
            host.remove_tree(layer)
        with cluster.in_background("up", "--warm=false", limit=3600) as up:
            crash(up, cache, "images/*.partial/console.log", "the image build's guest")
            crash(up, cluster.state, "clusters/*/node01/console.log", "node01")
            said = up.communicate()[0]
            assert up.returncode == 0, said
        cluster.kci("stop")
        (cluster.folder / "node01/console.log").unlink()
        with cluster.in_background("start") as start:
            crash(start, cluster.state, "clusters/*/node01/console.log", "node01")
            said = start.communicate()[0]
            assert start.returncode == 0, said
        assert cluster.kube.offered() == BOTH_DEVICES and len(cluster.processes()) == 3

    def test_an_image_without_pause_is_named_at_once(self, cluster):
        for facts in use_private_cache(cluster).glob("images/k8s-1.34-*/image.json"):
            host.write_files(facts.parent, {facts.name: re.sub(r"/pause:[\d.]+", "/pause:0.0", facts.read_text())})
        said = cluster.kci("up", status=1).stderr
        assert re.search("lacks the container image .*/pause:0.0", said) and "Starting etcd" not in said

    def test_a_runtime_with_cdi_off_is_refused_at_once(self, cluster):
        dropins = host.write_files(cluster.scratch / "dropins", {"boot.sh": "sed -i /enable_cdi/s/true/false/ /etc/containerd/config.toml\n"})
        said = cluster.kci("up", "--dropins", dropins, status=1).stderr
        assert "CDI is off in containerd on node01" in said and "Starting etcd" not in said


class TestFullDisk:
    def test_up_names_the_folder_that_is_too_small(self, new_cluster, scratch):
        with host.own_file_system(scratch / "tiny", "64M") as state, new_cluster(KUBEVIRTCI_STATE_DIR=state) as cluster:
            assert f"not enough space for {state}" in cluster.kci("up", status=1).stderr
            assert cluster.leftovers() == []

    def test_status_names_a_disk_that_filled_up_and_down_works(self, new_cluster, scratch):
        with host.own_file_system(scratch / "filling", "6G") as state, new_cluster(KUBEVIRTCI_STATE_DIR=state) as cluster:
            cluster.up()
            host.run("mount", "-o", f"remount,size={shutil.disk_usage(state).used + (64 << 20)}", state)
            filling = cluster.kci("ssh", "node01", "sudo dd if=/dev/zero of=/var/filler bs=1M count=2000 oflag=direct", status=1, timeout=300)
            assert "no space left" in filling.stderr
            [problem] = [problem for problem in cluster.report("status", status=3)["problems"] if "no space left" in problem]
            assert str(state) in problem
            cluster.down()
            assert cluster.leftovers() == []


class TestSecrets:
    PASSWORD = "a-password-that-must-not-leak"

    @pytest.fixture(scope="class")
    def settings(self, pool):
        """The state folder is open to all, so that only kci's own modes keep others out."""
        state = Path(tempfile.mkdtemp(prefix="kci-test-"))
        state.chmod(0o755)
        yield {**DRA, "KUBEVIRTCI_STATE_DIR": state}
        pool.close()
        host.remove_tree(state)

    def collect_logs(self, cluster, folder):
        """Returns each file's text, once none is seen to hold a secret."""
        cluster.kci("logs", folder)
        files = {str(file.relative_to(folder)): file.read_text(errors="replace") for file in folder.rglob("*") if file.is_file()}
        keys = cluster.folder / "secrets"
        secrets = [self.PASSWORD, "PRIVATE KEY-----", yaml.safe_load((keys / "admin.conf").read_text())["users"][0]["user"]["client-key-data"]]
        secrets += [(keys / name).read_text().splitlines()[1] for name in ("ssh_client", "ssh_host")]
        assert [name for name, text in files.items() if any(secret in text for secret in secrets)] == []
        return files

    def test_another_user_can_open_no_key_disk_or_socket(self, cluster):
        if os.geteuid() != 0:
            pytest.skip("it takes root to act as another user")
        public = host.write_files(cluster.state, {"public": ""}) / "public"
        public.chmod(0o644)
        files = [file for file in cluster.folder.rglob("*") if not file.is_dir()]
        assert {"ssh_client", "kubeconfig", "root.qcow2", "nvme-0.raw", "qmp.sock"} <= {file.name for file in files}
        opened = host.run("sh", "-c", 'for file; do if [ -r "$file" ] || [ -w "$file" ]; then echo "$file"; fi; done', "sh", public, *files,
                          user=NOBODY, group=NOBODY, extra_groups=[], cwd="/").stdout
        assert opened.splitlines() == [str(public)]

    def test_logs_of_a_healthy_cluster_hold_its_objects_and_no_secret(self, cluster, kube, make, tmp_path):
        pod = make.pod("talker", "nvme-probe", claims=["collected"])
        pod["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": self.PASSWORD}]
        kube.complete(core("Secret", "private", stringData={"password": self.PASSWORD}), make.claim("collected"), pod)
        files = self.collect_logs(cluster, tmp_path / "logs")
        assert files["missing.txt"] == ""
        expected = {"node01/journal.log": "kubelet", "node01/pods.log": "address=0000:", "resourceslices.yaml": "nvme-1",
                    "resourceclaims.yaml": "collected", "events.yaml": "talker", "pods.yaml": "talker",
                    "node01/generated/etc/kubernetes/kubelet.conf.d/50-dra.conf": "DynamicResourceAllocation"}
        assert [name for name, text in expected.items() if text not in files[name]] == []
        assert json.loads(files["cluster.json"])["stage"] == "running" and "node01/console.log" in files

    def test_the_driver_uses_a_token_that_replaces_its_first(self, cluster, kube):
        pod = driver.pod(cluster)

        def give_token(account, namespace):
            cluster.ssh(f"tee /var/lib/kubelet/pods/{pod['metadata']['uid']}/volumes/*projected/*/token >/dev/null",
                        input=kube.run("create", "token", account, f"--namespace={namespace}").stdout)

        def refused_as_another():
            give_token("default", "default")  # each time, since the kubelet puts its own back
            kube.delete("resourceslices", "--all")
            return "system:serviceaccount:default:default" in driver.log(cluster)

        kube.until("the driver to act as the other account", refused_as_another)
        give_token(pod["spec"]["serviceAccountName"], DRIVER_NAMESPACE)
        kube.await_offered(*BOTH_DEVICES)
        assert driver.pod(cluster)["status"]["containerStatuses"] == pod["status"]["containerStatuses"]

    # Last, because it leaves the cluster without its API server.
    def test_status_and_logs_explain_a_half_dead_cluster(self, cluster, tmp_path):
        cluster.ssh("rm /etc/kubernetes/manifests/kube-apiserver.yaml")
        waiting.until("the API server to end", lambda: not cluster.ssh("pidof kube-apiserver", status=None))
        assert "on node01, not running: kube-apiserver" in cluster.report("status", status=3)["problems"]
        files = self.collect_logs(cluster, tmp_path / "logs")
        assert "kubelet" in files["node01/journal.log"] and "nodes.yaml" in files["missing.txt"]
