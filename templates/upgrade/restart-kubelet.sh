#!/bin/bash
# Restarts the kubelet, without the files of its state that are named from $2 on.
# A kubelet of another minor takes the static pods for new ones, and would start them while the old ones hold their ports.
# So if $1 is true, the old ones end first.
ends_components=$1
shift
sync
systemctl stop kubelet
(cd /var/lib/kubelet && rm -f -- "$@")
if $ends_components; then
    own=(--ns 1 --nslist net --exact)
    for name in kube-apiserver kube-controller kube-scheduler; do pkill --signal KILL "${own[@]}" $name; done
    pkill "${own[@]}" etcd
    timeout 30 pidwait "${own[@]}" etcd || pkill --signal KILL "${own[@]}" etcd
fi
systemctl start kubelet
