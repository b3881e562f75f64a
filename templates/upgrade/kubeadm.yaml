apiVersion: kubeadm.k8s.io/v1beta4
kind: UpgradeConfiguration
# kci has made the checks, and brings CoreDNS itself. New certificates would restart etcd for nothing.
apply:
  kubernetesVersion: ${version}
  forceUpgrade: true
  certificateRenewal: false
  patches: &patches {directory: "${patches}"}
  skipPhases: &skipped [preflight, addon/coredns]
node:
  certificateRenewal: false
  patches: *patches
  skipPhases: *skipped
# A busy host outlasts kubeadm's own limits. Longer ones than kci's would delay the rollback, and the next upgrade with it.
timeouts:
  upgradeManifests: ${patience}
  kubernetesAPICall: ${patience}
  etcdAPICall: ${patience}
