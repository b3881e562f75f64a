"""Times kci on large input. Usage: inputs.py KCI RESULTS.md

It exits with status 1 if a refusal takes a second, or if ten times the input costs more than ten times as much.
"""

import os
import re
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


def topology_nodes(kci, scale):
    return ["plan", "--topology", kci.write("lab.yaml", "version: 1\nnodes:\n" + "- devices: [{kind: gpu, count: 32}]\n" * 3 * scale)]


def measure(write, status):
    """The median CPU seconds and MiB of kci itself. CPU time is what a busy host does not change."""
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
    for write in (kubelet_dropins, sysctls, script_with_placeholders, files_on_32_nodes, driver_manifests, lanes, topology_nodes):
        usual, tenfold = (measure(lambda kci: write(kci, scale), 0) for scale in (1, 10))
        growth = [large / max(small, 0.01) for small, large in zip(usual, tenfold)]
        lines.append(f"| {title(write)} | {usual[0]:.2f} | {growth[0]:.1f} times | {usual[1]:.0f} | {growth[1]:.1f} times |")
        met &= max(growth) <= 10
    Path(sys.argv[2]).write_text("\n".join(lines) + "\n")
    print(*lines, sep="\n")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
