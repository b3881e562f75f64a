apiVersion: networkaddonsoperator.network.kubevirt.io/v1
kind: NetworkAddonsConfig
metadata: {name: cluster}
spec:
  multus: {}
  linuxBridge: {}
  macvtap: {}
  kubeMacPool: {}
  kubeSecondaryDNS: {}
  imagePullPolicy: IfNotPresent
  # The usual certificates last a day, and a saved cluster would not renew them in time.
  selfSignConfiguration: {caRotateInterval: 17520h, caOverlapInterval: 720h, certRotateInterval: 8760h, certOverlapInterval: 720h}
