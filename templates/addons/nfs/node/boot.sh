#!/bin/sh
set -e
grep -qw nfs /etc/hosts || echo "${nfsAddress} nfs" >>/etc/hosts
[ "$(cat /etc/hostname)" = node01 ] || exit 0
if ! command -v exportfs >/dev/null; then
    echo "This node image has no NFS server. Import one that this kci has built, or run: kci image prune --all" >&2
    exit 1
fi
if [ ! -d /var/lib/kci/nfs ]; then
    install -d -m 777 /var/lib/kci/nfs
    # KubeVirt's storage tests mount these.
    for folder in $(seq -f disk%g 10) extraDisk1 extraDisk2; do install -d -m 777 "/var/lib/kci/nfs/$folder"; done
fi
systemctl start nfs-server
