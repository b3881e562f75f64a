"""What kci installs is what Helm, kustomize and kubectl would have installed. Each does its part in a namespace of its own."""

import json

import pytest

from harness import charts, host
from harness.addons import write_addon
from harness.manifests import TOOLS, core, workload

ASKING = """
{{- if not (lookup "v1" "Namespace" "" "kube-system") }}{{ fail "no cluster" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: asked}
data:
  system: {{ (lookup "v1" "Namespace" "" "kube-system").metadata.uid }}
  daemonSets: {{ .Capabilities.APIVersions.Has "apps/v1/DaemonSet" | quote }}
  leases: {{ .Capabilities.APIVersions.Has "coordination.k8s.io/v1/Lease" | quote }}
  word: {{ .Values.word }}
"""


def deployment(replicas=0, image=TOOLS, **container):
    made = workload("Deployment", "app", image)
    del made["metadata"]["namespace"]
    made["spec"]["replicas"] = replicas
    made["spec"]["template"]["spec"]["containers"][0].update(name="main", **container)
    return made


def hook(event):
    return core("ConfigMap", event) | {"metadata": {"name": event, "annotations": {"helm.sh/hook": event}}}


def contents(kube, space):
    """What was asked for, less the namespace's name."""
    found = kube.get("deployments,configmaps,serviceaccounts,rolebindings", f"--namespace={space}")["items"]
    chosen = {f"{item['kind']} {item['metadata']['name']}": [item.get(key) for key in ("spec", "data", "subjects")] for item in found}
    return json.loads(json.dumps(chosen).replace(f'"{space}"', '"the namespace"'))


def main_container(objects):
    return objects["Deployment app"][0]["template"]["spec"]["containers"][0]


def security_level(kube, space):
    return kube.get("namespace", space)["metadata"]["labels"].get("pod-security.kubernetes.io/enforce")


def helm(cluster, *words):
    return host.run(host.require_program("helm"), *words, "--kubeconfig", cluster.folder / "kubeconfig").stdout


class TestAddons:
    def test_a_chart_with_hooks_and_questions_is_installed_and_uninstalled_as_by_helm(self, cluster, kube):
        entry = {"url": "./chart", "chart": {"namespace": "widgets", "values": {"word": "one"}}}
        folder = write_addon(cluster.scratch / "widgets", manifests=[entry])
        chart = charts.write_chart(folder / "chart", ASKING, deployment(1), *map(hook, ["pre-install", "pre-delete", "post-upgrade"]))
        cluster.kci("addon", folder)
        assert kube.get("deployment", "app", "--namespace=widgets")["status"]["availableReplicas"] == 1
        helm(cluster, "install", "chart", chart, "--namespace=by-helm", "--create-namespace", "--set=word=one")
        ours = contents(kube, "widgets")
        assert ours == contents(kube, "by-helm")
        assert (security_level(kube, "widgets"), security_level(kube, "by-helm")) == (None, None)
        assert ours["ConfigMap asked"][1]["leases"] == "true" and "ConfigMap pre-install" in ours and "ConfigMap pre-delete" not in ours

        host.remove_tree(chart)
        cluster.kci("addon", write_addon(folder))
        helm(cluster, "uninstall", "chart", "--namespace=by-helm")
        ours = contents(kube, "widgets")
        assert ours == contents(kube, "by-helm") and "ConfigMap pre-delete" in ours and "Deployment app" not in ours

    def test_a_chart_s_namespace_keeps_the_user_s_objects_when_its_release_changes(self, cluster, kube):
        charts.write_chart(cluster.scratch / "holding/chart", core("Namespace", "held"))
        for name in ("first", "second"):
            cluster.kci("addon", write_addon(cluster.scratch / "holding", manifests=[{"url": "./chart", "chart": {"name": name}}]))
            if name == "first":
                kube.run("create", "configmap", "mine", "--namespace=held")
        assert helm(cluster, "list", "--short") == "second\n"
        assert kube.get("namespace", "held")["status"]["phase"] == "Active" and "mine" in kube.named("configmaps", "--namespace=held")

    def test_another_s_object_is_not_taken_over_at_a_second_try(self, cluster, kube):
        kube.apply(core("ConfigMap", "taken"))
        charts.write_chart(cluster.scratch / "greedy/chart", core("ConfigMap", "taken"))
        folder = write_addon(cluster.scratch / "greedy", manifests=[{"url": "./chart", "chart": {}}])
        for _ in range(2):
            assert "cannot be imported" in cluster.kci("addon", folder, status=1).stderr

    def test_patches_a_namespace_and_images_have_the_effect_that_they_have_in_kustomize(self, cluster, kube):
        app = deployment(image="localhost/old:v1", volumeMounts=[{"name": "data", "mountPath": "/first"}], args=["a"],
                         ports=[{"name": "web", "containerPort": 80}], env=[{"name": "GONE", "value": "1"}, {"name": "KEPT", "value": "1"}])
        app["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "emptyDir": {}}]
        binding = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "app", "namespace": "old"},
                   "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
                   "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "old"} for name in ("app", "foreign")]}
        objects = [app, binding, core("ServiceAccount", "app") | {"metadata": {"name": "app", "namespace": "old"}}]
        merged = {"spec": {"template": {"spec": {"containers": [{
            "name": "main", "volumeMounts": [{"name": "data", "mountPath": "/second"}], "ports": [{"containerPort": 80, "name": "http"}],
            "env": [{"name": "GONE", "$patch": "delete"}]}]}}}}
        listed = [{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "b"}]
        cluster.kci("addon", write_addon(
            cluster.scratch / "patched", *objects, namespace="patched", replaceImages={"localhost/old": TOOLS.partition(":")[0]},
            patches=[{"kind": "Deployment", "patch": patch} for patch in (merged, listed)] + [
                {"kind": "ServiceAccount", "remove": True, "when": {"KUBEVIRT_NUM_NODES": 2}}]))

        whole_patch = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app"}, **merged}
        host.write_files(cluster.scratch / "reference", {
            "all.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": [core("Namespace", "by-kustomize"), *objects]}),
            "kustomization.yaml": json.dumps({
                "resources": ["all.json"], "namespace": "by-kustomize", "images": [{"name": "localhost/old", "newName": TOOLS.partition(":")[0]}],
                "patches": [{"patch": json.dumps(whole_patch)}, {"patch": json.dumps(listed), "target": {"kind": "Deployment"}}]})})
        kube.run("apply", "--kustomize=reference")
        ours = contents(kube, "patched")
        assert ours == contents(kube, "by-kustomize")
        assert sorted(mount["mountPath"] for mount in main_container(ours)["volumeMounts"]) == ["/first", "/second"]
        assert (main_container(ours)["image"], main_container(ours)["args"]) == (TOOLS, ["a", "b"])

    @pytest.mark.parametrize("keys, complaint", [
        ({"replaceImages": {"localhost/absent": "localhost/other"}}, "no image localhost/absent"),
        ({"patches": [{"kind": "Deployment", "patch": [{"op": "remove", "path": "/absent"}]}]}, "`kubectl kustomize` says")])
    def test_what_fits_nothing_is_refused_and_installs_nothing(self, cluster, kube, keys, complaint):
        assert complaint in cluster.kci("addon", write_addon(cluster.scratch / "unfit", deployment(), **keys), status=2).stderr
        assert kube.named("deployments") == {}

    def test_a_repeated_variable_is_applied_as_by_kubectl(self, cluster, kube):
        app = deployment(env=[{"name": "TWICE", "value": value} for value in "12"])
        cluster.kci("addon", write_addon(cluster.scratch / "twice", app, namespace="twice"))
        kube.apply(core("Namespace", "by-kubectl"))
        kube.run("apply", "--namespace=by-kubectl", "--filename=-", input=json.dumps(app))
        assert contents(kube, "twice")["Deployment app"] == contents(kube, "by-kubectl")["Deployment app"]

    def test_a_chart_from_a_registry_is_patched(self, cluster, kube, tmp_path):
        chart = charts.write_chart(tmp_path / "remote", deployment(image="localhost/old:v1"), core("ConfigMap", "unwanted"))
        with charts.pushed(chart, tmp_path) as registry:
            cluster.kci("addon", write_addon(
                cluster.scratch / "pulled", manifests=[{"url": f"{registry}/remote:1.0.0", "chart": {"namespace": "pulled"}}],
                replaceImages={"localhost/old:v1": TOOLS},
                patches=[{"kind": "Deployment", "patch": {"spec": {"replicas": 1}}}, {"kind": "ConfigMap", "remove": True}]))
        ours = contents(kube, "pulled")
        assert (ours["Deployment app"][0]["replicas"], main_container(ours)["image"]) == (1, TOOLS) and "ConfigMap unwanted" not in ours
        assert helm(cluster, "list", "--namespace=pulled", "--short") == "remote\n"


def test_a_driver_s_chart_may_ask_the_cluster(cluster, kube):
    chart = charts.write_chart(cluster.scratch / "asking", ASKING, deployment(1), hook("pre-delete"), {
        "apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": "asking"},
        "spec": {"driver": "asking.example.test", "allNodes": True, "pool": {"name": "all", "generation": 1, "resourceSliceCount": 1},
                 "devices": [{"name": "one"}]}})
    cluster.kci("driver", "reload", chart, "--set", "word=one")
    assert kube.get("deployment", "app", "--namespace=asking")["status"]["availableReplicas"] == 1
    assert security_level(kube, "asking") == "privileged"
    ours = contents(kube, "asking")
    assert ours["ConfigMap asked"][1]["daemonSets"] == "true" and "ConfigMap pre-delete" not in ours
