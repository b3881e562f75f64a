apiVersion: networkaddonsoperator.network.kubevirt.io/v1
kind: NetworkAddonsConfig
metadata: {name: cluster}
spec: {multus: {}, linuxBridge: {}, macvtap: {}, kubeMacPool: {}, kubeSecondaryDNS: {}, imagePullPolicy: IfNotPresent}
