#!/bin/bash
# Runs in a control plane. A power cut in the middle of `kubeadm upgrade` can leave a component without its manifest.
# $1 is kubeadm's configuration.
(
    set -e
    flock 9
    cd /etc/kubernetes/manifests
    [[ -s etcd.yaml ]] || kubeadm init phase etcd local --config "$1"
    for component in apiserver controller-manager scheduler; do
        [[ -s kube-$component.yaml ]] || kubeadm init phase control-plane $component --config "$1"
    done
) 9>/run/kci-upgrade.lock
