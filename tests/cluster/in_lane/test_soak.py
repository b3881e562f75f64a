"""100 claim cycles, five at a time, among restarts and force deletes."""

import re

from harness import driver, waiting
from harness.kube import serials

# As many as tests/soak.yaml gives the node.
DEVICES = [f"nvme-{index}" for index in range(5)]
ROUNDS = 20
# The driver runs undisturbed from here on, so that growth of its memory would show.
LAST_DRIVER_RESTART = 8
ALLOWED_GROWTH_KIB = 2048


def driver_memory_kib(cluster):
    return int(cluster.ssh("grep RssAnon /proc/$(pidof kci-dra-driver)/status").split()[1])


def test_no_device_is_given_twice_or_leaked_and_memory_stays_flat(cluster, kube, make, capsys):
    def opened(pod):
        said = kube.logs(pod)
        return " ok" in said and said

    kube.create(make.template("disk"))
    memory, disturbances = [], {"kubelet restarts": 0, "driver restarts": 0, "force deletes": 0}
    for number in range(1, ROUNDS + 1):
        pods = [f"cycle-{number}-{place}" for place in range(len(DEVICES))]
        kube.create(*(make.pod(pod, f"nvme-probe --read && nvme-probe --write {pod} >/dev/null && exec nvme-probe --watch", templates=["disk"])
                      for pod in pods))
        if number % 4 == 2:
            kube.hasten_retry(*pods)  # after a force delete, the driver may refuse the first prepare
        # Each pod keeps its device open, and VFIO lets only one process do that: a pod that got a held one fails.
        kube.await_phase("Running", *pods, timeout=waiting.AFTER_RETRY)
        said = "".join(kube.until(f"{pod} to open its device", lambda: opened(pod)) for pod in pods)
        assert sorted(set(serials(said))) == DEVICES
        assert re.findall("data=(.*)", said) == [""] * len(DEVICES), "a claim read its predecessor's data"

        if number % 4 == 3:
            driver.restart_kubelet(cluster)
            disturbances["kubelet restarts"] += 1
        if number % 2 == 0 and number <= LAST_DRIVER_RESTART:
            driver.restart(cluster)
            disturbances["driver restarts"] += 1
        if number % 2 == 0 and number > LAST_DRIVER_RESTART:
            memory.append(driver_memory_kib(cluster))
        for _ in range(2 if number % 4 == 1 else 0):
            kube.force_delete(pods.pop())
            disturbances["force deletes"] += 1
        kube.delete("pods", *pods)

    cluster.tidy()
    history = cluster.report("devices", "--history")["history"]
    with capsys.disabled():
        print(f"\n{len(history)} claim cycles; {disturbances}; the driver's anonymous memory in KiB, every 10 cycles: {memory}")
    assert len(history) == len(DEVICES) * ROUNDS and all(entry["releasedAt"] for entry in history)
    assert cluster.ssh(f"ls /var/run/cdi; jq '.data.claims | length' {driver.CHECKPOINT}") == "0"
    assert kube.offered() == DEVICES
    assert memory[-1] - memory[0] < ALLOWED_GROWTH_KIB
