"""Inputs past each limit, which the tests and the benchmark of inputs share.

Each writes its files, and returns kci's arguments and the words of the refusal.
"""

import os

HEADER = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
DROPINS = ["plan", "--dropins", "own"]
DRIVER = ["plan", "--dra", "--dra-driver", "own"]


def sparse(file, size):
    os.truncate(file, size)
    return file


def nested_aliases(levels):
    return "x0: &x0 [a, a, a, a, a, a, a, a, a]\n" + "".join(f"x{n}: &x{n} [{f'*x{n - 1}, ' * 9}]\n" for n in range(1, levels))


def aliases_of_a_long_text(kci, count=1000):
    file = kci.write("own/a.conf", f"{HEADER}providerID: &a {'a' * 2**17}\nclusterDNS: [{'*a,' * count}]")
    return DROPINS, f"{file}:4: its aliases make the file more than 16 times as large"


def ten_thousand_aliases(kci):
    return aliases_of_a_long_text(kci, 10_000)


def aliases_in_many_files(kci):
    for number in range(256):
        kci.write(f"own/{number}/a.yaml", f"etcd:\n patch:\n  a: &a {'a' * 2**17}\n  b: [{'*a,' * 14}]")
    return DROPINS, "aliases, placeholders or very long keys add more than 16M"


def a_long_key_over_many_values(kci):
    kci.write("own/a.yaml", f"? {'a' * 2**17}\n: [{'1,' * 20_000}]")
    return DROPINS, "aliases, placeholders or very long keys add more than 16M"


def many_placeholders(kci):
    kci.write("own/files/etc/a", "${--kernel-args}" * 16_000)
    return [*DROPINS, "--kernel-args", "a" * 1500], "/own/files/etc/a:1: aliases, placeholders or very long keys add more than 16M"


def a_large_dropin(kci):
    return DROPINS, f"{sparse(kci.write('own/a.conf', ''), 3 * 2**30)} is larger than 256K"


def a_large_manifest(kci):
    return DRIVER, f"{sparse(kci.write('own/a.yaml', ''), 3 * 2**30)} makes the driver's manifests larger than 32M"


def many_large_manifests(kci):
    for number in range(100):
        sparse(kci.write(f"own/{number}.yaml", ""), 30 * 2**20)
    return DRIVER, "makes the driver's manifests larger than 32M"


def a_dense_manifest(kci):
    return DRIVER, f"{kci.write('own/a.yaml', OBJECT + 'data: [' + '1,' * 5_000_000 + ']')}:1: it has more than 1000000 lines and values"


def documents_of_nested_aliases(kci):
    kci.write("own/a.yaml", "---\n".join([OBJECT + nested_aliases(6)] * 5))
    return DRIVER, "its aliases make the file more than 16 times as large"


def manifests_of_nested_aliases(kci):
    for number in range(500):
        kci.write(f"own/{number}.yaml", OBJECT + nested_aliases(4))
    return DRIVER, "aliases, placeholders or very long keys add more than 16M"


def a_chart_that_renders_too_much(kci):
    kci.write("own/Chart.yaml", "")
    kci.stand_in("helm", "[ $1 = show ] && echo 'name: a' || exec /usr/bin/head --bytes 40M /dev/zero")
    return DRIVER, "is too large: it makes more than 32M of objects"


def a_kustomization_that_renders_too_much(kci):
    kci.write("own/kustomization.yaml", "")
    kci.stand_in("kubectl", "exec /usr/bin/head --bytes 40M /dev/zero")
    return DRIVER, "is too large: it makes more than 32M of objects"


def a_large_values_file(kci):
    kci.write("own/Chart.yaml", "")
    return [*DRIVER, "--dra-driver-values", sparse(kci.write("values.yaml", ""), 3 * 2**30)], "is larger than 16M"


def a_large_addon(kci):
    for number in range(200):
        sparse(kci.write(f"own/{number}.yaml", ""), 15 * 2**20)
    return ["plan", "--addons", "./own"], "holds more than 64M"


def a_large_topology(kci):
    return ["plan", "--topology", sparse(kci.write("lab.yaml", ""), 100 * 2**20)], "is larger than 256K"


def a_topology_of_nested_aliases(kci):
    return ["plan", "--topology", kci.write("lab.yaml", nested_aliases(12))], "its aliases make the file more than 16 times as large"


def a_long_lane_axis(kci):
    file = kci.write("lanes.yaml", f"command: make\nlanes:\n- name: a\n  settings: {{KUBEVIRT_HUGEPAGES_2M: {list(range(20_000))}}}")
    return ["lane", "list", file], f"{file}:4: the file makes more than 256 lanes"


PAST_A_LIMIT = [aliases_of_a_long_text, ten_thousand_aliases, aliases_in_many_files, a_long_key_over_many_values, many_placeholders,
                a_large_dropin, a_large_manifest, many_large_manifests, a_dense_manifest, documents_of_nested_aliases,
                manifests_of_nested_aliases, a_chart_that_renders_too_much, a_kustomization_that_renders_too_much, a_large_values_file,
                a_large_addon, a_large_topology, a_topology_of_nested_aliases, a_long_lane_axis]


def full_dropins(kci, count=256):
    """As much as the limits allow, on as many nodes."""
    for number in range(count):
        kci.write(f"own/files/etc/lab/{number}", f"{number:07}\n" * 2**15)
    return [*DROPINS, "--nodes", "32"]
