"""Add-ons from a mirror and a registry on loopback, and what the built-in ones need from the nodes."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import clock, images, waiting
from harness.addons import BUILT_IN, write_addon
from harness.cache import use_private_cache
from harness.host import run
from harness.loopback import web_server
from harness.manifests import ABSENT_IMAGE, core, workload
from harness.registry import digest_of, registry
from harness.two_nodes import NODES


def states(cluster):
    return {row["name"]: row["state"] for row in cluster.report("addon", "list") if row["state"] != "available"}


def origin_in(kube, name):
    return kube.run("exec", name, "--namespace=kube-system", "--", "cat", "/origin").stdout


class TestFromMirrors:
    """The second of two clusters with the add-ons `first` and `second`."""

    @pytest.fixture(scope="class")
    def lab(self, new_cluster):
        with new_cluster({}) as cluster:
            cluster.up()  # the add-ons' entry is made from this one, which other suites use too
            cluster.down()
            tools = next(use_private_cache(cluster, warm=True).glob("images/driver-*/tools.tar"))
            first, second = (images.write_oci_archive(cluster.scratch / f"{name}.tar", name, [tools], {"origin": name.encode()})
                             for name in ("first", "second"))
            by_tag = workload("DaemonSet", "first", "example.test/first:v1")
            by_tag["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] = "Always"
            pages = {"first.yaml": json.dumps(by_tag),
                     "second.yaml": json.dumps(workload("Deployment", "second", f"example.test/second@{digest_of(second)}"))}
            write_addon(cluster.scratch / "first", manifests=[{"url": "https://example.test/first.yaml"}])
            write_addon(cluster.scratch / "second", requires={"addons": ["first"]}, manifests=[
                {"url": "https://example.test/second.yaml", "sha256": hashlib.sha256(pages["second.yaml"].encode()).hexdigest()}])
            with web_server(pages) as mirror, registry({"example.test/first:v1": first, "example.test/second:v1": second}) as store:
                cluster.environment.update(KUBEVIRTCI_ADDONS="./second,./first", KUBEVIRTCI_MIRROR=mirror.url, KUBEVIRTCI_IMAGE_MIRROR=store.url)
                assert cluster.up() == "cold"
                cluster.down()
                cold_requests = (len(mirror.asked), len(store.asked))
                cluster.up()
                yield SimpleNamespace(cluster=cluster, mirror=mirror, store=store, cold_requests=cold_requests)

    @pytest.fixture(scope="class")
    def shared_cluster(self, lab):
        return lab.cluster

    def test_a_warm_up_asks_only_for_what_can_change(self, cluster, lab):
        assert cluster.started == "warm" and min(lab.cold_requests) > 0
        files, blobs = (set(server.asked[before:]) for server, before in zip((lab.mirror, lab.store), lab.cold_requests))
        assert (files, blobs) == ({"GET /example.test/first.yaml HTTP/1.1"}, {"/v2/", "/v2/example.test/first/manifests/v1"})

    def test_both_run_from_the_hosts_images_and_are_recorded(self, cluster, kube):
        assert [origin_in(kube, name) for name in ("daemonset/first", "deployment/second")] == ["first", "second"]
        assert states(cluster) == {"first": "installed", "second": "installed"}
        [first] = (row for row in cluster.report("addon", "list") if row["name"] == "first")
        assert (first["pinned"], list(first["digests"])) == (False, ["https://example.test/first.yaml"])

    def test_an_init_container_without_its_image_fails_with_the_remedy(self, cluster, kube):
        folder = write_addon(cluster.scratch / "stuck", workload("DaemonSet", "stuck", init_image=ABSENT_IMAGE))
        try:
            said = cluster.kci("addon", folder, "--timeout", waiting.DEADLINE, variables={"KUBEVIRTCI_IMAGE_MIRROR": ""}, status=1).stderr
        finally:
            kube.run("delete", "daemonset/stuck", "--namespace=kube-system", "--cascade=foreground", "--ignore-not-found")
        assert "the add-on stuck: " in said and "Load the image" in said and ABSENT_IMAGE in said and "timed out" not in said
        assert states(cluster)["stuck"] == "not ready"

    def test_an_object_that_the_api_server_cannot_read_ends_the_wait(self, cluster):
        folder = write_addon(cluster.scratch / "typo", core("ConfigMap", "typo", dta={"a": "b"}))
        said = cluster.kci("addon", folder, "--timeout", waiting.DEADLINE, status=1).stderr
        assert "the add-on typo: " in said and 'unknown field "dta"' in said and "timed out" not in said

    def test_offline_an_image_can_come_from_the_clusters_registry(self, cluster, kube):
        port = cluster.report("ports")["registry"]
        images.skopeo_copy(images.tools_with(cluster, "pushed", {"origin": b"pushed"}), f"docker://127.0.0.1:{port}/addons/pushed:v1")
        folder = write_addon(cluster.scratch / "third", workload("DaemonSet", "third", "images.example.test/addons/pushed:v1"))
        cluster.kci("addon", folder, variables={"KUBEVIRTCI_IMAGE_MIRROR": ""})
        assert origin_in(kube, "daemonset/third") == "pushed"
        kube.run("delete", "daemonset/third", "--namespace=kube-system")

    def test_an_addon_that_needs_a_disk_is_refused_in_a_cluster_without_it(self, cluster):
        assert "the add-on rook-ceph needs disks" in cluster.kci("addon", "rook-ceph", status=2).stderr

    def test_a_new_node_gets_the_images_from_the_host(self, cluster, kube, lab):
        before = len(lab.store.asked)
        cluster.kci("node", "add")
        kube.until("the DaemonSet on both nodes", lambda: kube.get("daemonset", "first", "--namespace=kube-system")["status"]["numberReady"] == 2)
        assert len(lab.store.asked) == before


class TestNothingStale:
    """The add-on `moving`, whose image has a tag that moves."""

    @pytest.fixture(scope="class")
    def lab(self, new_cluster):
        with new_cluster() as cluster:
            cache = use_private_cache(cluster, warm=True)
            tools, tags, name = next(cache.glob("images/driver-*/tools.tar")), {}, "example.test/moving:latest"

            def publish(build):
                tags[name] = images.write_oci_archive(cluster.scratch / f"{build}.tar", build, [tools], {"origin": build.encode()})

            def describe(*more):
                shutil.rmtree(cluster.scratch / "moving", ignore_errors=True)
                write_addon(cluster.scratch / "moving", workload("Deployment", "moving", name), *more)

            with registry(tags) as store:
                cluster.environment.update(KUBEVIRTCI_ADDONS="./moving", KUBEVIRTCI_IMAGE_MIRROR=store.url)
                publish("first")
                describe()
                cluster.up()
                yield SimpleNamespace(cluster=cluster, publish=publish, describe=describe)

    @pytest.fixture(scope="class")
    def shared_cluster(self, lab):
        return lab.cluster

    def test_a_moved_tag_reaches_a_running_cluster_and_a_new_one(self, cluster, kube, lab):
        lab.publish("second")
        assert cluster.up() == "existing"
        kube.until("the new build", lambda: origin_in(kube, "deployment/moving") == "second")
        cluster.down()
        assert "has changed" in cluster.kci("up").stderr
        assert origin_in(kube, "deployment/moving") == "second"

    def test_a_tag_is_followed_though_the_record_lacks_its_digest(self, cluster, kube, lab):
        record = json.loads((cluster.folder / "cluster.json").read_text())
        del record["addons"][0]["image_digests"]  # as 3de7953 wrote it
        (cluster.folder / "cluster.json").write_text(json.dumps(record))
        lab.publish("third")
        assert cluster.up() == "existing"
        kube.until("the new build", lambda: origin_in(kube, "deployment/moving") == "third")

    def test_what_is_taken_out_goes_but_anothers_object_only_loses_its_field(self, cluster, kube, lab):
        labelled = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "local", "labels": {"mine": "yes"}}}
        lab.describe(core("ConfigMap", "dropped", data={"a": "b"}), core("ServiceAccount", "dropped"), workload("DaemonSet", "dropped"), labelled)
        cluster.up()
        listing = ["get", "configmaps,serviceaccounts,daemonsets", "--all-namespaces", "--field-selector=metadata.name=dropped", "--output=name"]
        assert len(kube.run(*listing).stdout.split()) == 3
        lab.describe()
        cluster.up()
        assert kube.run(*listing).stdout == ""
        assert "labels" not in kube.get("storageclass", "local")["metadata"]

    def test_a_warm_entry_does_not_outlive_its_certificates(self, cluster, lab):
        pem = run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "/dev/null", "-subj", "/CN=hook", "-days", "1").stdout
        lab.describe(core("Secret", "hook", stringData={"tls.crt": pem}))
        cluster.down()
        cluster.up()
        cluster.down()
        assert "a certificate in their warm entry is near its end" in cluster.kci("up", variables=clock.shifted(13 * 3600)).stderr


class TestSlowAddon:
    def test_up_keeps_the_cluster_and_the_next_up_goes_on(self, new_cluster):
        with new_cluster() as cluster:
            cluster.up()  # so that little of the time below goes to the start itself
            cluster.down()
            ready = {"apiVersion": "v1", "kind": "ConfigMap", "name": "awaited"}
            write_addon(cluster.scratch / "slow", ready=[ready])
            cluster.environment["KUBEVIRTCI_ADDONS"] = "./slow"
            said = cluster.kci("up", "--timeout", 90, status=1).stderr
            assert "the add-on slow" in said and "the ConfigMap awaited: it does not exist" in said and "is kept" in said
            cluster.verify()
            cluster.kube.create(core("ConfigMap", "awaited"))
            assert cluster.up() == "existing"
            assert states(cluster) == {"slow": "installed"}


class TestWhatTheNodesOffer:
    """Two nodes with the node's part of every built-in add-on."""

    @pytest.fixture(scope="class")
    def settings(self, two_node_settings):
        return two_node_settings

    @pytest.mark.parametrize("node", NODES)
    def test_every_required_module_is_loaded(self, cluster, node):
        wanted = {module for addon in BUILT_IN.values() for module in addon.get("requires", {}).get("modules", [])}
        assert {"rbd", "nfsv4", "macvtap"} <= wanted <= set(cluster.ssh("ls /sys/module", node).split())

    @pytest.mark.parametrize("node", NODES)
    def test_ceph_gets_an_empty_disk_and_lvm(self, cluster, node):
        said = cluster.ssh("disk=/dev/disk/by-id/virtio-addon-0; blockdev --getsize64 $disk; wipefs $disk; command -v lvm", node)
        assert said.split() == [str(30 << 30), "/usr/sbin/lvm"]

    def test_the_paths_and_sysctls_that_the_daemonsets_use_are_there(self, cluster):
        said = cluster.ssh("test -x /opt/cni/bin/bridge; test -d /etc/cni/net.d; test -S /run/containerd/containerd.sock; test -d /run/udev; "
                           "test -d /var/lib/kubelet/plugins_registry; test -d /lib/modules/$(uname -r); findmnt -no PROPAGATION /; "
                           "sysctl -n net.bridge.bridge-nf-call-iptables net.bridge.bridge-nf-call-ip6tables", "node02")
        assert said.split() == ["shared", "1", "1"]

    def test_istios_plugin_configuration_reaches_the_folder_of_multus(self, cluster):
        try:
            cluster.ssh("echo {} >/etc/cni/multus/net.d/YYY-istio-cni.conf", "node02")
            waiting.until("the copy", lambda: "YYY-istio-cni.conf" in cluster.ssh("ls /etc/cni/net.d", "node02"))
        finally:
            cluster.ssh("rm -f /etc/cni/{multus/,}net.d/YYY-istio-cni.conf", "node02")

    def test_pods_on_both_nodes_share_the_nfs_export_with_the_hosts_files(self, cluster, kube, make):
        def using_nfs(node, script):
            return make.pod(node, script, node=node, mounts=[{"name": "nfs", "mountPath": "/nfs"}],
                            volumes=[{"name": "nfs", "nfs": {"server": "nfs", "path": "/"}}])

        kube.complete(using_nfs("node02", "echo shared >/nfs/disk1/file"))
        assert kube.complete(using_nfs("node01", "cat /nfs/disk1/file; tail -c 7 '/nfs/my disks/disk.img'")) == ["shared\nwindows"]
        assert Path(cluster.environment["WINDOWS_NFS_DIR"], "disk1/file").read_text() == "shared\n"

    def test_the_export_mounts_as_the_class_nfs_csi_asks(self, cluster):
        said = cluster.ssh("mkdir /mnt/try; mount -t nfs -o nfsvers=4.1 nfs:/ /mnt/try; cd /mnt/try; "
                           "flock by-root chown 107 by-root; stat -c %u by-root; cd; umount /mnt/try", "node02")
        assert said == str(os.getuid())

    def test_a_lock_in_the_export_holds_for_both_nodes(self, cluster):
        """QEMU opens no disk without one."""
        mounted = "mkdir -p /mnt/lock; mount -t nfs nfs:/ /mnt/lock; trap 'umount -l /mnt/lock' EXIT; "
        cluster.ssh(mounted + "exec 3>/mnt/lock/held; flock 3; sleep 600 &>/dev/null & echo $! >/run/holder")
        try:
            assert cluster.ssh(mounted + "flock --nonblock /mnt/lock/held true || echo refused", "node02") == "refused"
        finally:
            cluster.ssh("kill $(</run/holder)")

    def test_without_the_hosts_folder_node01_serves_its_own(self, cluster):
        cluster.kci("unmount", "/var/lib/kci/nfs")
        try:
            said = cluster.ssh("mkdir /mnt/own; mount -t nfs nfs:/ /mnt/own; flock /mnt/own/disk1/own chown 107 /mnt/own/disk1/own; "
                               "umount /mnt/own", "node02") + cluster.ssh("stat -c %u /var/lib/kci/nfs/disk1/own")
        finally:
            cluster.down()  # the next group expects the mount
        assert said == "107" and not Path(cluster.environment["WINDOWS_NFS_DIR"], "disk1/own").exists()
