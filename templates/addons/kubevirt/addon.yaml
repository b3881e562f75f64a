version: 1
title: KubeVirt
release: v1.9.0
baseUrl: https://github.com/kubevirt/kubevirt/releases/download/${release}
manifests:
  - {url: kubevirt-operator.yaml}
  - {url: kubevirt-cr.yaml}
patches:
  - {kind: Deployment, name: virt-operator, patch: {spec: {replicas: 1}}}
  - {kind: KubeVirt, patch: {spec: {infra: {replicas: 1}, configuration: {virtTemplateDeployment: {enabled: false}}}}}
  # The usual certificates last a day, and a saved cluster would not renew them in time.
  - kind: KubeVirt
    patch:
      spec:
        certificateRotateStrategy:
          selfSigned: {ca: {duration: 17520h, renewBefore: 720h}, server: {duration: 8760h, renewBefore: 720h}}
  - kind: KubeVirt
    when: {deviceApi: dra}
    patch: {spec: {configuration: {developerConfiguration: {featureGates: [GPUsWithDRA, HostDevicesWithDRA, HostDevices]}}}}
  - kind: KubeVirt
    when: {nodesHaveKvm: false}
    patch: {spec: {configuration: {developerConfiguration: {useEmulation: true}}}}
  # Otherwise containerDisks become image volumes, and no VM starts.
  - kind: KubeVirt
    when: {hasImageVolumes: false}
    patch: {spec: {configuration: {developerConfiguration: {disabledFeatureGates: [ImageVolume]}}}}
  # On an emulated CPU, the usual limits would starve the launcher's helpers and have healthy parts restarted.
  - kind: Deployment
    name: virt-operator
    when: {accel: tcg}
    patch: {spec: {template: {spec: {containers: [{name: virt-operator, livenessProbe: null}]}}}}
  - kind: KubeVirt
    when: {accel: tcg}
    patch:
      spec:
        configuration:
          supportContainerResources:
            - {type: container-disk, resources: {limits: {cpu: "1", memory: 100M}}}
            - {type: guest-console-log, resources: {limits: {cpu: "1", memory: 150M}}}
        customizeComponents:
          flags:
            controller:
              leader-elect-lease-duration: 150s
              leader-elect-renew-deadline: 120s
              leader-elect-retry-period: 20s
              launcher-qemu-timeout: "900"
          # The operator applies each of these again to its own result, so none may remove anything.
          patches:
            - resourceType: Deployment
              resourceName: virt-api
              type: json
              patch: &patient '[{"op": "add", "path": "/spec/template/spec/containers/0/readinessProbe/timeoutSeconds", "value": 30}]'
            - {resourceType: Deployment, resourceName: virt-exportproxy, type: json, patch: *patient}
            - resourceType: Deployment
              resourceName: virt-controller
              type: json
              patch: &lenient '[{"op": "add", "path": "/spec/template/spec/containers/0/livenessProbe/failureThreshold", "value": 60}]'
            - {resourceType: DaemonSet, resourceName: virt-handler, type: json, patch: *lenient}
# The operator derives these names from its own.
images:
  - quay.io/kubevirt/virt-api:${release}
  - quay.io/kubevirt/virt-controller:${release}
  - quay.io/kubevirt/virt-exportproxy:${release}
  - quay.io/kubevirt/virt-handler:${release}
  - quay.io/kubevirt/virt-launcher:${release}
ready:
  - {apiVersion: kubevirt.io/v1, kind: KubeVirt, namespace: kubevirt, name: kubevirt, condition: Available}
