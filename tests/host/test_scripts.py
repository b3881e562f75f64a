"""cluster-up/, as consumers run and source it, and the scripts behind the Makefile. No VM starts."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
KCI = Path(os.environ.get("KCI_TEST_BINARY", ROOT / "build/kci")).resolve()

RECORDER = """#!/usr/bin/python3
import json, os, sys
print(json.dumps({"arguments": sys.argv[1:], "environment": dict(os.environ), "program": sys.argv[0]}))
sys.exit(int(os.environ.get("STATUS", 0)))
"""


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


class Consumer:
    """A repository with a vendored cluster-up/, at an awkward path."""

    def __init__(self, folder):
        self.root = folder / "my project, v2"
        self.root.mkdir()
        self.recorder = write_program(folder / "recorder/kci", RECORDER)
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "KUBEVIRTCI_OFFLINE": "true", "KUBEVIRTCI_BINARY": str(KCI)}
        self.bash('"$KUBEVIRTCI_BINARY" vendor .')

    def bash(self, script, status=0, stdin="", **variables):
        result = subprocess.run(["bash", "-c", script], cwd=self.root, input=stdin, text=True, capture_output=True, timeout=120,
                                env={**self.environment, **{name: str(value) for name, value in variables.items()}})
        assert result.returncode == status, result.stderr
        return result

    def recorded(self, script, **variables):
        return json.loads(self.bash(script, KUBEVIRTCI_BINARY=self.recorder, **variables).stdout)


@pytest.fixture
def consumer(tmp_path):
    return Consumer(tmp_path)


@pytest.mark.parametrize("script, arguments", [
    ("up.sh", ["up"]),
    ("down.sh", ["down"]),
    ("ssh.sh node02 -- 'exit 7'", ["ssh", "node02", "--", "exit 7"]),
    ("cli.sh ports registry", ["ports", "registry"]),
])
@pytest.mark.parametrize("how", ["", "set -eux; source "])
def test_entry_points_call_kci(consumer, how, script, arguments):
    call = consumer.recorded(f"{how}cluster-up/{script}")
    assert call["arguments"] == ["--prefix", "k8s-1.34", *arguments]
    assert call["environment"]["KUBEVIRTCI_CONFIG_PATH"] == f"{consumer.root}/_ci-configs"


def test_sourcing_goes_on_after_success_and_stops_after_failure(consumer):
    script = "set -eux; source cluster-up/up.sh >/dev/null; echo after"
    assert consumer.bash(script, KUBEVIRTCI_BINARY=consumer.recorder).stdout == "after\n"
    assert consumer.bash(script, status=7, STATUS=7, KUBEVIRTCI_BINARY=consumer.recorder).stdout == ""


def test_unexported_settings_reach_kci_and_defaults_do_not(consumer):
    environment = consumer.recorded("""set -eux
        KUBEVIRTCI_PATH=$PWD/cluster-up/ KUBEVIRTCI_CONFIG_PATH=$PWD/elsewhere KUBEVIRT_DEPLOY_CDI=true KUBEVIRT_NUM_VCPU=6
        GLOBAL_KUBECONFIG=config K8S_FEATURE_GATES=A=true
        source cluster-up/hack/common.sh
        [[ $KUBEVIRT_MEMORY_SIZE == 5120M && $KUBEVIRT_DNS_HOST_PORT == 31111 ]]
        KUBEVIRT_NUM_NODES=2
        source cluster-up/up.sh""")["environment"]
    assert {name: environment.get(name) for name in ("KUBEVIRT_DEPLOY_CDI", "KUBEVIRT_NUM_VCPU", "KUBEVIRT_NUM_NODES", "GLOBAL_KUBECONFIG", "K8S_FEATURE_GATES")} == {
        "KUBEVIRT_DEPLOY_CDI": "true", "KUBEVIRT_NUM_VCPU": "6", "KUBEVIRT_NUM_NODES": "2", "GLOBAL_KUBECONFIG": "config", "K8S_FEATURE_GATES": "A=true"}
    assert environment["KUBEVIRTCI_CONFIG_PATH"] == f"{consumer.root}/elsewhere"
    assert not {"KUBEVIRT_MEMORY_SIZE", "KUBEVIRT_DNS_HOST_PORT", "KUBEVIRT_PROVIDER_EXTRA_ARGS"} & environment.keys()


@pytest.mark.parametrize("before", ["", "set -a;", "export KUBEVIRT_MEMORY_SIZE=;"])
def test_the_scripts_change_no_setting(consumer, before):
    direct = json.loads(consumer.bash('"$KUBEVIRTCI_BINARY" plan -o json').stdout)["settings"]
    result = consumer.bash(f"{before} source cluster-up/hack/common.sh; source cluster-up/cli.sh plan -o json")
    scripted = json.loads(result.stdout)["settings"]
    assert {name for name in direct if direct[name] != scripted[name]} == {"KUBEVIRTCI_CONFIG_PATH", "KUBEVIRTCI_PREFIX"}
    assert "warning" not in result.stderr


def test_common_and_config_need_no_kci(consumer):
    with (consumer.root / "cluster-up/hack/common.sh").open("a") as common:
        common.write("KUBEVIRTCI_TAG=appended\n")
    script = """set -eu; source cluster-up/hack/common.sh; cd /; source "${KUBEVIRTCI_PATH}hack/config.sh"
        echo "$provider_prefix $job_prefix $KUBEVIRTCI_TAG"; printenv docker_prefix master_ip network_provider"""
    absent = {"KUBEVIRTCI_BINARY": "/absent", "JOB_NAME": "job", "EXECUTOR_NUMBER": 3}
    assert consumer.bash(script, **absent).stdout.split() == ["k8s-1.34", "job3", "appended", "kubevirt", "192.168.200.2", "flannel"]
    (consumer.root / "_ci-configs/k8s-1.34/config-provider-k8s-1.34.sh").write_text("master_ip=127.0.0.1\ndocker_prefix=localhost:1/kubevirt\n")
    assert consumer.bash(script, **absent).stdout.split()[3:] == ["localhost:1/kubevirt", "127.0.0.1", "flannel"]


def test_common_exports_only_two_variables(consumer):
    added = consumer.bash("comm -13 <(compgen -e | sort) <(source cluster-up/hack/common.sh; compgen -e | sort)").stdout
    assert set(added.split()) == {"KUBEVIRTCI_CONFIG_PATH", "KUBEVIRT_PROVIDER"}


def test_every_provider_has_its_functions(consumer):
    for provider in json.loads(consumer.bash("cluster-up/cli.sh providers -o json").stdout):
        call = consumer.recorded(f"""set -eux; source cluster-up/cluster/{provider["name"]}/provider.sh
            declare -F up down _kubectl prepare_config _add_common_params >/dev/null
            [[ $(_main_ip) == 127.0.0.1 && $(_registry_volume) == kubevirt_registry && -n $_cli && -n $_cri_bin ]]
            _port k8s""")
        assert call["arguments"] == ["--prefix", provider["name"], "ports", "k8s"]


def test_own_provider_needs_no_folder(consumer):
    shutil.copytree(ROOT / "providers/k8s-1.34", consumer.root / "providers/mine")
    result = consumer.bash("KUBEVIRT_PROVIDER=mine KUBEVIRTCI_PROVIDERS_DIR=providers; source cluster-up/cli.sh plan -o json")
    assert json.loads(result.stdout)["provider"] == "mine"
    assert (consumer.root / "_ci-configs/mine").is_dir()


def test_mistyped_provider_is_refused_and_leaves_nothing(consumer):
    assert "k8s-1.99 is not a provider" in consumer.bash("cluster-up/up.sh", status=2, KUBEVIRT_PROVIDER="k8s-1.99").stderr
    assert not (consumer.root / "_ci-configs").exists()


def test_without_a_cluster(consumer):
    assert consumer.bash("cluster-up/kubeconfig.sh").stdout == f"{consumer.root}/_ci-configs/k8s-1.34/.kubeconfig\n"
    consumer.bash("cluster-up/down.sh && cluster-up/down.sh")
    assert "no cluster" in consumer.bash("cluster-up/kubectl.sh get nodes", status=1).stderr
    assert "Usage" in consumer.bash("cluster-up/ssh.sh", status=1).stderr


def test_kubectl_passes_input_and_status(consumer):
    write_program(consumer.root / "_ci-configs/k8s-1.34/.kubectl", '#!/bin/sh\necho "$KUBECONFIG $*"; cat; exit 9\n')
    result = consumer.bash("cluster-up/kubectl.sh apply -f -", stdin="kind: Pod\n", status=9)
    assert result.stdout == f"{consumer.root}/_ci-configs/k8s-1.34/.kubeconfig apply -f -\nkind: Pod\n"
    assert "virtctl" in consumer.bash("cluster-up/kubectl.sh console vm", status=1).stderr


def test_where_the_binary_comes_from(consumer):
    on_path = {"KUBEVIRTCI_BINARY": "", "PATH": f"{consumer.recorder.parent}:/usr/bin:/bin"}
    assert json.loads(consumer.bash("cluster-up/down.sh", **on_path).stdout)["program"] == str(consumer.recorder)
    built = write_program(consumer.root / "build/kci", RECORDER)
    assert json.loads(consumer.bash("cluster-up/down.sh", **on_path).stdout)["program"] == str(built)
    assert "KUBEVIRTCI_BINARY=/absent" in consumer.bash("cluster-up/down.sh", status=1, KUBEVIRTCI_BINARY="/absent").stderr


def test_check_is_kcis_doctor(consumer):
    assert consumer.recorded("cluster-up/check.sh")["arguments"] == ["--prefix", "k8s-1.34", "doctor"]
    nested = consumer.bash("KUBEVIRT_NESTED_VIRTUALIZATION_REQUIRED=True; source cluster-up/check.sh", status=1, KUBEVIRTCI_ACCEL="tcg")
    assert "[ERR ] accelerator: KUBEVIRT_NESTED_VIRTUALIZATION_REQUIRED" in nested.stdout


def test_make_works_in_a_checkout_with_a_space_and_a_comma(consumer):
    shutil.copy(ROOT / "Makefile", consumer.root)
    shutil.copytree(ROOT / "scripts", consumer.root / "scripts")
    write_program(consumer.root / "scripts/setup.sh", "#!/bin/sh\n")
    (consumer.root / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.25)
        project(sample NONE)
        add_custom_target(kci COMMAND cp "{consumer.recorder}" . VERBATIM)
        add_custom_target(kci-dra-driver)
        add_custom_target(kci-network-policy)
        add_custom_target(nvme-probe)""")
    said = consumer.bash("make --silent cluster-up cluster-down", KUBEVIRTCI_BINARY="").stdout
    calls = [json.loads(line) for line in said.splitlines()]
    assert [call["arguments"][-1] for call in calls] == ["doctor", "up", "down"]
    assert {(call["program"], call["environment"]["KUBEVIRTCI_CONFIG_PATH"]) for call in calls} == {
        (f"{consumer.root}/build/kci", f"{consumer.root}/_ci-configs")}


def test_vendor_writes_the_checkouts_scripts(consumer):
    for source in filter(Path.is_file, (ROOT / "cluster-up").rglob("*")):
        copy = consumer.root / source.relative_to(ROOT)
        assert (copy.read_bytes(), os.access(copy, os.X_OK)) == (source.read_bytes(), os.access(source, os.X_OK)), source
    assert consumer.bash('"$KUBEVIRTCI_BINARY" vendor cluster-up/').stdout == f"{consumer.root}/cluster-up\n"


def test_vendor_writes_where_kubevirt_reads_and_warns_of_its_sync_script(consumer):
    done = consumer.bash("""mkdir -p kv/kubevirtci/cluster-up kv/hack; touch kv/hack/sync-kubevirtci.sh
        "$KUBEVIRTCI_BINARY" vendor kv""")
    assert done.stdout == f"{consumer.root}/kv/kubevirtci/cluster-up\n" and "hack/sync-kubevirtci.sh" in done.stderr
    assert (consumer.root / "kv/kubevirtci/cluster-up/up.sh").exists() and not (consumer.root / "kv/cluster-up").exists()


def test_vendor_keeps_the_users_files(consumer):
    folder = consumer.root / "cluster-up"
    (folder / "mine.sh").write_text("mine")
    (folder / "down.sh").unlink()
    for edit in ("first", "second"):
        (folder / "up.sh").write_text(edit)
        assert "up.sh" in consumer.bash('"$KUBEVIRTCI_BINARY" vendor .', status=2).stderr
        assert (folder / "down.sh").exists() == (edit == "second")
        consumer.bash('"$KUBEVIRTCI_BINARY" vendor --force .')
    assert [(folder / name).read_text() for name in ("mine.sh", "up.sh.orig", "up.sh.orig2")] == ["mine", "first", "second"]
    assert (folder / "up.sh").read_text() == (ROOT / "cluster-up/up.sh").read_text()


def test_vendor_replaces_what_an_older_kci_wrote(consumer):
    consumer.bash("""cd cluster-up; mkdir cluster/k8s-1.29; echo old | tee up.sh >cluster/k8s-1.29/provider.sh
        sha256sum up.sh cluster/k8s-1.29/provider.sh >.kci-vendored; "$KUBEVIRTCI_BINARY" vendor .""")
    assert not (consumer.root / "cluster-up/cluster/k8s-1.29").exists()
    assert (consumer.root / "cluster-up/up.sh").read_text() == (ROOT / "cluster-up/up.sh").read_text()


def run_setup(folder, *, absent="", keyring="2025.1", user=0, sudo="exit 1", release=("debian", "12")):
    """Runs setup.sh against stand-ins for the package tools, and returns its result and apt-get's calls."""
    calls = folder / "calls"
    calls.write_text("")
    write_program(folder / "id", f"#!/bin/sh\necho {user}\n")
    write_program(folder / "sudo", f"#!/bin/sh\n{sudo}\n")
    write_program(folder / "apt-get", f'#!/bin/sh\necho "$*" >>"{calls}"\n')
    write_program(folder / "dpkg-query", f'#!/bin/sh\nshift 3\nfor name; do [ $name = "{absent}" ] || echo installed $name {keyring}; done\n')
    (folder / "os-release").write_text('ID={}\nVERSION_ID="{}"\n'.format(*release))
    environment = {"PATH": f"{folder}:/usr/bin:/bin", "KCI_OS_RELEASE": str(folder / "os-release")}
    result = subprocess.run([ROOT / "scripts/setup.sh"], env=environment, stdin=subprocess.DEVNULL, text=True, capture_output=True)
    return result, calls.read_text().splitlines()


def test_setup_is_silent_when_nothing_is_missing(tmp_path):
    result, calls = run_setup(tmp_path, user=1000)
    assert (result.returncode, result.stdout + result.stderr, calls) == (0, "", [])


@pytest.mark.parametrize("host, package", [
    ({"absent": "libssh-dev"}, "libssh-dev"),
    ({"absent": "skopeo", "user": 1000, "sudo": 'shift; exec "$@"'}, "skopeo"),
    ({"keyring": "2023.3+deb12u1"}, "debian-archive-keyring"),
    ({"absent": "catch2", "release": ("debian", "12")}, "catch2"),
    ({"absent": "catch2", "release": ("ubuntu", "24.04")}, "catch2"),
    ({"absent": "libcatch2-dev", "release": ("debian", "13")}, "libcatch2-dev"),
])
def test_setup_installs_only_what_is_missing(tmp_path, host, package):
    result, calls = run_setup(tmp_path, **host)
    assert (result.returncode, result.stderr) == (0, f"Installing {package}\n")
    assert calls == ["update", f"install --yes --no-install-recommends {package}"]


@pytest.mark.parametrize("release, usable", [(("ubuntu", "22.04"), False), (("debian", "11"), False), (("ubuntu", "24.04"), True), (("debian", ""), True)])
def test_setup_refuses_a_release_that_is_too_old_before_it_installs(tmp_path, release, usable):
    result, calls = run_setup(tmp_path, absent="cmake", release=release)
    assert (result.returncode == 0, bool(calls), "Ubuntu 24.04 or later" not in result.stderr) == (usable,) * 3


def test_setup_without_sudo_prints_the_command(tmp_path):
    result, calls = run_setup(tmp_path, absent="uidmap", user=1000)
    assert (result.returncode, calls) == (1, [])
    assert "apt-get update && apt-get install --yes --no-install-recommends uidmap\n" in result.stderr


def test_build_is_safe_twice_at_once_and_then_quiet(tmp_path):
    project = tmp_path / "a checkout, moved"
    write_program(project / "scripts/build.sh", (ROOT / "scripts/build.sh").read_text())
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.25)
        project(sample NONE)
        file(GLOB sources CONFIGURE_DEPENDS *.txt)
        add_custom_command(OUTPUT made COMMAND sleep 0.5 COMMAND echo once >> made)
        add_custom_target(sample ALL DEPENDS made)""")
    command = ["scripts/build.sh", "build", "--", "all"]
    builds = [subprocess.Popen(command, cwd=project) for _ in range(2)]
    assert [build.wait() for build in builds] == [0, 0]
    assert (project / "build/made").read_text() == "once\n"
    again = subprocess.run(command, cwd=project, capture_output=True)
    assert (again.returncode, again.stdout + again.stderr) == (0, b"")
    assert subprocess.run(command, cwd=project.rename(tmp_path / "elsewhere")).returncode == 0
