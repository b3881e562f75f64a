"""What a guest has flushed, and what kci has saved, outlasts a crash of the host."""

import os
import select
import signal

from harness import markers, waiting
from harness.isolation import CrashableDisk


def test_flushed_data_and_a_snapshot_outlast_the_crash(new_cluster):
    cluster = new_cluster()
    with CrashableDisk(cluster.state) as disk, cluster:
        cluster.up()
        markers.write(cluster, "saved")
        cluster.kci("snapshot", "save", "before")
        markers.write(cluster, "flushed")
        cluster.ssh("sync")
        processes = cluster.processes()

        disk.crash()
        for process in processes:
            os.kill(process, signal.SIGSTOP)  # or an uplink could end by itself before its turn
        ends = [os.pidfd_open(process) for process in processes]
        for process in processes:
            os.kill(process, signal.SIGKILL)
        for end in ends:
            assert select.select([end], [], [], waiting.DEADLINE)[0]
            os.close(end)
        disk.mount_again()

        cluster.kci("start")
        assert markers.read(cluster) == markers.everywhere("flushed")
        cluster.kci("snapshot", "restore", "before")
        assert markers.read(cluster) == markers.everywhere("saved")
