"""Drop-ins and providers, as people save them."""

import json
import subprocess

import pytest
import yaml
from sandbox import CHECKOUT

KUBELET = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 42\n"
FEATURE = "scheduler:\n  flags:\n    v: 4\n"
PROVIDER = (CHECKOUT / "providers/k8s-1.33/provider.yaml").read_text()

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
}
YAML_SAVED_AS = SAVED_AS | {
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "comments": lambda text: "# Mine.\n---\n" + text.replace("\n", "  # why\n\n"),
    "no-last-line-end": str.rstrip,
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
}


def node_files(kci, folder, files, *flags):
    for name, content in files.items():
        kci.write(f"{folder}/{name}", content)
    return kci.report("plan", "--files", *flags, KUBEVIRTCI_DROPINS=folder)["nodes"][0]["files"]


@pytest.mark.parametrize("form", YAML_SAVED_AS)
def test_a_dropin_means_the_same_however_it_was_saved(kci, form):
    files = {"60-pods.conf": KUBELET, "feature.yaml": FEATURE}
    clean = node_files(kci, "clean", files)
    assert yaml.safe_load(clean["/etc/kubernetes/kubelet.conf.d/60-pods.conf"])["maxPods"] == 42
    assert node_files(kci, "saved", {name: YAML_SAVED_AS[form](text) for name, text in files.items()}) == clean


@pytest.mark.parametrize("form", SAVED_AS)
def test_scripts_and_node_files_arrive_as_unix_text(kci, form):
    script = "#!/bin/sh\necho one\necho two\n"
    saved = SAVED_AS[form](script)
    files = node_files(kci, "own", {"lab/boot.sh": saved, "lab/files/usr/bin/tool": saved})
    assert files["/etc/kci/boot.d/lab"] == files["/usr/bin/tool"] == script


@pytest.mark.parametrize("name", ["60-pods.yaml", "60-pods.YML", "60-pods.conf.yaml", "pods/60-pods.conf"])
def test_a_dropin_gets_the_suffix_that_the_kubelet_reads(kci, name):
    litter = {".DS_Store": b"\xff", f"{name}~": "old", "README.md": "notes"}
    files = node_files(kci, "own", {name: KUBELET} | litter)
    assert "maxPods: 42" in files["/etc/kubernetes/kubelet.conf.d/60-pods.conf"]


BAD_DROPINS = {
    "empty": ("a.conf", "", ":1: the file is empty"),
    "comments-only": ("a.conf", "# later\n", ":1: the file is empty"),
    "empty-script": ("boot.sh", "\r\n", ":1: the file is empty"),
    "no-header": ("a.conf", "maxPods: 1\n", ":1: a kubelet drop-in needs"),
    "syntax": ("a.conf", KUBELET + "  port: 1\n", ":4: not valid YAML"),
    "open-quote": ("a.conf", KUBELET + 'cgroupDriver: "systemd\n', ":4: not valid YAML"),
    "twice": ("a.conf", KUBELET + "maxPods: 1\n", ':4: "maxPods" is given twice'),
    "misspelt": ("a.conf", KUBELET + "featureGate: {}\n", ':4: the kubelet has no field "featureGate"'),
    "wrong-type": ("a.conf", KUBELET + "port: many\n", ":4: port is"),
    "no-gate-value": ("a.conf", KUBELET + "featureGates:\n  Gate:\n", ":5: featureGates/Gate has no value"),
    "no-value": ("a.conf", KUBELET + "port:\n", ":4: port has no value"),
    "wrong-case": ("a.conf", KUBELET + "cpuManagerPolicy: Static\n", ':4: cpuManagerPolicy is "Static". Give one of'),
    "tab": ("a.conf", KUBELET + "featureGates:\n\tGate: true\n", ":5: not valid YAML: line 5 is indented with a tab"),
    "no-break-space": ("a.conf", KUBELET.replace(" ", "\u00a0", 1), ":2: not valid YAML: line 1 holds a no-break"),
    "invisible-key": ("a.conf", KUBELET + "logging:\n\u00a0\u00a0b: 1\n", ':5: the key "\\u00a0\\u00a0b"'),
    "misspelt-placeholder": (
        "a.yaml",
        "apiServer:\n  flags:\n    v: ${KUBEVIRT_NUM_NODE}\n",
        ":3: ${KUBEVIRT_NUM_NODE} is not a setting. Did you mean KUBEVIRT_NUM_NODES?",
    ),
    "placeholder-in-a-key": ("a.yaml", "node:\n  sysctls:\n    a.${nic}.b: 1\n", ":3: ${nic} is not a setting."),
    "placeholder-with-default": ("a.conf", KUBELET + "podCIDR: ${accel:-x}\n", ":4: ${accel:-x} is not a setting."),
    "fence": ("a.conf", f"```yaml\n{KUBELET}```\n", ":1: not valid YAML: line 1 is a Markdown fence"),
    "notepad-suffix": ("a.conf.txt", KUBELET, ":1: kci does not know what this file is"),
    "too-large": ("a.conf", KUBELET + "#" * 300_000, " is larger than 256K"),
    "too-deep": ("a.conf", KUBELET + "logging: " + "[" * 100 + "]" * 100, ":4: nested deeper than 64"),
    "far-too-deep": ("a.conf", "[" * 100_000, ":1: not valid YAML"),
}


@pytest.mark.parametrize("case", BAD_DROPINS)
def test_a_bad_dropin_is_refused_with_its_file_and_line(kci, case):
    name, content, words = BAD_DROPINS[case]
    file = kci.write(f"own/{name}", content)
    assert f"{file}{words}" in kci.refusal("up", KUBEVIRTCI_DROPINS="own")


def test_line_ends_are_changed_only_where_they_end_a_line(kci):
    dropin = (KUBELET + "providerID: |\n  \u010d\n  \u4e0d\n").replace("\n", "\r\n").encode("utf-16")
    files = node_files(kci, "own", {"a.conf": dropin, "files/etc/a": "1\r2\r\n"})
    assert yaml.safe_load(files["/etc/kubernetes/kubelet.conf.d/a.conf"])["providerID"] == "\u010d\n\u4e0d\n"
    assert files["/etc/a"] == "1\r2\n"


def test_no_file_that_kci_plans_can_be_replaced_unless_it_is_a_default(kci):
    own = {"lab/boot.sh": "true\n", "lab/feature.yaml": "scheduler: {patch: {spec: {priority: 1}}}\n"}
    planned = node_files(kci, "own", own, "--dra")
    replaced = set()
    for path in [*planned, "/etc/machine-id", "/etc/ssh/authorized_keys", "/etc/ssh/ssh_host_ed25519_key"]:
        mine = KUBELET if "/kubelet.conf.d/" in path else "mine\n"
        file = kci.write(f"own/mine/files{path}", mine)
        process = kci.start("plan", "--dra", "--files", "--output", "json", KUBEVIRTCI_DROPINS="own")
        out, message = process.communicate()
        if process.returncode == 0:
            assert json.loads(out)["nodes"][0]["files"].get(path) == mine, path
            replaced.add(path)
        else:
            assert process.returncode == 2 and str(file) in message
            assert f"kci writes {path} itself. " in message or f"both write {path}. Rename or remove" in message
        file.unlink()
    assert {"/etc/kubernetes/policy/audit.yaml", "/etc/kubernetes/kubelet.conf.d/00-base.conf"} <= replaced
    assert {"/etc/resolv.conf", "/etc/cni/net.d/10-kci.conflist"} <= replaced
    assert not replaced & {"/etc/hosts", "/etc/kubernetes/kubelet.conf.d/50-dra.conf", "/etc/kci/boot.d/lab"}
    assert not [path for path in replaced if path.startswith("/provision/kubeadm-patches/kube-scheduler1")]


@pytest.mark.parametrize(
    "paths, other_side",
    [
        (["a/files/etc/kubernetes/kubelet.conf.d/50-dra.conf"], "dropins/dra/50-dra.conf"),
        (["a/files/etc/x", "b/files/etc/x/y"], "both a file and a folder"),
        (["a/files/etc/x/y", "b/files/etc/x"], "both a file and a folder"),
        (["a/files/etc/hosts/y"], "kci writes /etc/hosts itself"),
        (["a/files/etc/cni"], "kci writes /etc/cni/net.d/10-kci.conflist itself"),
        (["a/files/etc/kci/boot.d"], "dropins/base/boot.sh"),
        (["a/files/etc/kci/boot.d/a", "a/boot.sh"], "both write /etc/kci/boot.d/a"),
    ],
)
def test_colliding_files_are_refused_and_both_are_named(kci, paths, other_side):
    files = [kci.write(f"own/{path}", KUBELET if path.endswith(".conf") else path) for path in paths]
    message = kci.refusal("plan", "--dra", KUBEVIRTCI_DROPINS="own")
    assert other_side in message
    assert all(str(file) in message for file in files)


def boot_output(kci, script, *flags):
    planned = node_files(kci, "own", {"boot.sh": script}, *flags)["/etc/kci/boot.d/user"]
    return subprocess.run(["/bin/sh", "-c", planned], cwd=kci.root, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "script, printed",
    [
        ("accel=mine; echo ${accel}", "mine"),
        ('show() { echo "${accel}"; }\nif true; then export accel=mine; fi\nshow', "mine"),
        ("for accel in mine; do echo ${accel}; done", "mine"),
        ("echo mine | while read -r accel; do echo ${accel}; done", "mine"),
        ('accel="${accel}-mine"; echo ${accel}', "tcg-mine"),
        ("accel=${accel}; echo '${accel}'", "tcg"),
        ("# accel=mine\necho accel=mine '; accel=mine' >/dev/null; echo ${accel}", "tcg"),
        ("echo '$${accel}' \\${accel}", "${accel} ${accel}"),
        ("cat <<END >/dev/null\naccel=other\nEND\necho ${accel}", "tcg"),
        ("cat <<END >/dev/null\ntext\nEND\naccel=mine; echo ${accel}", "mine"),
        ("echo ${UNSET:-${accel}}", "tcg"),
    ],
)
def test_a_script_keeps_its_own_variables(kci, script, printed):
    assert boot_output(kci, script) == printed + "\n"


@pytest.mark.parametrize(
    "script",
    [
        "printf '%s ' ${--kernel-args}",
        "words=${--kernel-args}; printf %s \"$words\"",
        "# Don't forget ${--kernel-args}\nprintf %s \"${--kernel-args}\"",
        "printf %s '${--kernel-args}'",
        "printf %s \"$(printf %s '${--kernel-args}')\"",
        "cat <<END\n${--kernel-args}\nEND",
        "cat <<-'END'\n${--kernel-args}\n\tEND",
        "cat <<END >/dev/null\nit's\nEND\n: $((1 << 2))\nprintf %s \"${--kernel-args}\"",
    ],
)
def test_the_text_of_a_setting_never_becomes_shell_code(kci, script):
    value = "a=1 b;echo c $(echo d) `echo e` \"f\" 'g' \\h #i"
    assert boot_output(kci, script, "--kernel-args", value).strip() == value


def test_a_value_that_cannot_be_escaped_is_refused(kci):
    file = kci.write("own/boot.sh", "true\necho `echo ${--kernel-args}`\n")
    assert f"{file}:2: ${{--kernel-args}} is" in kci.refusal("plan", "--kernel-args", "a;b", KUBEVIRTCI_DROPINS="own")


def test_a_misspelt_setting_in_a_script_gets_a_warning(kci):
    file = kci.write("own/boot.sh", "echo ${HOME}\necho ${KUBEVIRT_NUM_NODE}\n")
    warnings = kci.run("plan", KUBEVIRTCI_DROPINS="own").stderr
    assert f"{file}:2: ${{KUBEVIRT_NUM_NODE}} is not a setting" in warnings
    assert "HOME" not in warnings


@pytest.mark.parametrize("condition", ["accel: TCG", "draApi: v1beta", "nvmeBoundToVfio: ture"])
def test_a_condition_that_can_never_hold_gets_a_warning(kci, condition):
    file = kci.write("own/feature.yaml", f"when:\n  draGateLocked: true\n  {condition}\n")
    warnings = kci.run("plan", KUBEVIRTCI_DROPINS="own").stderr
    assert f"{file}:3: {condition.split(':')[0]} is never" in warnings
    assert warnings.count("is never") == 1


def test_a_list_reads_as_it_is_typed_and_an_escaped_placeholder_as_text(kci):
    text = "${K8S_FEATURE_GATES} ${--nvme} $${accel}"
    own = {"files/etc/a": text, "a.conf": KUBELET + f"providerID: {text} $${{x}}\n"}
    files = node_files(kci, "own", own, "--feature-gates", "A=true,B=false", "--nvme", "1G,500M")
    assert files["/etc/a"] == "A=true,B=false 1G,500M ${accel}"
    assert yaml.safe_load(files["/etc/kubernetes/kubelet.conf.d/a.conf"])["providerID"] == files["/etc/a"] + " ${x}"


def test_numbers_and_switches_for_kubernetes_are_read_as_it_reads_them(kci):
    own = {
        "a.conf": KUBELET + "maxOpenFiles: 1e6\nauthentication: {anonymous: {enabled: n}}\n",
        "feature.yaml": "scheduler: {patch: {spec: {volumes: [{secret: {defaultMode: 0o644}}]}}}\n",
    }
    files = node_files(kci, "own", own)
    assert "maxOpenFiles: 1000000\n" in files["/etc/kubernetes/kubelet.conf.d/a.conf"]
    assert "enabled: false\n" in files["/etc/kubernetes/kubelet.conf.d/a.conf"]
    assert any("defaultMode: 420\n" in content for content in files.values())


def test_a_folder_past_the_limits_is_refused(kci):
    for number in range(257):
        kci.write(f"many/{number}.conf", KUBELET)
    assert "more than 256 files" in kci.refusal("plan", KUBEVIRTCI_DROPINS="many")
    (kci.root / "loop").mkdir()
    (kci.root / "loop/again").symlink_to(".")
    assert "nested deeper than 12" in kci.refusal("plan", KUBEVIRTCI_DROPINS="loop")


@pytest.mark.parametrize("form", YAML_SAVED_AS)
def test_a_provider_outside_the_checkout_works(kci, form):
    kci.write("own/mine/provider.yaml", YAML_SAVED_AS[form](PROVIDER.replace("1.33.4", "v1.33.9")))
    plan = kci.report("plan", "--dra", KUBEVIRTCI_PROVIDERS_DIR="own", KUBEVIRT_PROVIDER="mine")
    assert plan["kubernetes"] == "1.33.9"
    assert "resource.k8s.io/v1beta1=true" in plan["nodes"][0]["files"]["/etc/kubernetes/kubeadm.yaml"]


def test_an_own_provider_replaces_the_built_in_one(kci):
    kci.write("own/k8s-1.33/provider.yaml", PROVIDER.replace("1.33.4", "1.33.9"))
    providers = kci.report("providers", KUBEVIRTCI_PROVIDERS_DIR="own")
    assert [entry["kubernetes"] for entry in providers if entry["name"] == "k8s-1.33"] == ["1.33.9"]


@pytest.mark.parametrize(
    "name, old, new, words",
    [
        ("mine/provider.yml", "", "", ":1: a provider is read from"),
        ("provider.yaml", "", "", ":1: a provider is read from"),
        ("mine/provider.yaml", "1.33.4", "1.33", ":2: kubernetes is"),
        ("mine/provider.yaml", "1.33.4", "1.33.x", ":2: kubernetes is"),
        ("mine/provider.yaml", "kubeadmApi", "kubeadmAPI", ":3: unknown key"),
        ("mine/provider.yaml", "v1beta1", "v2", ":6: dra/api is"),
        ("mine/provider.yaml", "locked: false", "locked:", ":8: dra/locked is"),
        ("mine/provider.yaml", "{coredns: 1.8.4}", "{}", ":11: sources/conda/coredns is missing"),
    ],
)
def test_a_bad_provider_is_refused_with_its_file_and_line(kci, name, old, new, words):
    file = kci.write(f"own/{name}", PROVIDER.replace(old, new))
    assert f"{file}{words}" in kci.refusal("providers", KUBEVIRTCI_PROVIDERS_DIR="own")
