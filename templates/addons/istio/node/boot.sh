#!/bin/sh
set -e
mkdir -p /etc/cni/multus/net.d
systemctl start --no-block kci-istio-cni.path
