"""The device lab: hardware that changes and fails, who holds what, and what KubeVirt reads."""

import json
import re
from contextlib import ExitStack

import pytest

from harness import driver, images, waiting
from harness.cluster import BOTH_DEVICES
from harness.host import require_program
from harness.kube import main_status, serials
from harness.manifests import DRIVER, KEEP_DATA

METADATA = f"{DRIVER}-metadata.json"
KUBEVIRT_1_8 = "/var/run/dra-device-attributes"
KUBEVIRT_1_9 = "/var/run/kubernetes.io/dra-device-attributes"
# As docs/driver.md promises.
SLICE_RETURNS_WITHIN = 120


class TestHardware:
    def test_fail_and_heal_reach_a_pod_that_keeps_the_device_open(self, cluster, kube, make):
        def await_last_line(start):
            kube.until(f"the probe to say '{start}'", lambda: kube.logs("watcher").strip().rpartition("\n")[2].startswith(start))

        kube.start(make.claim("disk", serial="nvme-0"), make.pod("watcher", "exec nvme-probe --watch", claims=["disk"]))
        await_last_line("nvme-0 ok")
        with driver.failed_device(cluster, "nvme-0"):
            assert kube.offered() == ["nvme-1"]
            row = cluster.devices()["nvme-0"]
            assert (row["health"], row["pods"]) == ("Unhealthy", ["default/watcher"])
            await_last_line("nvme-0 error")
            kube.await_health("watcher", "Unhealthy")
        assert kube.offered() == BOTH_DEVICES
        await_last_line("nvme-0 ok")
        kube.await_health("watcher", "Healthy")

    def test_a_pending_pod_starts_after_add_and_then_blocks_remove(self, cluster, kube, make):
        kube.create(make.claim("third", serial="nvme-2"), make.pod("waiting", claims=["third"]))
        kube.await_unschedulable("waiting")
        assert "Its selector is false for every device" in cluster.report("devices", "--pod", "default/waiting")["pending"]
        with driver.added_devices(cluster, 1, "--size", "32M") as added:
            assert added == ["nvme-2"]
            kube.await_phase("Running", "waiting")
            assert re.search(f"^nvme-2 address=.* size={32 << 20} ", kube.exec("waiting", "nvme-probe --check-write"))
            assert "default/waiting" in cluster.kci("device", "remove", "node01", "nvme-2", status=1).stderr
            assert kube.offered() == [*BOTH_DEVICES, "nvme-2"]
            assert cluster.devices()["nvme-2"]["health"] == "Healthy"
        assert kube.offered() == BOTH_DEVICES
        assert len(cluster.ssh("lspci -d 1b36:0010").splitlines()) == 2

    def test_remove_withdraws_a_device_before_it_asks_the_guest_to_let_go(self, cluster, kube):
        def guest_was_asked():
            return cluster.unplug_requests() > earlier_requests

        def driver_was_told():
            return added in cluster.ssh("ls /var/lib/kci/lab/failed").split()

        added = cluster.kci("device", "add", "node01").stdout.strip()
        earlier_requests = cluster.unplug_requests()
        with ExitStack() as running:
            # A frozen driver cannot change its slice, which holds open a gap of less than a second.
            with driver.frozen(cluster):
                remove = running.enter_context(cluster.in_background("device", "remove", "node01", added))
                waiting.until("the removal to begin", lambda: remove.poll() is not None or driver_was_told() or guest_was_asked())
                waiting.throughout("the guest keeps a device that is still offered", lambda: not guest_was_asked(), 10)
                assert added in kube.offered()
            said = remove.communicate()[0]
            assert remove.returncode == 0, said
        assert guest_was_asked() and not driver_was_told()
        assert kube.offered() == BOTH_DEVICES

    def test_a_new_claim_reads_the_last_holders_data_only_without_wipe(self, cluster, kube, make):
        def data_after(options, parameters=None):
            [said] = kube.complete(make.template("disk", serial="nvme-1", parameters=parameters), make.pod("user", options, templates=["disk"]))
            cluster.tidy()
            return said.rpartition("data=")[2].strip()

        assert data_after("nvme-probe --write private && nvme-probe --read") == "private"
        assert data_after("nvme-probe --read", KEEP_DATA) == "private"
        assert data_after("nvme-probe --read") == ""


class TestWhoHoldsWhat:
    def test_devices_shows_a_pods_device_in_kubevirts_shape(self, cluster, kube, make):
        [pod] = kube.start(make.template("disk", serial="nvme-1"), make.pod("holder", templates=["disk"]))
        claim = pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"]
        address = kube.exec("holder", "echo $KCI_NVME_1").strip()
        view = cluster.report("devices", "--pod", "default/holder")
        [row] = view["devices"]
        [status] = view["deviceStatus"]["hostDeviceStatuses"]
        details = status["deviceResourceClaimStatus"]
        assert (status["name"], details["name"], details["resourceClaimName"]) == ("disk", "nvme-1", claim)
        assert details["deviceAttributes"]["pciAddress"] == {"string": address}
        table = [line.split() for line in cluster.kci("devices").stdout.splitlines()]
        assert ["node01", "nvme-1", address, row["uuid"], "Healthy", f"default/{claim}", "default/holder"] in table

        [reported] = kube.until("status.devices", lambda: kube.get("resourceclaim", claim)["status"].get("devices"))
        assert reported["data"] == {"serial": "nvme-1", "pciAddress": address, "uuid": row["uuid"]}
        assert [(item["type"], item["status"]) for item in reported["conditions"]] == [("Ready", "True")]

    def test_history_names_the_device_of_a_failed_pod_whose_claim_is_gone(self, cluster, kube, make):
        kube.create(make.template("disk"), make.pod("doomed", "nvme-probe; exit 1", templates=["disk"]))
        kube.await_phase("Failed", "doomed")
        kube.until("the claim to go", lambda: not kube.named("resourceclaims"))
        cluster.await_released()
        [entry] = cluster.report("devices", "--history", "--pod", "default/doomed")["history"]
        assert [entry["serial"]] == serials(kube.logs("doomed")) and entry["releasedAt"]

    def test_watch_prints_again_at_a_change(self, cluster):
        def await_line(text):
            assert any(text in line for line in watch.stdout), f"the watch never showed {text}"

        with cluster.in_background("devices", "--watch", limit=waiting.DEADLINE) as watch:
            await_line("nvme-1")
            with driver.failed_device(cluster, "nvme-1"):
                await_line("Unhealthy")

    def test_the_metadata_file_is_where_kubevirt_1_8_and_1_9_look(self, kube, make):
        [pod] = kube.start(make.claim("named", serial="nvme-0"), make.template("made", serial="nvme-1"),
                           make.pod("launcher", claims=["named"], templates=["made"]))
        generated = pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"]
        for index, claim, folder in [(0, "named", "resourceclaims/named"), (1, generated, "resourceclaimtemplates/made")]:
            old, new = f"{KUBEVIRT_1_8}/{claim}/disk/{METADATA}", f"{KUBEVIRT_1_9}/{folder}/disk/{METADATA}"
            address, text = kube.exec("launcher", f"cmp {old} {new} && echo $KCI_NVME_{index} && cat {new}").split("\n", 1)
            metadata = json.loads(text)
            assert (metadata["kind"], metadata["metadata"]["name"]) == ("DeviceMetadata", claim)
            assert metadata.get("podClaimName") == [None, "made"][index]
            [device] = metadata["requests"][0]["devices"]
            assert device["attributes"]["resource.kubernetes.io/pciBusID"] == {"string": address}

    def test_qemu_in_a_pod_attaches_the_device_that_the_metadata_names(self, cluster, kube, make):
        qemu = require_program("qemu-system-x86_64")
        image = images.load_qemu(cluster)
        script = rf"""set -e; id -u
            address=$(tr -d ' \n' <{KUBEVIRT_1_9}/resourceclaims/vm/disk/{METADATA} | sed 's/.*pciBusID":{{"string":"\([^"]*\)".*/\1/')
            printf 'info pci\nquit\n' | {qemu} -accel tcg -machine q35 -m 64 -S -nodefaults -display none -L /firmware \
                -device vfio-pci,host=$address -monitor stdio"""
        [said] = kube.complete(make.claim("vm"), make.pod("launcher", script, claims=["vm"], image=image))
        assert said.split()[0] == "107" and "PCI device 1b36:0010" in said


class TestMishaps:
    def test_the_slice_returns_without_a_driver_restart(self, cluster, kube):
        def driver_identity():
            pod = driver.pod(cluster)
            return pod["metadata"]["uid"], main_status(pod)["restartCount"]

        before = driver_identity()
        for _ in range(2):
            kube.delete("resourceslices", "--all")
            kube.await_offered(*BOTH_DEVICES, timeout=SLICE_RETURNS_WITHIN)
            driver.restart_kubelet(cluster)
            kube.await_offered(*BOTH_DEVICES, timeout=SLICE_RETURNS_WITHIN)
        assert cluster.verify()["ok"]
        assert (driver_identity(), kube.offered()) == (before, BOTH_DEVICES)

    def test_a_force_deleted_pods_device_is_not_given_twice(self, cluster, kube, make):
        kube.start(make.template("only", serial="nvme-0"), make.pod("slow", "trap '' TERM; nvme-probe --watch; true", templates=["only"]))
        # The fault holds open a gap that would otherwise last a few seconds.
        with driver.fault(cluster, "unprepare"):
            kube.force_delete("slow")
            kube.create(make.pod("next", "nvme-probe", templates=["only"]))
            kube.await_event("next", "is still prepared for claim default/slow")
            assert kube.phase("next") == "Pending"
        kube.hasten_retry("next")
        assert serials(*kube.results("next")) == ["nvme-0"]

    def test_cdi_is_on_and_a_pod_has_only_what_it_claimed(self, cluster, kube, make):
        assert "enable_cdi = true" in cluster.ssh("containerd config dump")
        look = "nvme-probe; ls /dev/nvme* /dev/vfio/* 2>/dev/null; true"
        claimant, bystander = kube.complete(make.template("disk", serial="nvme-1"), make.pod("claimant", look, templates=["disk"]),
                                            make.pod("bystander", look))
        assert serials(claimant) == ["nvme-1"]
        assert [len(re.findall("^/dev/", said, re.MULTILINE)) for said in (claimant, bystander)] == [2, 0]

    def test_a_damaged_checkpoint_is_reported_and_the_device_stays_held(self, cluster, kube, make):
        kube.start(make.claim("busy", serial="nvme-0"), make.pod("holder", claims=["busy"]))
        cluster.ssh(f"truncate --size $(($(stat -c %s {driver.CHECKPOINT}) / 2)) {driver.CHECKPOINT}")
        driver.restart(cluster)
        assert f"{driver.CHECKPOINT} is damaged" in driver.log(cluster)
        assert main_status(driver.pod(cluster))["restartCount"] == 0
        assert cluster.ssh("jq -r '.devices[].holder.claimName' /var/lib/kci/driver/devices.json").split() == ["busy", "null"]
        assert kube.probe("holder") == ["nvme-0"]
