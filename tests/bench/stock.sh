#!/bin/bash
# Runs in a booted node: what a person does by hand, with kubeadm's defaults. Only what cannot work otherwise is set.
set -euo pipefail
kubernetes=$1 etcd=$2 coredns=$3

# Under emulation on a slow host, the default time limits end a control plane that is only slow.
cat >/root/kubeadm.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.168.66.101}
timeouts: {controlPlaneComponentHealthCheck: 1h, kubeletHealthCheck: 1h, kubernetesAPICall: 10m}
nodeRegistration:
  taints: []
  kubeletExtraArgs: [{name: node-ip, value: 192.168.66.101}]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $kubernetes
networking: {podSubnet: 10.244.0.0/16}
etcd: {local: {imageTag: $etcd}}
dns: {imageTag: $coredns}
controllerManager:
  extraArgs: &lease
    - {name: leader-elect-lease-duration, value: 120s}
    - {name: leader-elect-renew-deadline, value: 100s}
scheduler:
  extraArgs: *lease
END
kubeadm init --config /root/kubeadm.yaml

modprobe vfio-pci
for device in /sys/bus/pci/drivers/nvme/0*; do
    address=${device##*/}
    echo vfio-pci >"$device/driver_override"
    echo "$address" >/sys/bus/pci/drivers/nvme/unbind
    echo "$address" >/sys/bus/pci/drivers_probe
done
