"""What Kubernetes promises of DRA, on each provider. The numbers are those of the table in the docs."""

import re

import pytest

from harness import driver, waiting
from harness.cluster import BOTH_DEVICES
from harness.kube import serials, slice_devices
from harness.manifests import DRIVER, KEEP_DATA, container

PREPARE_FAILED = "FailedPrepareDynamicResources"
UPSTREAM = "https://github.com/kubernetes/kubernetes"
# How long the kubelet keeps the slices of an absent driver, from 1.33.
WIPING_DELAY = 30


def applies_from(first, minor):
    if minor < first:
        pytest.skip(f"it applies from Kubernetes 1.{first}")


def assert_check_passes(cluster, name):
    """`kci driver check` needs Kubernetes 1.31, so a test that uses it has a way of its own for 1.30."""
    report = cluster.report("driver", "check", "--only", name, timeout=1800)
    assert [check["result"] for check in report["checks"] if check["name"] == name] == ["passed"]


def await_unallocated(kube, claim):
    def is_free():
        status = kube.get("resourceclaim", claim).get("status", {})
        return not status.get("reservedFor") and not status.get("allocation")

    kube.until(f"the claim {claim} to be free", is_free)


def slice_uids(kube):
    return [item["metadata"]["uid"] for item in kube.get("resourceslices")["items"]]


def assert_kubelet_hides_health(cluster, pod, source):
    """The pod's status lists no device, although the driver's reports do reach the kubelet, as the other source of claims shows."""
    kube, make = cluster.kube, cluster.make
    other = "claim" if source == "template" else "template"
    kube.start(getattr(make, other)("witness", serial="nvme-1"), make.pod("witness", **{f"{other}s": ["witness"]}))
    with driver.failed_device(cluster, "nvme-1"):
        kube.await_health("witness", "Unhealthy")
    assert kube.health(pod) == []


class TestBehaviours:
    def test_01_a_node_has_one_stable_slice_that_it_owns(self, kube):
        [published] = kube.get("resourceslices")["items"]
        assert sorted(slice_devices(published)) == BOTH_DEVICES
        [owner] = published["metadata"]["ownerReferences"]
        assert (owner["kind"], owner["uid"]) == ("Node", kube.get("node", "node01")["metadata"]["uid"])
        waiting.throughout("the slice is unchanged", lambda: kube.get("resourceslices")["items"] == [published], 10)

    def test_02_init_and_regular_containers_see_the_device_and_the_parameters(self, kube, make):
        look = "nvme-probe && env"
        names = ["by-class", "by-claim"]
        kube.complete(make.device_class("keeping", parameters=KEEP_DATA),
                      make.template("by-class", device_class="keeping", serial="nvme-0"),
                      make.template("by-claim", device_class="keeping", serial="nvme-1", parameters={"wipe": True}),
                      *(make.pod(name, look, templates=[name], initContainers=[container("init", look, [name])]) for name in names))
        for index, (pod, wipe) in enumerate(zip(names, ["false", "true"])):
            for name in ("init", "main"):
                said = kube.logs(pod, "--container", name)
                assert serials(said) == [f"nvme-{index}"] and f"KCI_NVME_{index}_WIPE={wipe}" in said.splitlines()

    def test_03_a_container_gets_only_the_request_that_it_names(self, kube, make, minor):
        applies_from(31, minor)
        requests = {"left": "nvme-0", "right": "nvme-1"}
        kube.start(make.claim("pair", requests=requests),
                   make.pod("split", claims=["pair"], containers=[container(name, claims=[f"pair/{name}"]) for name in requests]))
        assert [kube.probe("split", name) for name in requests] == [["nvme-0"], ["nvme-1"]]

    def test_04_a_failing_prepare_is_retried(self, cluster, kube, make):
        with driver.fault(cluster, "prepare"):
            kube.create(make.template("disk"), make.pod("patient", "nvme-probe", templates=["disk"]))
            kube.await_event("patient", f"{PREPARE_FAILED}.*injected fault")
            assert kube.phase("patient") == "Pending"
        assert len(serials(*kube.results("patient", timeout=waiting.AFTER_RETRY))) == 1

    def test_04_a_hanging_prepare_holds_the_pod_back(self, cluster, kube, make):
        with driver.fault(cluster, "prepare", "delay", "--seconds", 600):
            kube.create(make.claim("hanging"), make.pod("patient", "nvme-probe", claims=["hanging"]))
            # The driver says this only when a call has hung until the kubelet gave it up.
            driver.await_log(cluster, "cannot prepare claim default/hanging: injected fault: prepare delay")
            kube.await_event("patient", PREPARE_FAILED)
            assert kube.phase("patient") == "Pending"
        assert len(serials(*kube.results("patient", timeout=waiting.AFTER_RETRY))) == 1

    def test_05_a_failing_unprepare_is_retried_across_a_kubelet_restart(self, cluster, kube, make):
        attempt = "cannot unprepare claim default/stuck"
        kube.start(make.claim("stuck", serial="nvme-0"), make.pod("leaving", claims=["stuck"]))
        with driver.fault(cluster, "unprepare"):
            kube.delete("pod", "leaving")
            driver.await_log(cluster, attempt)
            driver.restart_kubelet(cluster)
            assert cluster.devices()["nvme-0"]["claim"] == "default/stuck"
        cluster.await_released()
        assert "unprepared claim default/stuck" in driver.log(cluster)

    def test_06_three_pods_share_one_claim(self, kube, make):
        pods = ["one", "two", "three"]
        kube.start(make.claim("shared"), *(make.pod(name, claims=["shared"]) for name in pods))
        assert len(kube.get("resourceclaim", "shared")["status"]["reservedFor"]) == 3
        first, *others = (kube.probe(name) for name in pods)
        assert len(first) == 1 and others == [first, first]

    def test_07_five_pods_take_one_device_in_turn(self, kube, make):
        def running():
            return [name for name, pod in kube.named("pods").items() if name in queue and pod["status"]["phase"] == "Running"]

        queue = {f"turn-{number}" for number in range(5)}
        kube.create(make.template("only", serial="nvme-0"), *(make.pod(name, templates=["only"]) for name in queue))
        while queue:
            [name] = kube.until("the next pod to run", running, waiting.AFTER_RETRY)
            assert kube.probe(name) == ["nvme-0"]
            kube.delete("pod", name)
            queue.remove(name)

    def test_09_a_template_claim_goes_when_its_pod_completes(self, kube, make):
        [said] = kube.complete(make.template("disk"), make.pod("brief", "nvme-probe", templates=["disk"]))
        assert len(serials(said)) == 1
        kube.await_gone("resourceclaims", kube.get("pod", "brief")["status"]["resourceClaimStatuses"][0]["resourceClaimName"])

    def test_10_a_crashing_container_keeps_its_claim(self, cluster, kube, make):
        kube.create(make.template("disk"), make.pod("crashing", "nvme-probe; exit 1", templates=["disk"], restartPolicy="Always"))
        [claim] = kube.until("the claim", lambda: kube.named("resourceclaims"))
        kube.await_restarts("crashing", 2)
        assert [row["claim"] for row in cluster.devices().values() if row["pods"] == ["default/crashing"]] == [f"default/{claim}"]

    def test_11_a_standalone_claim_is_freed_and_remains(self, kube, make):
        kube.create(make.claim("ends"), make.claim("deleted"), make.pod("ends", "nvme-probe", claims=["ends"]), make.pod("deleted", claims=["deleted"]))
        kube.await_phase("Succeeded", "ends")
        kube.await_phase("Running", "deleted")
        assert kube.get("resourceclaim", "deleted")["status"]["allocation"]
        kube.delete("pod", "deleted")
        for claim in ("ends", "deleted"):
            await_unallocated(kube, claim)

    def test_12_a_failed_pod_releases_its_claims(self, cluster, kube, make, minor):
        # Left to choose, the 1.30 scheduler gives both claims of one pod the same device.
        first, second = BOTH_DEVICES if minor == 30 else (None, None)
        kube.create(make.claim("named", serial=first), make.template("made", serial=second),
                    make.pod("failing", "nvme-probe; exit 1", claims=["named"], templates=["made"]))
        kube.await_phase("Failed", "failing")
        assert serials(kube.logs("failing")) == BOTH_DEVICES
        await_unallocated(kube, "named")
        kube.until("the template's claim to go", lambda: list(kube.named("resourceclaims")) == ["named"])
        cluster.await_released()

    def test_13_a_force_deleted_pods_claim_is_unprepared(self, cluster, kube, make):
        kube.start(make.claim("forced"), make.pod("forced", claims=["forced"]))
        kube.force_delete("forced")
        cluster.await_released()
        assert "unprepared claim default/forced" in driver.log(cluster)

    def test_14_a_claim_made_again_under_its_old_name_waits_for_the_old_one(self, cluster, kube, make, minor):
        applies_from(34, minor)
        objects = make.claim("reborn"), make.pod("reborn", claims=["reborn"])
        kube.start(*objects)
        with driver.fault(cluster, "unprepare"):
            kube.force_delete("reborn")
            kube.delete("resourceclaim", "reborn")
            kube.await_gone("resourceclaims", "reborn")
            kube.create(*objects)
            kube.await_event("reborn", PREPARE_FAILED)
            assert kube.phase("reborn") == "Pending"
        kube.hasten_retry("reborn")
        kube.await_phase("Running", "reborn")
        assert len(kube.probe("reborn")) == 1

    def test_15_a_pod_that_bypasses_the_scheduler_stays_pending(self, kube, make):
        kube.create(make.claim("unallocated"), make.pod("bypass", claims=["unallocated"], nodeName="node01"))
        kube.await_event("bypass", PREPARE_FAILED)
        assert kube.phase("bypass") == "Pending"
        assert not kube.get("resourceclaim", "unallocated").get("status", {}).get("allocation")

    def test_16_a_pod_runs_once_its_class_is_put_right(self, kube, make):
        pods = ["missing", "mismatched"]
        kube.create(make.device_class("mismatched", serial="nvme-7"), *(make.template(name, device_class=name) for name in pods),
                    *(make.pod(name, "nvme-probe", templates=[name]) for name in pods))
        for name in pods:
            kube.await_unschedulable(name)
        kube.create(make.device_class("missing", serial="nvme-0"))
        kube.apply(*make.device_class("mismatched", serial="nvme-1"))
        assert [serials(said) for said in kube.results(*pods)] == [["nvme-0"], ["nvme-1"]]

    def test_16_a_pod_runs_once_the_driver_is_there(self, cluster, kube, make, minor):
        with driver.stopped(cluster):
            kube.await_offered()
            kube.create(make.template("disk"), make.pod("early", "nvme-probe", templates=["disk"]))
            kube.await_unschedulable("early")
        if minor < 32:
            # Until kubernetes/pull/126807 a new slice wakes no pod, and the scheduler looks again only after five minutes.
            kube.await_offered(*BOTH_DEVICES)
            kube.run("annotate", "pod", "early", "retry=now")
        assert len(serials(*kube.results("early", timeout=waiting.AFTER_RETRY))) == 1

    def test_17_a_selector_on_an_absent_attribute_is_a_runtime_error(self, kube, make, minor):
        applies_from(31, minor)
        kube.create(make.claim("faulty", selector=f'device.attributes["{DRIVER}"].absent == "x"'), make.pod("faulty", claims=["faulty"]))
        kube.await_unschedulable("faulty", "CEL runtime error")
        assert "nodeName" not in kube.get("pod", "faulty")["spec"]

    def test_18_a_pod_made_while_the_kubelet_is_away_runs(self, cluster, kube, make):
        with driver.saying_again(cluster):
            try:
                cluster.ssh("systemctl stop kubelet")
                kube.create(make.template("disk"), make.pod("meanwhile", "nvme-probe", templates=["disk"]))
            finally:
                cluster.restart_kubelet()
        assert len(serials(*kube.results("meanwhile", timeout=waiting.AFTER_RETRY))) == 1

    def test_19_a_restarted_driver_registers_again(self, cluster, kube, make, minor):
        if minor > 30:
            return assert_check_passes(cluster, "driver-restart")
        driver.restart(cluster)
        kube.await_offered(*BOTH_DEVICES)
        [said] = kube.complete(make.template("disk"), make.pod("after", "nvme-probe", templates=["disk"]))
        assert len(serials(said)) == 1

    def test_19_the_slice_outlasts_a_short_absence_of_the_driver(self, cluster, kube, minor):
        applies_from(33, minor)
        before = kube.until("the slice", lambda: slice_uids(kube))
        driver.restart_process(cluster)
        waiting.throughout("the slice is the same", lambda: slice_uids(kube) == before, WIPING_DELAY)

    def test_20_the_slices_of_a_stopped_driver_are_deleted_and_return_whole(self, cluster, kube, minor):
        before = kube.until("the slice", kube.published)
        if minor > 30:
            assert_check_passes(cluster, "removal")
        else:
            with driver.stopped(cluster):
                kube.until("the slices to go", lambda: not slice_uids(kube))
        assert kube.until("the slice", kube.published) == before

    def test_21_a_quota_limits_claims(self, kube, make, minor):
        applies_from(31, minor)
        kube.set_quota("count/resourceclaims.resource.k8s.io", "1")
        kube.create(make.claim("allowed"))
        assert "exceeded quota" in kube.create(make.claim("surplus"), status=1).stderr

    def test_22_a_new_claim_listed_after_a_prepared_one_is_prepared(self, cluster, kube, make, minor):
        kube.start(make.claim("prepared"), make.claim("new"), make.pod("first", claims=["prepared"]))
        kube.create(make.pod("second", "nvme-probe", claims=["prepared", "new"]))
        if minor == 34:
            # The kubelet skips the second claim and then misses it. Any other outcome fails, a fixed kubelet included.
            kube.await_event("second", "unable to get claim info for ResourceClaim new")
            assert not re.search(r"claim default/new\b", driver.log(cluster)), "the driver was asked for the claim"
            pytest.xfail(f"{UPSTREAM}/issues/135901")
        assert serials(*kube.results("second")) == BOTH_DEVICES

    @pytest.mark.parametrize("source", ["claim", "template"])
    def test_23_pod_status_follows_the_devices_health(self, cluster, kube, make, minor, source):
        applies_from(34, minor)
        kube.start(getattr(make, source)("disk", serial="nvme-0"), make.pod("holder", **{f"{source}s": ["disk"]}))
        with driver.failed_device(cluster, "nvme-0"):
            kube.exec("holder", "nvme-probe", status=1)
            # The change that mends templates for 1.35 looks only at the pod's status, which names no standalone claim.
            if (source, minor) in [("template", 34), ("claim", 35)]:
                assert_kubelet_hides_health(cluster, "holder", source)
                pytest.xfail(f"{UPSTREAM}/pull/134875")
            kube.await_health("holder", "Unhealthy")
        kube.await_health("holder", "Healthy")
        assert kube.probe("holder") == ["nvme-0"]

    # Last, because the others expect one node.
    def test_08_pods_spread_over_nodes_that_have_one_fitting_device_each(self, cluster, kube, make):
        cluster.kci("node", "add")
        pods = kube.start(make.template("only", serial="nvme-0"), *(make.pod(name, templates=["only"]) for name in ("one", "two")))
        assert sorted(pod["spec"]["nodeName"] for pod in pods) == ["node01", "node02"]
        assert kube.probe("one") == kube.probe("two") == ["nvme-0"]
