# The control plane may have DRA on with no drop-in, where an older kubelet needs one.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates:
  DynamicResourceAllocation: ${gate}
