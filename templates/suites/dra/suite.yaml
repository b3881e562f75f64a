version: 1
title: Kubernetes' tests of dynamic resource allocation, with its alpha features
program: e2e.test
download:
  url: https://dl.k8s.io/v${kubernetesVersion}/kubernetes-test-linux-amd64.tar.gz
  checksums: https://dl.k8s.io/v${kubernetesVersion}/kubernetes-test-linux-amd64.tar.gz.sha256
arguments: [--provider=skeleton, "--kubeconfig=${kubeconfig}", "--kubectl-path=${kubectl}", "--num-nodes=${nodes}"]
listImages: [--list-images]
labels: DRA && !Flaky
# Under older kubelets, upstream runs only the tests that involve a kubelet and need no alpha feature.
skewLabels: "Feature: consistsOf DynamicResourceAllocation && !KubeletMinVersion:${minor}"
# It writes 60 MB of slices and lists them every second, which starves the tests beside it.
serial: ResourceSlice Controller creates slices
settings: {KUBEVIRT_NUM_NODES: 2, KUBEVIRTCI_DRA: true}
settingsSince:
  "1.32":
    K8S_FEATURE_GATES: DRAAdminAccess=true,DRAResourceClaimDeviceStatus=true
    K8S_API_RUNTIME_CONFIG: resource.k8s.io/v1alpha3=true,resource.k8s.io/v1beta1=true
  "1.33":
    K8S_FEATURE_GATES: DRADeviceTaints=true,DRAPartitionableDevices=true,DRAPrioritizedList=true
    K8S_API_RUNTIME_CONFIG: resource.k8s.io/v1beta2=true
  "1.34":
    K8S_FEATURE_GATES: DRAConsumableCapacity=true,DRADeviceBindingConditions=true,DRAExtendedResource=true
images:
  - registry.k8s.io/e2e-test-images/busybox
  - registry.k8s.io/e2e-test-images/sample-device-plugin
  - registry.k8s.io/sig-storage/hostpathplugin
knownFailures:
  - test: requests an already allocated and a new claim for a pod
    when: {kubernetesVersion: 1.34.3}
    reason: Before 1.34.4, the kubelet does not prepare a new claim that follows a prepared one (kubernetes/kubernetes#135901).
