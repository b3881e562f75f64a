"""Settings are judged before anything is made."""

import pytest

GATE = "DynamicResourceAllocation"


@pytest.mark.parametrize(
    "dra, gate, devices", [(None, True, 0), ("", True, 0), ("false", False, 0), ("TRUE\r", True, 2)]
)
def test_dra_has_its_documented_meaning(kci, dra, gate, devices):
    plan = kci.report("plan", **({} if dra is None else {"KUBEVIRTCI_DRA": dra}))
    assert [gates[GATE] for gates in plan["nodes"][0]["gates"].values()] == [gate] * 4
    assert len(plan["nvmeBytes"]) == devices


def test_a_near_miss_gets_a_warning(kci_with_image):
    message = kci_with_image.failed_up(KUBEVIRTCI_DAR="true")
    assert "KUBEVIRTCI_DAR is not a setting of kci. Did you mean KUBEVIRTCI_DRA?" in message


@pytest.mark.parametrize(
    "typed, mebibytes", [("4096", 4096), ("4096M", 4096), ("4G", 4096), ("4Gi", 4096), ("4GB", 4096), ("2.5G", 2560)]
)
def test_a_memory_size_reaches_qemu(kci, typed, mebibytes):
    arguments = kci.report("plan", KUBEVIRT_MEMORY_SIZE=typed)["nodes"][0]["qemuArguments"]
    assert arguments[arguments.index("-m") + 1] == f"{mebibytes}M"


@pytest.mark.parametrize(
    "name, value",
    [
        pytest.param("KUBEVIRTCI_DRA", "ture", id="misspelt-boolean"),
        pytest.param("KUBEVIRT_MEMORY_SIZE", "lots", id="memory-without-a-size"),
        pytest.param("KUBEVIRT_MEMORY_SIZE", "900M", id="memory-too-small"),
        ("KUBEVIRT_NUM_NODES", "1000"),
        ("KUBEVIRT_PROVIDER", "k8s-1.3"),
        ("KUBEVIRTCI_PREFIX", "../outside"),
        ("KUBEVIRTCI_DROPINS", "absent"),
        ("KUBEVIRTCI_KUBERNETES_DIR", "absent"),
        ("KUBEVIRT_DEPLOY_AAQ", "true"),
        ("KUBEVIRTCI_ADDONS", "istoi"),
        ("KUBEVIRT_FLANNEL", "false"),
        ("KUBEVIRT_PROVIDER_EXTRA_ARGS", "--nvme '1G"),
    ],
)
def test_a_bad_or_unsupported_setting_is_refused_by_name(kci, name, value):
    message = kci.refusal("up", **{name: value})
    assert name in message and value in message
    assert [path.name for path in kci.root.iterdir()] == ["bin"]


@pytest.mark.parametrize(
    "gates, hint",
    [
        ("DynamicResourceAlocation=true", f"Did you mean {GATE}?"),
        ("DRAControlPlaneController=true", "It was removed"),
        ("CPUManager=false", "locks it to true"),
    ],
)
@pytest.mark.parametrize("command", ["up", "plan"])
def test_a_gate_that_kubernetes_rejects_is_refused_before_boot(kci_with_image, command, gates, hint):
    message = kci_with_image.refusal(command, K8S_FEATURE_GATES=gates)
    assert gates.split("=")[0] in message and "kube-apiserver" in message and hint in message


def test_extra_arguments_are_never_evaluated(kci):
    plan = kci.report("plan", KUBEVIRT_PROVIDER_EXTRA_ARGS='--kernel-args "a=$(: >made) b"')
    assert plan["settings"]["--kernel-args"] == "a=$(: >made) b"
    assert not (kci.root / "made").exists()


def test_a_misspelt_command_or_flag_gets_the_nearest_match(kci):
    assert "Did you mean status?" in kci.refusal("stauts")
    assert "Did you mean --nodes?" in kci.refusal("up", "--ndoes", "2")
