# How the settings compare with kubevirtci's, for docs/settings.md. A setting that is named nowhere here is supported
# as it is there, unless it starts with KUBEVIRTCI_.
present: [KUBEVIRTCI_CONFIG_PATH]
absent: [K8S_FEATURE_GATES, K8S_API_RUNTIME_CONFIG, KUBEVIRT_CPU_MANAGER_POLICY]
different:
  KUBEVIRT_PROVIDER: kubevirtci's default is k8s-1.36. The kind, minikube and external providers do not exist.
  KUBEVIRTCI_PREFIX: kubevirtci has only the flag, and its default is `kubevirt`.
  KUBEVIRTCI_PROXY: an address on loopback means the host, and a proxy that does not answer fails the boot.
  KUBEVIRT_PROVIDER_EXTRA_ARGS: split by the shell's quoting rules, but never evaluated, so `$X` stays as it is.
  KUBEVIRT_NESTED_VIRTUALIZATION_REQUIRED: in kubevirtci only `check.sh` reads it.
  KUBEVIRT_MEMORY_SIZE: if it is unset, the default shrinks to fit the host.
  KUBEVIRT_NUM_VCPU: if it is unset, the default shrinks to fit the host.
  KUBEVIRT_FIPS: only the kernel is switched, and `false` means off.
  KUBEVIRT_REALTIME_SCHEDULER: "`false` means off."
  KUBEVIRT_SWAP_SIZE_IN_GB: if it is unset or 0, the node gets 1 GiB of swap, not none.
  KUBEVIRT_TOPOLOGY_MANAGER_POLICY: it applies to node01 too.
  KUBEVIRT_RESERVED_SYSTEM_CPUS: it applies to node01 too.
  KUBEVIRT_DEPLOY_CDI: "`up` waits until it is available."
  KUBEVIRT_WITH_MULTUS: it is the thick plugin of version 4. kubevirtci installs the thin one of 3.8.
  KUBEVIRT_DEPLOY_NFS_CSI: it works without KUBEVIRT_NFS_DIR too.
  --nfs-data: every file is yours on the host, and `chown` has no effect.
  KUBEVIRT_WITH_MULTUS_V3: as KUBEVIRT_WITH_MULTUS.
  KUBEVIRT_DNS_HOST_PORT: if it is unset, kci takes a free port, not 31111. `kci ports dns` prints it.
  --ocp-port: if it is unset, kci takes a free port, not 8443.
  --vnc-port: without it the nodes have no display.
  --nvme: PCI addresses differ, so find a disk by its serial. With DRA or the device plugin it is bound to vfio-pci.
