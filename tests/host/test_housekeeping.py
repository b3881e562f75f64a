"""Mounts and ports as they are typed, the words of other tools, and tidying up."""

import pytest


@pytest.mark.parametrize("value, message", [
    ("data", "Give HOST:NODE"), ("data:relative", "NODE is an absolute path"), ("absent:/data", "is not a folder that you can read"),
    ("data/file:/data", "Name the folder that holds it"), ("data:/usr", "would hide the node's own /usr/bin"), ("data:/x/..", "would hide"),
    ("data:/mnt", "would hide"), ("data:/var/lib/kci/nfs", "would hide"), ("data:/a,data:/a/b", "overlaps the mount")])
def test_a_wrong_mount_is_refused(kci, value, message):
    kci.write("data/file", "")
    assert message in kci.refusal("up", KUBEVIRTCI_MOUNTS=value)


@pytest.mark.parametrize("value, message", [("http", "HOSTPORT:PORT"), ("1:2:3", "HOSTPORT"), (":80", "HOSTPORT"), ("65536", "HOSTPORT"),
                                            ("80,8080:80", "80 twice"), ("8080:80,8080:81", "the same port"), ("6443:80", "--k8s-port=6443")])
def test_a_wrong_port_is_refused(kci, value, message):
    assert message in kci.refusal("up", "--k8s-port=6443", KUBEVIRTCI_PORTS=value)


def test_ports_have_names_and_mounts_one_spelling(kci_with_image):
    kci = kci_with_image
    kci.write("a,b/file", "")
    kci.pretend_cluster(KUBEVIRTCI_PORTS=" 30080/TCP, 53/udp,", KUBEVIRTCI_MOUNTS="./a\\,b/ : /data/:RO")
    ports = kci.report("ports")
    lines = [line.split() for line in kci.run("ports").stdout.splitlines()]
    assert lines[1] == ["6443/tcp", "->", f"127.0.0.1:{ports['k8s']}", "k8s"]
    assert lines[-1] == ["53/udp", "->", f"127.0.0.1:{ports['53/udp']}", "53/udp"] and "30080" in ports
    assert kci.report("mount") == [{"host": str(kci.root / "a,b"), "node": "/data", "readOnly": True}]
    assert "They have /data" in kci.run("unmount", "/other", status=2).stderr


@pytest.mark.parametrize("labels, message", [("{a b: c}", "is not a label"), ("{tier: -x}", "is not a label"), ("{tier: [a]}", "is not a label"),
                                             ("{kubernetes.io/hostname: x}", "the kubelet sets")])
def test_a_wrong_label_is_refused(kci, labels, message):
    kci.write("lab.yaml", f"version: 1\nnodes:\n  - labels: {labels}\n")
    said = kci.refusal("up", "--topology", "lab.yaml")
    assert "lab.yaml:3" in said and message in said


@pytest.mark.parametrize("words, hint", [("create cluster", "`kci up`"), ("delete cluster --name x", "`kci down`. A cluster is named with --prefix"),
                                         ("ls", "`kci list`"), ("up --name x", "--prefix"), ("--name x up", "--prefix")])
def test_the_words_of_other_tools_point_to_ours(kci, words, hint):
    assert hint in kci.refusal(*words.split())


def test_a_bare_minor_is_a_provider(kci):
    assert kci.report("plan", "--provider", "1.33") == kci.report("plan", "--provider", "k8s-1.33")


def test_one_entry_can_go_and_a_dry_run_deletes_none(kci_with_image):
    kci = kci_with_image
    [entry] = kci.report("image", "list")
    assert kci.report("image", "prune", "--all", "--dry-run") == [entry] == kci.report("image", "list")
    assert "has no entry" in kci.refusal("image", "rm", entry["name"], "../state")
    assert kci.report("image", "rm", entry["name"]) == [entry] and kci.report("image", "list") == []


def test_list_counts_what_down_frees_and_all_clusters_go_at_once(kci_with_image):
    kci = kci_with_image
    kci.pretend_cluster()
    kci.failed_up("--retain", KUBEVIRTCI_CONFIG_PATH=kci.root / "scope")
    before = kci.report("list")[0]["bytes"]
    (kci.folder() / "linked").hardlink_to(kci.write("elsewhere", "x" * (4 << 20)))
    (kci.folder() / "own").write_text("x" * (1 << 20))
    assert round((kci.report("list")[0]["bytes"] - before) / (1 << 20)) == 1
    assert "Leave it out" in kci.run("down", "--all", "--prefix", "one", status=2).stderr
    kci.run("down", "--all")
    assert kci.leftovers() == []
