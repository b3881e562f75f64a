version: 1
title: Multus dynamic networks controller
enabledBy:
  - {KUBEVIRT_WITH_CNAO: true, KUBEVIRT_WITH_DYN_NET_CTRL: true, KUBVIRT_WITH_CNAO_SKIP_CONFIG: null}
  - {KUBEVIRT_WITH_CNAO: true, KUBEVIRT_WITH_DYN_NET_CTRL: true, KUBVIRT_WITH_CNAO_SKIP_CONFIG: false}
requires: {addons: [cnao]}
# The operator installs the controller only beside a Multus of its own.
conflicts: [multus]
patches:
  # The operator assumes CRI-O's socket.
  - {kind: NetworkAddonsConfig, patch: {spec: {multusDynamicNetworks: {hostCRISocketPath: "${runtimeSocket}"}}}}
ready:
  - {apiVersion: apps/v1, kind: DaemonSet, namespace: cluster-network-addons, name: dynamic-networks-controller-ds}
