"""`up`, `status` and `down` on their bad days."""

import json
import shutil
import signal
import socket
import subprocess

import pytest
from sandbox import STAND_INS, wait_until


@pytest.fixture
def lab(kci_with_image):
    return kci_with_image


def test_status_tells_absent_broken_and_dead_apart(lab):
    assert lab.report("status", status=4)["state"] == "absent"
    lab.pretend_cluster()
    assert lab.report("list")[0]["state"] == "running"
    alive = lab.report("status", status=3)
    assert alive["state"] == "broken" and alive["nodes"][0]["running"]
    assert "SSH on node01" in alive["problems"][0]
    lab.end_processes()
    dead = lab.report("status", status=3)
    assert dead["state"] == "stopped" and not dead["nodes"][0]["running"]


def test_up_goes_on_when_a_build_has_replaced_its_program(lab):
    replacing = '/bin/cp "$0" kci; exec 3<kci; /bin/rm kci; /bin/cp "$0" kci; exec /proc/self/fd/3 "$@"'
    lab.failed_up(wrapper=["/bin/sh", "-c", replacing])


def test_a_stored_process_number_is_never_trusted(lab):
    lab.pretend_cluster()
    lab.end_processes()
    with subprocess.Popen(["sleep", "120"]) as stranger:
        try:
            (lab.folder() / "node01/qemu.lock").write_text(str(stranger.pid))
            assert (lab.folder() / "node01/qmp.sock").is_socket()
            assert lab.report("status", status=3)["state"] == "stopped"
            lab.failed_up()
            lab.run("down")
            assert stranger.poll() is None
        finally:
            stranger.kill()


@pytest.mark.parametrize("kci", ["d" * 150, "my lab,v2"], ids=["long", "space-and-comma"], indirect=True)
def test_an_awkward_path_works(lab):
    name = "n" * 63
    lab.failed_up("--retain", "--prefix", name, KUBEVIRTCI_QEMU=shutil.copy(STAND_INS / "qemu", lab.root))
    assert (lab.folder(name) / "node01/qmp.sock").is_socket()
    assert (lab.folder(name) / "hub/node01-eth0.sock").is_socket()
    lab.run("--prefix", name, "down")
    assert lab.leftovers() == []


@pytest.mark.parametrize("stage", ["cluster.json", "hub/qemu.lock", "node01/console.log"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["int", "term"])
def test_an_interrupted_up_cleans_up(lab, number, stage):
    up = lab.start("up", STAND_IN_NODE="silent")
    wait_until((lab.folder() / stage).exists)
    # Some of these arrive during the clean-up.
    wait_until(lambda: up.send_signal(number) or up.poll() is not None)
    lab.finish(up, 128 + number)
    assert lab.leftovers() == []


@pytest.mark.parametrize("stage", ["cluster.json", "hub/qmp.sock", "node01/console.log"])
@pytest.mark.parametrize("following", ["up", "down"])
def test_a_killed_up_needs_no_repair(lab, stage, following):
    up = lab.start("up", STAND_IN_NODE="silent")
    wait_until((lab.folder() / stage).exists)
    up.kill()
    lab.finish(up, -signal.SIGKILL)
    assert "interrupted" in lab.run("status", status=3).stdout
    if following == "up":
        lab.failed_up()
    else:
        lab.run("down")
    assert lab.leftovers() == []


@pytest.mark.parametrize("attempt", range(10))
def test_clusters_started_together_share_no_port(lab, attempt):
    for up in [lab.start("up", "--retain", "--prefix", name) for name in "ab"]:
        assert "panicked" in lab.finish(up, 1).stderr
    ports = [port for name in "ab" for use, port in lab.record(name)["nodes"][0]["ports"].items() if use != "dns"]
    assert len(set(ports)) == len(ports) > 2


def test_a_busy_fixed_port_is_reported_and_left_alone(lab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"port {port} is in use" in lab.refusal("up", f"--k8s-port={port}", status=1)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_dead_qemu_is_reported_with_its_status_and_words(lab):
    message = lab.run("up", status=1, STAND_IN_NODE="dies").stderr
    assert "QEMU of node01 exited with status 42" in message and "cannot set up guest memory" in message
    assert lab.leftovers() == []


@pytest.mark.parametrize("behaviour", ["silent", "mute"])
def test_a_stuck_qemu_ends_at_the_timeout(lab, behaviour):
    message = lab.run("up", "--timeout=4", status=1, STAND_IN_NODE=behaviour).stderr
    assert "timed out after 4 s" in message and "node01" in message and "console is empty" in message
    assert lab.leftovers() == []


@pytest.mark.parametrize("faults, boots_again, cause", [(0, 0, "the kernel of node01 panicked"), (2, 2, "the kernel of node01 panicked"),
                                                        (3, 2, "(Oops: int3) 3 times in a row. Use KVM, or set KUBEVIRTCI_QEMU")])
def test_only_a_crash_of_the_emulators_making_is_booted_again_and_at_most_twice(lab, tmp_path_factory, faults, boots_again, cause):
    folder = tmp_path_factory.mktemp("mistranslations")
    for number in range(faults):
        (folder / str(number)).touch()
    message = lab.run("up", status=1, STAND_IN_MISTRANSLATIONS=str(folder)).stderr
    assert message.count("Booting it again") == boots_again and cause in message
    assert lab.leftovers() == []


def test_a_qemu_without_nvme_is_named(lab):
    message = lab.refusal("up", status=1, KUBEVIRTCI_DRA="true", STAND_IN_LACKS="nvme")
    assert f"{STAND_INS / 'qemu'} lacks the device nvme. Set KUBEVIRTCI_QEMU" in message
    assert lab.report("doctor", STAND_IN_LACKS="nvme")["ok"]


@pytest.mark.parametrize("version, words, next_release", [("7.1.0", "7.2 or later", "7.2.0"), ("10.0.0", "cannot hot-plug NVMe", "10.0.1")])
def test_a_qemu_release_that_cannot_serve_is_named(lab, version, words, next_release):
    message = lab.refusal("up", status=1, STAND_IN_VERSION=version)
    assert version in message and words in message
    assert lab.report("doctor", STAND_IN_VERSION=next_release)["ok"]


def test_unusable_kvm_is_explained(kci):
    # The stand-in runs no test guest, so KVM is unusable on any host.
    reason = kci.run("plan", KUBEVIRTCI_ACCEL="auto").stderr.split("allowed more time: ")[1].splitlines()[0]
    assert "/dev/kvm" in reason or "vmx" in reason
    assert f"KUBEVIRTCI_ACCEL=kvm cannot be met: {reason}" in kci.refusal("up", KUBEVIRTCI_ACCEL="kvm")


def test_a_full_state_folder_is_named(lab):
    namespace = [shutil.which("unshare"), "--user", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"], check=False).returncode != 0:
        pytest.skip("a tiny file system needs user namespaces")
    (lab.root / "state").mkdir()
    script = f'{shutil.which("mount")} -t tmpfs -o size=1m tmpfs state && exec "$@"'
    tiny = [*namespace, "/bin/sh", "-c", script, "sh"]
    assert f"not enough space for {lab.root / 'state'}" in lab.refusal("up", status=1, wrapper=tiny)


def test_status_shows_a_node_that_ran_out_of_space(lab):
    lab.pretend_cluster(STAND_IN_RUN_STATE="io-error")
    assert f"node01 was paused when a write to {lab.folder()}/node01 failed" in lab.run("status", status=3).stdout
    lab.run("down")
    assert lab.leftovers() == []


def test_a_failed_up_keeps_its_logs(lab):
    message = lab.failed_up(ARTIFACTS=lab.root / "artifacts")
    logs = lab.root / "state/logs/k8s-1.34"
    assert str(logs / "node01/console.log") in message
    for folder in (logs, lab.root / "artifacts/kci-k8s-1.34"):
        assert "Kernel panic" in (folder / "node01/console.log").read_text()
        assert not any(b"PRIVATE KEY" in file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert lab.leftovers() == []


def test_retained_machines_are_private_and_stay_until_down(lab):
    lab.failed_up("--retain")
    assert "Run `kci down` first" in lab.run("up", status=1).stderr
    assert len(lab.processes()) == 3, "the node, its uplink and the hub"
    assert lab.folder().stat().st_mode & 0o077 == 0
    assert "is removed" in lab.run("down", KUBEVIRT_MEMORY_SIZE="lots").stderr
    assert "There is no cluster" in lab.run("down").stderr
    assert lab.leftovers() == []


def test_a_second_up_with_another_plan_shows_the_difference(lab):
    lab.pretend_cluster()
    before = lab.record(), lab.processes()
    message = lab.run("up", status=2, KUBEVIRTCI_DRA="true", KUBEVIRT_MEMORY_SIZE="3G").stderr
    assert "KUBEVIRTCI_DRA: was the default, now true" in message and "KUBEVIRT_MEMORY_SIZE: was 2G, now 3G" in message
    assert (lab.record(), lab.processes()) == before


def test_a_second_command_says_who_holds_the_cluster(lab):
    up = lab.start("up", STAND_IN_NODE="silent")
    wait_until((lab.folder() / "node01/console.log").exists)
    assert lab.report("status", status=3)["state"] == "starting"
    down = lab.start("down")
    assert f"held by process {up.pid}" in down.stderr.readline()
    up.terminate()
    lab.finish(down, 0)
    assert lab.leftovers() == []


def test_down_removes_a_cluster_whose_record_is_damaged(lab):
    lab.failed_up("--retain")
    (lab.folder() / "cluster.json").write_text(json.dumps(lab.record())[:100])
    assert "cluster.json" in lab.report("status", status=3)["problems"][0]
    lab.run("down")
    assert lab.leftovers() == []


def test_down_leaves_a_folder_that_kci_did_not_make(kci):
    notes = kci.write("state/clusters/k8s-1.34/notes", "mine")
    assert "is left alone" in kci.run("down", status=1).stderr
    assert notes.exists()


def test_down_finds_a_cluster_that_the_extra_arguments_named(lab):
    lab.environment["KUBEVIRT_PROVIDER_EXTRA_ARGS"] = "--prefix other --nvme 1G"
    lab.failed_up("--retain")
    assert "other is removed" in lab.run("down").stderr


def test_two_checkouts_never_share_a_cluster(lab):
    lab.failed_up("--retain", KUBEVIRTCI_CONFIG_PATH="one/_ci-configs")
    lab.run("down", KUBEVIRTCI_CONFIG_PATH="two/_ci-configs")
    assert [cluster["configPath"] for cluster in lab.report("list")] == [str(lab.root / "one/_ci-configs")]


def test_a_checkout_without_a_cluster_does_not_reach_that_of_the_binarys_checkout(lab):
    (lab.root / "one/build").mkdir(parents=True)
    (lab.root / "one/_ci-configs").mkdir()
    lab.binary = shutil.copy(lab.binary, lab.root / "one/build")
    lab.failed_up("--retain", KUBEVIRTCI_CONFIG_PATH="one/_ci-configs")
    (lab.root / "cluster-up").mkdir()
    assert "There is no cluster" in lab.run("down").stderr
    (lab.root / "cluster-up").rmdir()
    assert "is removed" in lab.run("down").stderr


def test_a_checkout_s_fork_does_not_take_a_name_that_would_lead_to_another_cluster(lab):
    for folder in ("cluster-up", "_ci-configs"):
        (lab.root / folder).mkdir()
    lab.failed_up("--retain", KUBEVIRTCI_CONFIG_PATH="_ci-configs")
    lab.failed_up("--retain", "--prefix", "taken")
    assert "the cluster taken exists" in lab.run("fork", "taken", status=1).stderr


def test_logs_overwrite_only_their_own_files(lab):
    lab.failed_up("--retain")
    lab.end_processes()
    mine = lab.write("project/pods.yaml", "mine")
    assert "pods.yaml, which kci did not write" in lab.run("logs", "project", status=2).stderr
    mine = mine.rename(mine.with_name("notes.yaml"))
    for _ in range(2):
        lab.run("logs", "project")
    assert mine.read_text() == "mine" and "Kernel panic" in (lab.root / "project/node01/console.log").read_text()


def test_prune_leaves_folders_that_kci_did_not_make(lab):
    mine = [lab.write(f"cache/images/{name}/photo", "mine") for name in ("photos-imported-2020", "backup-0123456789abcdef")]
    assert [entry["name"] for entry in lab.report("image", "prune", "--all")] == ["k8s-1.34-imported-1.34"]
    assert all(file.exists() for file in mine)


def test_status_shows_a_stop_that_did_not_finish(lab):
    lab.pretend_cluster()
    (lab.folder() / "cluster.json").write_text(json.dumps(lab.record() | {"stage": "stopped"}))
    assert "`kci stop` has not finished" in lab.report("status", status=3)["problems"][0]
    lab.end_processes()
    assert lab.report("status", status=3)["state"] == "stopped"


def test_ports_says_that_up_has_not_got_far_enough(lab):
    lab.start("up", STAND_IN_NODE="silent")
    wait_until((lab.folder() / "node01/console.log").exists)
    assert "has not got as far as node01" in lab.run("ports", status=1).stderr


def test_start_takes_the_qemu_that_is_set_and_needs_the_fixed_port(lab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    lab.pretend_cluster(KUBEVIRT_PROVIDER_EXTRA_ARGS=f"--k8s-port {port}")
    lab.end_processes()
    other = lab.write("home/other-qemu", (STAND_INS / "qemu").read_text())
    other.chmod(0o755)
    with socket.create_server(("127.0.0.1", port)):
        assert f"port {port} is in use" in lab.run("start", status=1, KUBEVIRTCI_QEMU="~/other-qemu").stderr
    assert lab.record()["qemu"] == str(other)
    assert not lab.report("status", status=3)["nodes"][0]["running"]


@pytest.mark.parametrize("command", [["node", "add"], ["start"]])
def test_nodes_that_do_not_fit_the_host_are_refused(lab, command):
    lab.pretend_cluster()
    record = lab.record()
    record["guest"]["machine"]["memory"] = 1 << 50
    (lab.folder() / "cluster.json").write_text(json.dumps(record))
    if command == ["start"]:
        lab.end_processes()
    assert "Lower KUBEVIRT_MEMORY_SIZE" in lab.run(*command, status=1).stderr
    assert lab.record() == record


def test_up_counts_the_memory_of_other_running_clusters(lab):
    lab.pretend_cluster()
    record = lab.record()
    record["guest"]["machine"]["memory"] = 1 << 50
    (lab.folder() / "cluster.json").write_text(json.dumps(record))
    assert "your other clusters (k8s-1.34) have" in lab.run("--prefix", "second", "up", status=1).stderr
    assert not lab.folder("second").exists()
    lab.end_processes()
    assert lab.report("--prefix", "second", "doctor")["ok"]


def test_a_global_kubeconfig_that_cannot_be_written_is_refused_first(lab):
    assert "GLOBAL_KUBECONFIG=" in lab.refusal("up", GLOBAL_KUBECONFIG=lab.root)


def test_a_failed_start_leaves_a_stopped_cluster_stopped(lab):
    lab.pretend_cluster()
    lab.end_processes()
    lab.run("stop")
    assert "/absent does not run" in lab.run("start", status=1, KUBEVIRTCI_QEMU="/absent").stderr
    status = lab.report("status", status=3)
    assert (status["state"], status["problems"]) == ("stopped", [])
    lab.run("snapshot", "save", "cold")


def test_a_start_that_runs_out_of_time_powers_nothing_off(lab):
    lab.pretend_cluster()
    before = lab.processes()
    assert "timed out after 1 s" in lab.run("start", "--timeout=1", status=1).stderr
    assert lab.processes() == before


@pytest.mark.parametrize("command", [["ports"], ["kubeconfig"], ["snapshot", "list"], ["list"], ["logs", "collected"]], ids=" ".join)
def test_a_command_that_reads_leaves_a_pending_change_alone(lab, command):
    lab.pretend_cluster()
    record = lab.record() | {"pending": {"kind": "snapshot restore", "snapshot": "half"}}
    (lab.folder() / "cluster.json").write_text(json.dumps(record))
    before = lab.processes()
    said = lab.run(*command).stderr
    assert (lab.record(), lab.processes()) == (record, before)
    assert ("a snapshot restore was interrupted. `kci start` finishes it" in said) == (command == ["ports"])


def test_a_cache_of_a_newer_kci_does_not_keep_up_from_a_cluster_that_exists(lab):
    lab.pretend_cluster()
    (facts,) = lab.root.glob("cache/images/*/image.json")
    facts.write_text('{"version": 99}')
    assert "Starting the nodes" in lab.run("up", "--timeout=1", status=1).stderr
    assert "Use a newer kci" in lab.run("--prefix", "new", "up", status=1).stderr
