apiVersion: v1
kind: Namespace
metadata:
  name: dra-driver-cpu
  labels: {pod-security.kubernetes.io/enforce: privileged}
