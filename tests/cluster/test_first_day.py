"""What users of kind expect: the host's folders, services on the host, their own kubeconfig, and the class `standard`."""

import fcntl
import os
import re
import socket

import pytest
import yaml

from harness import waiting
from harness.addons import write_addon
from harness.cluster import BINARY, CHECKOUT, DRA
from harness.host import free_ports, write_files
from harness.loopback import page_at
from harness.manifests import SERVE_HOSTNAME, core, fetching, service, workload

OWN_KUBECONFIG = {"apiVersion": "v1", "kind": "Config", "current-context": "kubernetes-admin@kubernetes",
                  "clusters": [{"name": "kubernetes", "cluster": {"server": "https://127.0.0.1:1"}}],
                  "users": [{"name": "kubernetes-admin", "user": {"token": "mine"}}],
                  "contexts": [{"name": "kubernetes-admin@kubernetes", "context": {"cluster": "kubernetes", "user": "kubernetes-admin"}}]}


def entries(config):
    return {key: config[key] for key in ("clusters", "users", "contexts")}


def awaited_page(port):
    return waiting.until(f"port {port} to answer", lambda: page_at(port))


def assert_shared(cluster, folder, at, word):
    """A file that was written on either side is read on the other."""
    (folder / "from-host").write_text(word)
    assert cluster.ssh(f"cat '{at}/from-host'; printf {word} >'{at}/from-node'") == word
    assert (folder / "from-node").read_text() == word


def test_the_page_for_users_of_kind_runs(new_cluster):
    commands = "".join(re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/from-kind.md").read_text(), re.DOTALL))
    with new_cluster(DRA, KUBEVIRTCI_PREFIX="dev") as cluster:
        home = write_files(cluster.scratch / "home", {".kube/config": yaml.safe_dump(OWN_KUBECONFIG)})
        (home / "kubectl").symlink_to(cluster.kci("image", "build", timeout=3600).stdout.strip() + "/kubectl")
        cluster.environment.update(HOME=str(home), PATH=f"{home}:{BINARY.parent}:{os.environ['PATH']}", no_proxy="*")
        said = cluster.script("bash", "-euo", "pipefail", "-c", commands, timeout=3600).stdout
        assert {"kci-dev", "hello", "changed", "node01", "service/web condition met"} <= set(said.splitlines())
        assert re.search(r"^80/tcp -> 127.0.0.1:\d+ +default/web:80$", said, re.MULTILINE)
        left = yaml.safe_load((home / ".kube/config").read_text())
        assert entries(left) == entries(OWN_KUBECONFIG) and not left["current-context"]
        assert cluster.leftovers() == []


def test_a_cold_cluster_mounts_a_folder(new_cluster, tmp_path):
    with new_cluster(DRA, KUBEVIRTCI_WARM="false", KUBEVIRTCI_MOUNTS=f"{tmp_path}:/data") as cluster:
        assert cluster.up() == "cold"
        assert_shared(cluster, tmp_path, "/data", "cold")


def test_an_addon_reads_a_mount_as_it_is_at_each_up(new_cluster, tmp_path):
    reader = workload("Deployment", "reader")
    pod = reader["spec"]["template"]["spec"]
    pod["volumes"] = [{"name": "data", "hostPath": {"path": "/data"}}]
    pod["containers"][0].update(command=["sh", "-c", "cp /data/word /tmp/seen; exec sleep 1d"], volumeMounts=[{"name": "data", "mountPath": "/data"}])
    seen = ["exec", "deployment/reader", "--namespace=kube-system", "--", "cat", "/tmp/seen", "/data/word"]
    with new_cluster(DRA, KUBEVIRTCI_ADDONS=write_addon(tmp_path / "reader", reader), KUBEVIRTCI_MOUNTS=f"{tmp_path}:/data") as cluster:
        for word in ("first ", "second "):
            cluster.down()
            (tmp_path / "word").write_text(word)
            cluster.up()
            assert cluster.kube.run(*seen).stdout == 2 * word
        (tmp_path / "word").write_text("third")
        cluster.kci("reset")
        assert cluster.kube.run(*seen).stdout == "second third"


def is_locked(file):
    with file.open("a") as opened:
        try:
            fcntl.lockf(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class TestLinksWithTheHost:
    """Each test goes on from the one before."""

    @pytest.fixture(scope="class")
    def folders(self, tmp_path_factory):
        return write_files(tmp_path_factory.mktemp("folders"), {"my data, v2:x/deep/kept": "kept\n", "fixed/file": "fixed", "secret": "secret"})

    @pytest.fixture(scope="class")
    def data(self, folders):
        return folders / "my data, v2:x"

    @pytest.fixture(scope="class")
    def settings(self, folders, data):
        return DRA | {"KUBEVIRTCI_MOUNTS": str(data).replace(",", "\\,") + ":/my data", "KUBEVIRTCI_PORTS": f"{free_ports()[0]}:30080"}

    def test_files_behave_as_on_a_disk(self, cluster, data):
        assert_shared(cluster, data, "/my data", "first")
        said = cluster.ssh("""cd '/my data'; cp -a /etc/systemd copy; diff -r --no-dereference /etc/systemd copy; mv copy moved; rm -r moved
            head -c 5M /dev/urandom >/tmp/large; cp /tmp/large large; sha256sum </tmp/large
            ln large twin; ln -s large link; mkfifo pipe; touch -d @1000 twin; chmod 4755 large; truncate -s 3 from-host
            mkdir many; cd many; seq 1500 | xargs touch; echo 3 >/proc/sys/vm/drop_caches; ls | wc -l; sha256sum <../link""")
        before, count, after = said.splitlines()
        assert (before, count) == (after, "1500")
        large = (data / "large").stat()
        assert (large.st_nlink, large.st_mtime, large.st_mode & 0o7777, large.st_size) == (2, 1000, 0o755, 5 << 20)
        assert ((data / "from-host").read_text(), (data / "moved").exists(), os.readlink(data / "link")) == ("fir", False, "large")

    def test_a_change_on_the_host_shows_at_once_without_opening_the_file(self, cluster, data):
        for size in range(1, 9):
            if size % 2:
                (data / "page").write_text(size * "x")
            else:
                (data / "page").rename(data / "page.old")
                (data / "page").write_text(size * "x")
            assert cluster.ssh("stat --format %s '/my data/page'") == str(size)

    def test_a_link_does_not_lead_out_and_a_read_only_folder_stays_so(self, cluster, folders, data):
        (data / "out").symlink_to(folders / "secret")
        (data / "up").symlink_to("../secret")
        cluster.kci("mount", "--", f"{folders}/fixed:/fixed:ro")
        said = cluster.ssh("cat /fixed/file; cd '/my data'; ! cat out up 2>/dev/null; mount -i -o remount,rw /fixed; ! rm -f /fixed/file 2>/dev/null")
        assert said == "fixed" and (folders / "fixed/file").exists()
        assert [mount["node"] for mount in cluster.report("mount")] == ["/my data", "/fixed"]

    def test_a_pod_of_any_user_writes_and_a_claim_of_the_class_standard_binds(self, kube, make, data):
        claim = core("PersistentVolumeClaim", "chart", spec={"storageClassName": "standard", "accessModes": ["ReadWriteOnce"],
                                                             "resources": {"requests": {"storage": "100Gi"}}})
        kube.complete(claim, make.pod("writer", "echo pod >/volume/file && cp /volume/file /host/by-pod",
                                      mounts=[{"name": "host", "mountPath": "/host"}, {"name": "volume", "mountPath": "/volume"}],
                                      volumes=[{"name": "host", "hostPath": {"path": "/my data/deep"}},
                                               {"name": "volume", "persistentVolumeClaim": {"claimName": "chart"}}]))
        assert (data / "deep/by-pod").read_text() == "pod\n"

    def test_a_service_is_reached_from_the_host_and_at_its_address(self, cluster, kube, make):
        web = service("web", type="LoadBalancer", ports=[{"port": 80, "targetPort": 8080, "nodePort": 30080}])
        kube.start(make.pod("web", SERVE_HOSTNAME), web, service("other", type="LoadBalancer", loadBalancerClass="example.test/own"))
        assert awaited_page(int(cluster.environment["KUBEVIRTCI_PORTS"].partition(":")[0])) == "web"
        port = cluster.report("forward", "web")["port"]
        assert awaited_page(port) == "web" and cluster.report("forward", "default/web:80")["port"] == port
        [ingress] = kube.until("an address", lambda: kube.get("service", "web")["status"]["loadBalancer"].get("ingress"))
        assert kube.complete(make.pod("client", fetching(f"http://{ingress['ip']}/"))) == ["web\n"]
        assert kube.get("service", "other")["status"]["loadBalancer"] == {}
        assert "has the TCP ports 80" in cluster.kci("forward", "web:81", status=2).stderr

    def test_a_fork_goes_on_with_an_open_file(self, cluster, data):
        cluster.ssh("""systemd-run -u holder bash -c 'cd "/my data/deep"; exec 3<kept; until [ -e /run/go ]; do sleep 1; done; cat <&3 >copied'""")
        with cluster.sibling("twin") as fork:
            cluster.kci("fork", "twin")
            assert_shared(fork, data, "/my data", "forked")
            fork.ssh("touch /run/go; timeout 60 sh -c 'while systemctl -q is-active holder; do sleep 1; done'")
            assert (data / "deep/copied").read_text() == "kept\n"
        assert_shared(cluster, data, "/my data", "parent")

    def test_a_snapshot_does_not_bring_back_what_was_unmounted(self, cluster, data):
        cluster.kci("snapshot", "save", "both")
        cluster.kci("unmount", "/fixed/")
        assert cluster.ssh("ls /fixed") == ""
        cluster.kci("snapshot", "restore", "both")
        assert cluster.ssh("ls /fixed") == ""
        assert_shared(cluster, data, "/my data", "restored")

    def test_a_lock_holds_on_both_sides_and_outlasts_a_restore(self, cluster, data):
        with (data / "lock").open("w") as held:
            fcntl.lockf(held, fcntl.LOCK_EX)
            assert cluster.ssh("flock --nonblock '/my data/lock' true || echo refused") == "refused"
        cluster.ssh("systemd-run -u locker flock '/my data/lock' sleep 1d")
        waiting.until("the node's lock", lambda: is_locked(data / "lock"))
        cluster.kci("snapshot", "save", "locked")
        cluster.kci("snapshot", "restore", "locked")
        assert is_locked(data / "lock")
        cluster.ssh("systemctl stop locker")
        waiting.until("the lock to go", lambda: not is_locked(data / "lock"))

    def test_a_reset_keeps_the_mounts_and_the_forwarded_service(self, cluster, kube, make, data):
        port = cluster.report("ports")["default/web:80"]
        cluster.kci("reset")
        assert_shared(cluster, data, "/my data", "reset")
        kube.start(make.pod("web", SERVE_HOSTNAME), service("web"))
        assert awaited_page(port) == "web"

    def test_a_node_mounts_before_its_kubelet_starts_and_the_merged_context_follows(self, cluster, data):
        own = {"KUBECONFIG": str(write_files(cluster.scratch, {"own": yaml.safe_dump(OWN_KUBECONFIG)}) / "own")}
        context = cluster.kci("kubeconfig", "--merge", variables=own).stdout.strip()
        assert yaml.safe_load((cluster.scratch / "own").read_text())["current-context"] == OWN_KUBECONFIG["current-context"]
        old_port = cluster.report("ports")["k8s"]
        cluster.kci("stop")
        data.rename(data.with_name("away"))
        assert "kci unmount '/my data'" in cluster.kci("start", status=1).stderr
        data.with_name("away").rename(data)
        with socket.create_server(("127.0.0.1", old_port)):
            cluster.kci("start")
        assert_shared(cluster, data, "/my data", "booted")
        mounted, kubelet = cluster.ssh(r"systemctl show --value -p ActiveEnterTimestampMonotonic 'my\x20data.mount' kubelet").split()
        assert 0 < int(mounted) < int(kubelet)
        assert cluster.kube.run("--kubeconfig", own["KUBECONFIG"], "--context", context, "get", "--raw", "/readyz").stdout == "ok"
