"""Times kci on large input. Usage: inputs.py KCI RESULTS.md

It exits with status 1 if a refusal takes a second, or if ten times the input costs more than ten times as much.
"""

import json
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "host"))
from oversized import DRIVER, DROPINS, HEADER, OBJECT, PAST_A_LIMIT, full_dropins  # noqa: E402
from sandbox import Sandbox  # noqa: E402

RUNS = 3


def kubelet_dropins(kci, scale):
    for number in range(25 * scale):
        kci.write(f"own/{number}.conf", HEADER + f"maxPods: {number}\nallowedUnsafeSysctls: {[f'net.a{key}' for key in range(100)]}")
    return DROPINS


def sysctls(kci, scale):
    kci.write("own/a.yaml", "node:\n sysctls:\n" + "".join(f"  a.{key}: 1\n" for key in range(1500 * scale)))
    return DROPINS


def script_with_placeholders(kci, scale):
    kci.write("own/boot.sh", "".join(f"v{key}=${{accel}}\n" for key in range(1000 * scale)))
    return DROPINS


def files_on_32_nodes(kci, scale):
    return full_dropins(kci, 25 * scale)


def driver_manifests(kci, scale):
    kci.write("own/a.yaml", "---\n".join([OBJECT + "data:\n" + "".join(f" key{key}: some text\n" for key in range(100))] * 50 * scale))
    return DRIVER


def lanes(kci, scale):
    return ["lane", "list", kci.write("lanes.yaml", "command: make\nlanes:\n" + "".join(f"- name: a{n}\n" for n in range(25 * scale)))]


def with_real(kci, program):
    """The kubectl of a node image serves too."""
    found = shutil.which(program) or next((Path.home() / ".cache/kci/images").glob(f"*/{program}"), None)
    (kci.root / "bin" / program).symlink_to(found or sys.exit(f"the benchmark needs {program} on PATH"))


def deployments(count):
    return [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": f"a{number}"},
             "spec": {"template": {"spec": {"containers": [{"name": "main", "image": f"localhost/a{number}:v1"}]}}}} for number in range(count)]


def write_addon(kci, objects, **keys):
    with_real(kci, "kubectl")
    kci.write("own/objects.yaml", "\n---\n".join(map(json.dumps, objects)))
    kci.write("own/addon.yaml", json.dumps({"version": 1, **keys}))
    kci.stand_in("skopeo", "exit 1")
    return ["addon", "fetch", "./own"]


def addon_with_a_patch_for_each_object(kci, scale):
    patches = [{"kind": "Deployment", "name": f"a{number}", "patch": {"spec": {"replicas": 2}}} for number in range(300 * scale)]
    return write_addon(kci, deployments(300 * scale), patches=patches)


def addon_with_a_namespace_and_other_images(kci, scale):
    images = {f"localhost/a{number}": f"localhost/b{number}" for number in range(300 * scale)}
    return write_addon(kci, deployments(300 * scale), namespace="moved", replaceImages=images)


def write_chart(kci, folder, scale):
    with_real(kci, "helm")
    kci.write(f"{folder}/Chart.yaml", "{apiVersion: v2, name: own, version: 1.0.0}")
    body = json.dumps(deployments(1)[0], indent=1).replace('"a0"', '"a{{ . }}"').replace("localhost/a0:v1", "localhost/kci/tools:v1")
    kci.write(f"{folder}/templates/all.yaml", f"{{{{ range until {300 * scale} }}}}\n---\n{body}\n{{{{ end }}}}")


def driver_chart(kci, scale):
    write_chart(kci, "own", scale)
    return DRIVER


def addon_chart_with_a_patch(kci, scale):
    write_chart(kci, "own/chart", scale)
    return write_addon(kci, [], manifests=[{"url": "./chart", "chart": {}}], patches=[{"kind": "Deployment", "patch": {"spec": {"replicas": 2}}}])


def lanes_with_a_chart(kci, scale):
    write_chart(kci, "own", 1)
    settings = "settings: {KUBEVIRTCI_DRA: true, KUBEVIRTCI_DRA_DRIVER: ./own}\n"
    *words, file = lanes(kci, scale)
    return [*words, kci.write(file, settings + file.read_text())]


def exported_lanes(kci, scale):
    return ["lane", "export", lanes(kci, scale)[-1], "--format=github"]


def topology_nodes(kci, scale):
    return ["plan", "--topology", kci.write("lab.yaml", "version: 1\nnodes:\n" + "- devices: [{kind: gpu, count: 32}]\n" * 3 * scale)]


def measure(write, status):
    """The median CPU seconds and MiB of kci, with the Helm and the kubectl that it runs. CPU time is what a busy host does not change."""
    with tempfile.TemporaryDirectory() as folder:
        kci = Sandbox(Path(sys.argv[1]).resolve(), Path(folder).resolve())
        arguments, samples = write(kci), []
        for _ in range(RUNS):
            # Through `time`, since a child's peak memory starts at that of the program that forked it.
            kci.run(*arguments, status=status, wrapper=["/usr/bin/time", "--quiet", "--format=%U %S %M", "--output=used"])
            user, system, kib = map(float, (kci.root / "used").read_text().split())
            samples.append((user + system, kib / 1024))
        return [statistics.median(column) for column in zip(*samples)]


def title(write):
    return write.__name__.replace("_", " ").capitalize()


def main():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    lines = ["# Large input", "", f"`make bench-inputs` wrote this page on {time.strftime('%Y-%m-%d')}, on {os.cpu_count()} cores of an {cpu}.",
             f"Each figure is the median of {RUNS} runs, and includes asking a stand-in for QEMU what it offers.",
             "`tests/host/oversized.py` and `tests/bench/inputs.py` make the inputs.", "",
             "| Input past a limit | CPU seconds until it is refused | Memory in MiB |", "|---|---|---|"]
    met = True
    for write in PAST_A_LIMIT:
        seconds, memory = measure(lambda kci: write(kci)[0], 2)
        lines.append(f"| {title(write)} | {seconds:.2f} | {memory:.0f} |")
        met &= seconds < 1
    lines += ["", "| Input | CPU seconds | At ten times the input | Memory in MiB | At ten times the input |", "|---|---|---|---|---|"]
    for write in (kubelet_dropins, sysctls, script_with_placeholders, files_on_32_nodes, driver_manifests, driver_chart,
                  addon_with_a_patch_for_each_object, addon_with_a_namespace_and_other_images, addon_chart_with_a_patch, lanes,
                  lanes_with_a_chart, exported_lanes, topology_nodes):
        usual, tenfold = (measure(lambda kci: write(kci, scale), 0) for scale in (1, 10))
        growth = [large / max(small, 0.01) for small, large in zip(usual, tenfold)]
        lines.append(f"| {title(write)} | {usual[0]:.2f} | {growth[0]:.1f} times | {usual[1]:.0f} | {growth[1]:.1f} times |")
        met &= max(growth) <= 10
    Path(sys.argv[2]).write_text("\n".join(lines) + "\n")
    print(*lines, sep="\n")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
