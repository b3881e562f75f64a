"""A second `up` with an unchanged driver starts from an entry in which that driver runs."""

import json

import pytest

from harness import cache, driver, host, images, own_driver, waiting
from harness.cluster import BOTH_DEVICES, DRA
from harness.manifests import TOOLS

INSTALLING, REPLACING = "Installing your driver", "Replacing your driver's pods"
OVERRIDES = "/sys/bus/pci/devices/*/driver_override"
SETS_UP_ONCE = [
    {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "once", "namespace": "default"},
     "spec": {"selector": {"matchLabels": {"app": "once"}}, "template": {"metadata": {"labels": {"app": "once"}}, "spec": {
         "terminationGracePeriodSeconds": 1, "volumes": [{"name": "sys", "hostPath": {"path": "/sys"}}],
         "initContainers": [{"name": "set-up", "image": TOOLS, "securityContext": {"privileged": True, "runAsUser": 0},
                             "volumeMounts": [{"name": "sys", "mountPath": "/sys"}], "command": [
             "sh", "-c", "for d in /sys/bus/pci/devices/*; do if grep -q 0x010802 $d/class; then echo mine >$d/driver_override; fi; done"]}],
         "containers": [{"name": "main", "image": TOOLS, "command": ["sleep", "86400"]}]}}}},
    {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": "fixed"},
     "spec": {"driver": "once.example.test", "allNodes": True, "devices": [{"name": "disk"}],
              "pool": {"name": "fixed", "generation": 1, "resourceSliceCount": 1}}}]


def up_again(cluster):
    cluster.down()
    said = cluster.kci("up", timeout=3600).stderr
    print(said)
    return said


def driver_entries(cluster):
    return list(cluster.cache.glob("warm/*-driver/driver.json"))


class TestChart:
    @pytest.fixture(scope="class")
    def shared_cluster(self, new_cluster, tmp_path_factory):
        host.require_program("helm")
        project = tmp_path_factory.mktemp("project")
        host.write_files(project, {"mine.yaml": "first: file"})
        with new_cluster() as default:
            default.up()
            cache.link_tree(default.folder / "image", project / "bases")
        with new_cluster(DRA, KUBEVIRTCI_DRA_DRIVER=own_driver.write_chart(project / "chart"),
                         KUBEVIRTCI_DRA_DRIVER_VALUES=project / "mine.yaml") as cluster:
            cluster.project, cluster.cache = project, cache.use_private_cache(cluster, warm=True)
            self.build(cluster, "one")
            assert INSTALLING in up_again(cluster)
            yield cluster

    @staticmethod
    def build(cluster, version):
        bases = [cluster.project / "bases" / base for base in ("tools.tar", "driver.tar")]
        images.write_oci_archive(cluster.project / "image.tar", own_driver.IMAGE, bases, {"version": version.encode()})

    @staticmethod
    def running(cluster):
        pod = driver.pod(cluster)["metadata"]["name"]
        return cluster.kube.run("exec", pod, driver.IN_NAMESPACE, "--", "sh", "-c", "echo $(cat /version) $WORDS").stdout.strip()

    def test_the_entrys_key_does_not_open_the_cluster_that_saved_it(self, cluster):
        [entry] = driver_entries(cluster)
        keys = [host.run("ssh-keygen", "-yf", folder / "secrets/ssh_client").stdout.split()[1]
                for folder in (cluster.folder, entry.parent)]
        admitted = cluster.ssh("cat /etc/ssh/authorized_keys")
        assert [key in admitted for key in keys] == [True, False]

    def test_an_unchanged_driver_runs_at_once_without_what_the_last_cluster_did(self, cluster):
        pod = driver.pod(cluster)["metadata"]["uid"]
        cluster.kube.run("create", "configmap", "of-the-first")
        said = up_again(cluster)
        assert INSTALLING not in said and REPLACING not in said
        assert (driver.pod(cluster)["metadata"]["uid"], cluster.kube.offered()) == (pod, BOTH_DEVICES)
        assert "of-the-first" not in cluster.kube.named("configmaps")
        cluster.kci("driver", "check", "--only=sharing", timeout=900)

    def test_such_a_cluster_forks_and_resets(self, cluster):
        with cluster.sibling("copy") as copy:
            cluster.kci("fork", "copy", timeout=900)
            assert self.running(copy) == "one file b"
        assert INSTALLING in cluster.kci("reset", timeout=900).stderr
        assert (self.running(cluster), cluster.kube.offered()) == ("one file b", BOTH_DEVICES)

    def test_each_kind_of_change_is_installed_and_takes_the_entrys_place(self, cluster):
        self.build(cluster, "two")
        assert INSTALLING in up_again(cluster) and self.running(cluster) == "two file b"
        host.write_files(cluster.project, {"mine.yaml": "first: edit"})
        assert INSTALLING in up_again(cluster) and self.running(cluster) == "two edit b"
        values = cluster.project / "chart/values.yaml"
        values.write_text(values.read_text().replace("second: b", "second: c"))
        assert INSTALLING in up_again(cluster) and self.running(cluster) == "two edit c"
        assert len(driver_entries(cluster)) == 1

    def test_a_driver_that_is_not_as_it_was_saved_gets_new_pods(self, cluster):
        [entry] = driver_entries(cluster)
        pod = driver.pod(cluster)["metadata"]["uid"]
        entry.write_text(json.dumps({**json.loads(entry.read_text()), "follows_plugging": False, "numbers": "others"}))
        said = up_again(cluster)
        assert INSTALLING not in said and REPLACING in said
        assert driver.pod(cluster)["metadata"]["uid"] != pod and cluster.kube.offered() == BOTH_DEVICES

    def test_a_damaged_entry_costs_only_time(self, cluster):
        [entry] = driver_entries(cluster)
        (entry.parent / "node01-memory.zst").write_bytes(b"damaged")
        said = up_again(cluster)
        assert "not usable" in said and INSTALLING in said and "Starting etcd" not in said
        assert cluster.kube.offered() == BOTH_DEVICES

    def test_start_mends_a_driver_whose_saving_was_killed(self, cluster):
        record = cluster.folder / "cluster.json"

        def is_unplugging():
            return record.exists() and (json.loads(record.read_text()).get("pending") or {}).get("removal") == "unplugging"

        self.build(cluster, "three")
        cluster.down()
        with cluster.in_background("up"):
            waiting.until("the devices to be unplugged", is_unplugging, interval=0.1)
        assert "interrupted (driver save)" in cluster.kci("status", status=3).stdout
        assert INSTALLING in cluster.kci("start", timeout=900).stderr
        assert (self.running(cluster).split()[0], cluster.kube.offered()) == ("three", BOTH_DEVICES)


def test_a_driver_that_sets_its_devices_up_keeps_them_and_is_installed_each_time(new_cluster, tmp_path):
    host.write_files(tmp_path, {f"driver/{number}.json": json.dumps(one) for number, one in enumerate(SETS_UP_ONCE)})
    with new_cluster(DRA, KUBEVIRTCI_DRA_DRIVER=tmp_path / "driver") as cluster:
        cluster.cache = cache.use_private_cache(cluster, warm=True)
        assert "it has set its devices up" in up_again(cluster)
        assert cluster.ssh(f"cat {OVERRIDES}").split().count("mine") == 2
        assert driver_entries(cluster) == []
