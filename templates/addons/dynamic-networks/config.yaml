# One more field of the object that the add-on cnao has made.
apiVersion: networkaddonsoperator.network.kubevirt.io/v1
kind: NetworkAddonsConfig
metadata: {name: cluster}
spec: {multusDynamicNetworks: {}}
