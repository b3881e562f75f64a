#!/bin/bash
# Runs `kubeadm upgrade` in a node, with the arguments from $2 on. If $1 is true, it keeps kubeadm from seeing CoreDNS.
# It goes on if kci is killed, and then the next run waits for it.
hides_dns=$1
shift
admin() { kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system "$@"; }
dns=/var/lib/kci/coredns.json
(
    flock 9
    if $hides_dns; then
        [[ -s $dns ]] || admin get configmap coredns --output json | jq 'del(.metadata.resourceVersion, .metadata.uid)' >$dns
        sync $dns && [[ -s $dns ]] && admin delete --ignore-not-found --filename $dns || exit
    fi
    kubeadm upgrade "$@" 9>&-
    status=$?
    [[ ! -s $dns ]] || { admin replace --force --filename $dns && rm $dns; } || status=1
    sync
    exit $status
) 9>/run/kci-upgrade.lock >>/var/log/kubeadm.log 2>&1 || ! tail /var/log/kubeadm.log
