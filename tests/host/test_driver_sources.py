"""What `plan`, `up` and `driver check` refuse of a user's driver before anything is made."""

import hashlib
import shutil

import pytest
from sandbox import tar_of

DRA = {"KUBEVIRTCI_DRA": "true"}


@pytest.fixture
def chart(kci):
    kci.write("chart/templates/map.yaml", '{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ required "give a name" .Values.name }}}}')
    return kci.write("chart/Chart.yaml", "{apiVersion: v2, name: mine, version: 1.0.0}").parent


def with_real(kci, program):
    if not shutil.which(program):
        pytest.skip(f"it needs {program} on PATH")
    (kci.root / "bin" / program).symlink_to(shutil.which(program))


@pytest.mark.parametrize("command", ["plan", "doctor", "up"])
def test_a_helm_that_cannot_be_downloaded_is_named_with_the_way_to_get_it(kci, chart, command):
    for driver in (chart, "oci://registry.example/charts/mine:1.0.0"):
        said = kci.refusal(command, KUBEVIRTCI_DRA_DRIVER=driver, KUBEVIRTCI_MIRROR="", **DRA)
        assert f"{driver} is a Helm chart, and helm is not on PATH" in said and "https://helm.sh" in said


def test_a_missing_helm_is_downloaded_for_up_and_not_for_plan(kci_with_image, chart, mirror):
    kci = kci_with_image
    archive = tar_of({"linux-amd64/helm": b"#!/bin/sh\necho the downloaded helm >&2; exit 1\n"}, "w:gz")
    path = "/get.helm.sh/helm-v4.2.0-linux-amd64.tar.gz"
    mirror.files = {path: archive, path + ".sha256sum": hashlib.sha256(archive).hexdigest().encode()}
    kci.run("plan", KUBEVIRTCI_DRA_DRIVER=chart, **DRA)
    assert mirror.requests == []
    assert "the downloaded helm" in kci.refusal("up", KUBEVIRTCI_DRA_DRIVER=chart, **DRA)
    assert "the downloaded helm" in kci.refusal("up", KUBEVIRTCI_DRA_DRIVER=chart, KUBEVIRTCI_MIRROR="", **DRA)


def test_a_missing_values_file_is_named(kci, chart):
    assert f"{kci.root}/absent.yaml does not exist" in kci.refusal(
        "plan", KUBEVIRTCI_DRA_DRIVER=chart, KUBEVIRTCI_DRA_DRIVER_VALUES=kci.root / "absent.yaml", **DRA)


def test_a_chart_that_does_not_render_gets_helm_s_own_message(kci, chart):
    with_real(kci, "helm")
    assert "give a name" in kci.refusal("up", KUBEVIRTCI_DRA_DRIVER=chart, **DRA)
    kci.run("plan", KUBEVIRTCI_DRA_DRIVER=chart, KUBEVIRTCI_DRA_DRIVER_SET="name=given", **DRA)
    kci.run("plan", KUBEVIRTCI_DRA_DRIVER=chart / "Chart.yaml", KUBEVIRTCI_DRA_DRIVER_VALUES=kci.write("my values.yaml", "name: a"), **DRA)


def test_options_need_a_driver_that_takes_them(kci):
    assert "is for a driver of your own" in kci.refusal("plan", KUBEVIRTCI_DRA_DRIVER_SET="a=1", **DRA)
    manifest = kci.write("driver.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
    assert "is not a Helm chart" in kci.refusal("plan", KUBEVIRTCI_DRA_DRIVER=manifest, KUBEVIRTCI_DRA_DRIVER_SET="a=1", **DRA)
    assert "neither docker nor podman" in kci.refusal("plan", KUBEVIRTCI_DRA_DRIVER=manifest, KUBEVIRTCI_DRA_DRIVER_IMAGES="mine:dev", **DRA)


def test_a_folder_that_holds_a_chart_points_to_it(kci, chart):
    assert f"For the chart, give {chart}." in kci.refusal("plan", KUBEVIRTCI_DRA_DRIVER=chart.parent, **DRA)


def test_checks_are_chosen_by_name(kci):
    chosen = kci.report("driver", "check", "--list", "--only", "sharing, Removal,health", "--skip=health")
    assert [check["name"] for check in chosen] == ["sharing", "removal"]
    assert "Did you mean sharing?" in kci.refusal("driver", "check", "--only", "sharng")


@pytest.mark.parametrize("text, complaint", [("command: probe", "version"), ("{version: 1, comand: probe}", "Did you mean command"),
                                             ("{version: 1, parameters: wipe}", "parameters"), ("{version: 1, image: Bad Name}", "Bad Name")])
def test_a_wrong_config_of_the_check_is_refused_with_its_line(kci, text, complaint):
    said = kci.refusal("driver", "check", "--config", kci.write("check.yaml", text))
    assert "check.yaml:1" in said and complaint in said
