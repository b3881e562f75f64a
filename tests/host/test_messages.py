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
