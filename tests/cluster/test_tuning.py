"""Tuning is in effect where it is meant to be, and nowhere else."""

USUAL_SLACK = "50000"
SEALED = "/run/kci-sealed-runc/runc"


def test_the_control_planes_timers_have_slack_under_emulation_and_a_pods_never(cluster):
    emulated = "tcg" in cluster.kci("plan").stdout
    slacks = cluster.ssh("for name in etcd kube-apiserver kubelet; do cat /proc/$(pidof $name)/timerslack_ns; done").split()
    assert slacks == (["250000000", "250000000", "100000000"] if emulated else [USUAL_SLACK] * 3)
    assert cluster.kube.complete(cluster.make.pod("slack", "cat /proc/self/timerslack_ns")) == [USUAL_SLACK + "\n"]


def test_containers_start_from_a_copy_of_runc_that_nobody_can_change_and_also_without_it(cluster):
    cluster.ssh(f"cmp {SEALED} /usr/sbin/runc && ! echo x 1<>{SEALED} && ! truncate --size 0 {SEALED} && cmp {SEALED} /usr/sbin/runc")
    cluster.ssh("mount --bind /bin/false /usr/sbin/runc")
    try:
        assert cluster.kube.complete(cluster.make.pod("sealed", "echo ran")) == ["ran\n"]
    finally:
        cluster.ssh("umount /usr/sbin/runc; systemctl stop kci-sealed-runc")
    try:
        assert cluster.kube.complete(cluster.make.pod("plain", "echo ran")) == ["ran\n"]
    finally:
        cluster.ssh("systemctl start kci-sealed-runc")
