"""What lasts through stop and start, reboots and snapshots."""

import base64
import os
import re
import signal
import time

import pytest
import yaml

from harness import clock, driver, host, markers, waiting
from harness.cluster import BOTH_DEVICES, DRA
from harness.manifests import core

KUBELET_CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"


def expired_certificate(folder, key, subject):
    """A client's, signed by the folder's ca.pem."""
    host.write_files(folder, {"key.pem": key})
    request = host.run("openssl", "req", "-new", "-key", "key.pem", "-subj", subject, "-addext", "extendedKeyUsage=clientAuth", cwd=folder).stdout
    return host.run(host.require_program("faketime"), "-f", "-3d", "openssl", "x509", "-req", "-CA", "ca.pem", "-set_serial", 22, "-days", 1,
                    "-copy_extensions", "copy", input=request, cwd=folder).stdout


class TestRestarts:
    @pytest.fixture(scope="class")
    def settings(self):
        return {**DRA, "KUBEVIRT_PROVIDER_EXTRA_ARGS": "--nvme 64M " * 4}

    def test_a_second_up_changes_nothing(self, cluster):
        before = cluster.processes()
        changed = cluster.kci("up", "--memory", "3G", "--dra=false", status=2).stderr
        assert "KUBEVIRTCI_DRA: was true, now false" in changed and "KUBEVIRT_MEMORY_SIZE: was the default, now 3" in changed
        omitted = cluster.kci("up", variables={"KUBEVIRTCI_DRA": ""}, status=2).stderr
        assert "KUBEVIRTCI_DRA: was true, now the default" in omitted
        assert cluster.up() == "existing"
        assert cluster.processes() == before

    @pytest.mark.parametrize("command", ["start", "up"])
    def test_running_out_of_time_leaves_a_running_cluster_alone(self, cluster, command):
        before = sorted(cluster.processes()), cluster.boot_id()
        done = cluster.kci(command, "--timeout", 1, status=None)
        # A fast host checks the whole cluster within the second.
        assert done.returncode == 0 or (done.returncode == 1 and "timed out after 1 s" in done.stderr), done.stderr
        assert (sorted(cluster.processes()), cluster.boot_id()) == before
        assert cluster.report("status")["state"] == "running"

    def test_a_node_that_is_not_added_in_time_is_taken_away_again(self, cluster, kube):
        before = sorted(cluster.processes())
        assert "timed out after 5 s" in cluster.kci("node", "add", "--timeout", 5, status=1).stderr
        assert cluster.report("status")["state"] == "running"
        assert list(kube.named("nodes")) == ["node01"]
        assert not (cluster.folder / "node02").exists()
        assert sorted(cluster.processes()) == before

    def test_markers_and_hardware_changes_survive_stop_and_start(self, cluster, kube):
        markers.write(cluster, "stopped")
        with driver.added_devices(cluster, 1), driver.failed_device(cluster, "nvme-3"):
            before = cluster.devices()
            try:
                cluster.kci("stop")
                assert cluster.report("status", status=3)["state"] == "stopped"
                assert cluster.processes() == []
            finally:
                cluster.kci("start")
            assert kube.offered() == ["nvme-0", "nvme-1", "nvme-2", "nvme-4"]
            assert cluster.devices() == before
        assert markers.read(cluster) == markers.everywhere("stopped")

    def test_claims_keep_their_devices_through_a_reboot_and_a_power_cut(self, cluster, kube, make):
        def assert_marks_return():
            cluster.kci("start")
            for serial in held:
                said = kube.until(f"the pod {serial} to come back", lambda: kube.exec(serial, "nvme-probe --read", status=None), waiting.AFTER_RETRY)
                assert re.findall(".* data=.*", said) == [f"{serial} data=mark-of-{serial}"]
                restarts[serial] += 1
                kube.await_restarts(serial, restarts[serial])

        held = ["nvme-1", "nvme-2"]
        restarts = dict.fromkeys(held, 0)
        kube.start(*(make.claim(serial, serial=serial) for serial in held),
                   *(make.pod(serial, claims=[serial], restartPolicy="Always") for serial in held))
        for serial in held:
            kube.exec(serial, f"nvme-probe --write mark-of-{serial}")

        first_boot = cluster.boot_id()
        cluster.ssh("systemctl --no-block --job-mode=replace-irreversibly start reboot.target", status=None)
        waiting.until("node01 to boot again", lambda: cluster.boot_id(status=None) not in ("", first_boot), 300)
        assert_marks_return()

        cluster.ssh("sync")
        for pid in cluster.processes():
            os.kill(pid, signal.SIGKILL)
        waiting.until("the cluster to read as stopped", lambda: cluster.report("status", status=None)["state"] == "stopped")
        assert_marks_return()

    def test_a_command_ends_when_its_node_is_reset(self, cluster):
        first_boot = cluster.boot_id()
        done = cluster.kci("ssh", "node01", "--", "sync; sleep 2; echo b | sudo tee /proc/sysrq-trigger >/dev/null", status=None, timeout=300)
        assert done.returncode != 0 and "SSH to node01" in done.stderr
        cluster.kci("start")
        assert cluster.boot_id() != first_boot

    def test_expired_certificates_are_named_with_a_remedy_that_works(self, cluster, kube, tmp_path):
        kube.apply(core("ConfigMap", "older-than-the-certificates"))
        admin = yaml.safe_load(cluster.ssh("cat /etc/kubernetes/admin.conf"))
        user = admin["users"][0]["user"]
        host.write_files(tmp_path, {"ca.pem": cluster.ssh("cat /etc/kubernetes/pki/ca.{crt,key}")})
        certificate = expired_certificate(tmp_path, base64.b64decode(user["client-key-data"]), "/O=kubeadm:cluster-admins/CN=kubernetes-admin")
        user["client-certificate-data"] = base64.b64encode(certificate.encode()).decode()
        cluster.kci("scp", "-", "node01:/etc/kubernetes/admin.conf", input=yaml.safe_dump(admin))
        key = cluster.ssh(f"cat {KUBELET_CERTIFICATE}").rpartition("-----END CERTIFICATE-----\n")[2] + "\n"
        cluster.ssh(f"cat >{KUBELET_CERTIFICATE}", input=expired_certificate(tmp_path, key, "/O=system:nodes/CN=system:node:node01") + key)

        said = cluster.kci("start", status=1).stderr
        assert re.search(r"certificates expired on \d{4}-\d\d-\d\d", said)
        cluster.kci(*re.search("kci (ssh node01 .*)", said)[1].split())
        cluster.kci("stop")
        assert "Renewing the expired certificate of the kubelet on node01" in cluster.kci("start").stderr
        assert "older-than-the-certificates" in kube.named("configmaps")


class TestSnapshots:
    @pytest.fixture(scope="class")
    def saved_at(self, shared_cluster):
        markers.write(shared_cluster, "saved")
        shared_cluster.kci("snapshot", "save", "marked")
        return time.monotonic()

    def test_restore_brings_back_the_markers_and_sets_the_clock(self, cluster, saved_at):
        boot = cluster.boot_id()
        markers.write(cluster, "later")
        waiting.until("the snapshot's clock to be clearly behind", lambda: time.monotonic() - saved_at > 2 * clock.TOLERANCE)
        cluster.kci("snapshot", "restore", "marked")
        clock.assert_in_step(cluster)
        assert cluster.boot_id() == boot, "it was booted, not resumed"
        assert markers.read(cluster) == markers.everywhere("saved")

    def test_save_refuses_a_held_device_and_names_the_pod(self, cluster, kube, make):
        kube.start(make.template("disk"), make.pod("holder", templates=["disk"]))
        assert "default/holder" in cluster.kci("snapshot", "save", "refused", status=1).stderr
        assert "refused" not in [snapshot["name"] for snapshot in cluster.report("snapshot", "list")]
        assert len(kube.probe("holder")) == 1
        assert kube.offered() == BOTH_DEVICES

    def test_after_a_killed_save_reading_commands_repair_nothing_and_start_does(self, cluster, kube):
        record = cluster.folder / "cluster.json"
        with cluster.in_background("snapshot", "save", "cut") as victim:
            assert any("✓ Unplugging" in line for line in victim.stdout)
        left = record.read_bytes(), sorted(cluster.processes())
        try:
            for command in (["ports"], ["ssh", "node01", "true"], ["devices"]):
                # The kill may have left the node paused, and then the command cannot succeed.
                done = cluster.kci(*command, variables={"KUBEVIRTCI_TIMEOUT": "60"}, status=None)
                assert "kci start" in done.stderr, command
                assert (record.read_bytes(), sorted(cluster.processes())) == left, command
            assert cluster.report("status", status=3)["state"] == "broken"
        finally:
            cluster.kci("start")
        assert cluster.report("status")["state"] == "running"
        assert kube.offered() == BOTH_DEVICES
        assert "kci start" not in cluster.kci("ports").stderr

    def test_one_with_damaged_memory_boots_from_its_disks(self, cluster, kube, saved_at):
        boot = cluster.boot_id()
        cluster.ssh(f"echo later >{markers.NODE_FILE}")
        os.truncate(cluster.folder / "snapshots/marked/node01-memory.zst", 8 << 20)
        assert "Booting from the saved disks" in cluster.kci("snapshot", "restore", "marked").stderr
        assert cluster.boot_id() != boot
        assert kube.offered() == BOTH_DEVICES
        assert markers.read(cluster) == markers.everywhere("saved")

    def test_list_and_rm(self, cluster, saved_at):
        assert [(snapshot["name"], snapshot["hasMemory"]) for snapshot in cluster.report("snapshot", "list")] == [("marked", True)]
        cluster.kci("snapshot", "rm", "marked")
        assert cluster.report("snapshot", "list") == []
        assert "there is no snapshot marked" in cluster.kci("snapshot", "restore", "marked", status=1).stderr
