"""What is generated from kci's tables, and what is installed with it."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
KCI = Path(os.environ.get("KCI_TEST_BINARY", ROOT / "build/kci")).resolve()
BUILD = KCI.parent

needs_full_build = pytest.mark.skipif(
    not all((BUILD / name).exists() for name in ("CPackConfig.cmake", "kci-dra-driver", "kci.1.gz")),
    reason="the binary under test is not in a complete build folder")


@pytest.fixture
def output(tmp_path):
    def run(*command, cwd=tmp_path):
        result = subprocess.run(command, cwd=cwd, env={"PATH": f"{BUILD}:/usr/bin:/bin", "HOME": str(tmp_path)}, text=True, capture_output=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout
    return run


def test_the_settings_page_is_current(output):
    assert output(KCI, "manual", "settings") == (ROOT / "docs/settings.md").read_text(), "run `make docs`"


def test_the_comparison_names_only_real_settings(output):
    page = output(KCI, "manual", "settings")
    named = re.findall(r"^  (\S+): ", (ROOT / "templates/manual/kubevirtci.yaml").read_text(), re.MULTILINE)
    assert named
    for name in named:
        assert re.search(rf"^\| `{name}`.*\| Different: ", page, re.MULTILINE), name


def test_the_man_page_has_every_command_and_flag(output):
    page = re.sub(r"\\f[BR]|\\&", "", output(KCI, "manual", "man")).replace("\\-", "-")
    usages = re.findall(r"^  ([a-z]+(?: [a-z]+\b)?)", output(KCI, "help"), re.MULTILINE)
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", output(KCI, "help", "up") + output(KCI, "help", "lane"), re.MULTILINE)
    assert "lane run" in usages and "--nvme" in flags
    assert [usage for usage in usages if f".TP\n{usage}" not in page] == []
    assert [flag for flag in flags if flag not in page and flag != "--help"] == []


@pytest.mark.parametrize("words, expected", [
    (["sna"], ["snapshot"]),
    (["--prefix", "up", "lane", ""], ["run", "list", "image", "export"]),
    (["up", "--nv"], ["--nvme"]),
    (["down", "--nv"], []),
    (["up", "--accel", ""], ["auto", "kvm", "tcg"]),
    (["up", "--accel", "="], ["auto", "kvm", "tcg"]),
    (["up", "--accel", "=", "k"], ["kvm"]),
    (["up", "--dra", "=", "true", "--nv"], ["--nvme"]),
    (["run", "k8s-1.30"], ["k8s-1.30"]),
    (["lane", "export", "--format", "p"], ["prow"]),
    (["device", "fault", "prepare", "d"], ["delay"]),
    (["help", "node", ""], ["add", "remove", "fail", "heal"]),
    (["kubectl", "--"], []),
])
def test_bash_completes(output, words, expected):
    script = """set -u; source <(kci completion bash); COMP_WORDS=(kci "$@"); COMP_CWORD=$#
        read -ra registered <<<"$(complete -p kci)"; "${registered[-2]}" kci; echo "${COMPREPLY[@]}" """
    assert output("bash", "-c", script, "bash", *words).split() == expected


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh_registers_the_completion(output):
    script = "autoload -U compinit; compinit -u -D; source <(kci completion zsh); print $_comps[kci]"
    assert output(shutil.which("zsh"), "-fc", script) == "_kci_complete\n"


def check_installed(prefix, output):
    assert output(prefix / "bin/kci", "--version") == output(KCI, "--version")
    assert all(os.access(prefix / "libexec/kci" / name, os.X_OK) for name in ("kci-dra-driver", "nvme-probe", "kci-network-policy"))
    assert gzip.decompress((prefix / "share/man/man1/kci.1.gz").read_bytes()).decode() == output(KCI, "manual", "man")
    assert (prefix / "share/bash-completion/completions/kci").read_text() == output(KCI, "completion", "bash")
    assert (prefix / "share/zsh/vendor-completions/_kci").read_text() == output(KCI, "completion", "zsh")
    assert "k8s-1.34" in output(prefix / "bin/kci", "plan", "--dra")


@needs_full_build
def test_cmake_install(tmp_path, output):
    output("cmake", "--install", BUILD, "--prefix", tmp_path / "my prefix")
    check_installed(tmp_path / "my prefix", output)


@needs_full_build
def test_debian_package(tmp_path, output):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package, = tmp_path.glob("kci_*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("qemu-system-x86", "qemu-utils", "libssh", "libyaml-cpp", "libgrpc++"))
    assert "-dev" not in depends and "mmdebstrap" in output("dpkg-deb", "--field", package, "Recommends")
    output("dpkg-deb", "--extract", package, tmp_path / "root")
    check_installed(tmp_path / "root/usr", output)
