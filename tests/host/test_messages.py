"""Help, headings and remedies say what is so."""

import re
import shutil
import subprocess

import pytest
from sandbox import CHECKOUT


def commands(kci):
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)(?= +[^a-z ]| [a-z]+\|)", kci.run("help").stdout, re.MULTILINE)


@pytest.mark.parametrize("family", ["driver", "image", "device", "snapshot", "node", "lane", "addon"])
@pytest.mark.parametrize("word", ["--help", "-h", "help"])
def test_a_family_of_commands_has_help(kci, family, word):
    said = kci.run(family, word).stdout
    members = [name for name in commands(kci) if name.startswith(f"{family} ")]
    assert members and all(f"Usage: kci {name} [FLAGS]" in said for name in members)


@pytest.mark.parametrize("line", ["lane run --nothing", "up --nodes", "status --nothing", "addon nothing"])
def test_an_error_names_kci_once(kci, line):
    said = kci.refusal(*line.split())
    assert said.startswith("kci: ") and not said.startswith("kci: kci")


def test_every_command_is_in_the_manual(kci):
    manual = "".join(page.read_text() for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")])
    assert "kubeconfig" in commands(kci)
    assert [name for name in commands(kci) if not re.search(rf"kci {name}\b", manual)] == []


def test_a_heading_has_its_own_line_after_a_file_without_a_last_line_break(kci):
    kci.write("own/files/etc/aaa", "no line break")
    assert "--- /etc/aaa\nno line break\n--- /etc/" in kci.run("plan", "--files", KUBEVIRTCI_DROPINS="own").stdout


@pytest.mark.parametrize("command", ["status", "device add node01", "ssh node01", "snapshot save a"])
def test_a_node_that_was_paused_by_a_disk_that_has_space_again_gets_one_true_remedy(kci_with_image, command):
    kci = kci_with_image
    kci.pretend_cluster(STAND_IN_RUN_STATE="io-error")
    done = kci.run(*command.split(), status=3 if command == "status" else 1)
    said = done.stdout + done.stderr
    assert f"node01 was paused when a write to {kci.folder()}/node01 failed, and that disk now has" in said
    assert said.count("`kci start`") == 1 and "no space left" not in said and "Free some" not in said and ".." not in said


@pytest.mark.parametrize("cache, advised", [("state/cache", True), ("cache", False)])
def test_pruning_is_advised_only_if_the_cache_is_on_the_full_disk(kci, cache, advised):
    namespace = [shutil.which("unshare"), "--user", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"], check=False).returncode != 0:
        pytest.skip("a tiny file system needs user namespaces")
    (kci.root / "state").mkdir()
    script = f'{shutil.which("mount")} -t tmpfs -o size=1m tmpfs state && {shutil.which("mkdir")} {cache} && exec "$@"'
    said = kci.refusal("up", status=1, wrapper=[*namespace, "/bin/sh", "-c", script, "sh"], KUBEVIRTCI_CACHE_DIR=kci.root / cache)
    [line] = [line for line in said.splitlines() if f"not enough space for {kci.root}/state:" in line]
    assert ("kci image prune" in line) == advised


def test_a_cold_start_says_why_it_is_not_warm(kci_with_image):
    assert "Starting cold, because the cache has no warm entry of k8s-1.34" in kci_with_image.failed_up()
    assert "Starting cold, because of KUBEVIRTCI_WARM=false" in kci_with_image.failed_up(KUBEVIRTCI_WARM="false")


@pytest.mark.parametrize("text, kind, folder", [
    ("[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--v=4\n", "a systemd file", "systemd/system"),
    ("\ufeff# mine\r\n[Service]\r\nEnvironment=\"A: b\"\r\n", "a systemd file", "systemd/system"),
    ("[crio.runtime]\nlog_level = 'debug'\n", "a file of CRI-O", "crio"), ("version = 2\n[plugins]\n", "a TOML or INI file", "containerd"),
    ("vm.max_map_count = 262144\n", "a file of sysctls", "sysctl.d"), ("options vfio-pci ids=10de:1eb8\n", "a file for modprobe", "modprobe.d"),
    ("KUBELET_EXTRA_ARGS=--v=4\n", "a file of environment variables", "default")])
@pytest.mark.parametrize("place", ["own", "own/files/etc/kubernetes/kubelet.conf.d"])
def test_another_programs_file_among_the_kubelets_is_named_with_its_place(kci, place, text, kind, folder):
    file = kci.write(f"{place}/10-x.conf", text)
    said = kci.refusal("plan", "--dropins", "own")
    assert f"{file}:" in said and f"this is {kind}" in said and f"belongs under files/, as in files/etc/{folder}" in said


def test_providers_tell_what_ran_and_when_their_support_ends(kci):
    rows = {row["name"]: row for row in kci.report("providers")}
    assert [(rows[name]["verified"], rows[name]["ran"]) for name in ("k8s-1.34", "k8s-1.35", "k8s-1.37")] == [
        (False, "1.34.3 from conda-forge"), (False, "1.35.3 from OpenShift's fork"), (False, "")]
    assert all(row["endOfLife"] for row in rows.values())
    assert re.search(r"k8s-1.30 .* 2025-07-15 \(past\) +1.30.3 from conda-forge\n", kci.run("providers").stdout)
    assert "only 1.36.2 from OpenShift's fork has been tested" in kci.run("plan", "--provider=k8s-1.36").stderr


def test_topology_says_what_it_draws(kci_with_image):
    kci = kci_with_image
    kci.pretend_cluster()
    kci.end_processes()
    kci.write("lab.yaml", "{version: 1, nodes: [{devices: [{kind: gpu}]}]}")
    drawn = kci.run("topology", KUBEVIRTCI_TOPOLOGY="lab.yaml")
    assert "This is the cluster k8s-1.34 as it is now" in drawn.stderr and "gpu-0" not in drawn.stdout
    for words in (["lab.yaml"], ["--topology", "lab.yaml"]):
        drawn = kci.run("topology", *words)
        assert "would make of lab.yaml" in drawn.stderr and "gpu-0" in drawn.stdout


def test_a_field_of_the_newest_kubelet_is_known(kci):
    kci.write("own/a.conf", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ndefaultPodSysctls: {net.a.b: '1'}\n")
    assert "warning" not in kci.run("plan", "--provider=k8s-1.37", "--dropins=own").stderr
