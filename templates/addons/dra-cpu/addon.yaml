version: 1
title: DRA driver for CPUs
enabledBy: [{KUBEVIRT_USE_DRA_CPU: true}]
release: v0.2.0
manifests:
  - url: https://github.com/kubernetes-sigs/dra-driver-cpu/archive/refs/tags/${release}.tar.gz
    chart:
      name: dra-driver-cpu
      path: deployment/helm/dra-driver-cpu
      namespace: dra-driver-cpu
      values:
        image: {repository: registry.k8s.io/dra-driver-cpu/dra-driver-cpu}
        args: {groupBy: "${DRA_CPU_GROUP_BY}", reservedCPUs: "${DRA_CPU_RESERVED_CPUS}"}
patches:
  - kind: DaemonSet
    when: {accel: tcg}
    patch: {spec: {template: {spec: {containers: [{name: dracpu, livenessProbe: {timeoutSeconds: 10, failureThreshold: 30}, readinessProbe: {timeoutSeconds: 10}}]}}}}
