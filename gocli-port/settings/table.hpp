#pragma once

#include <span>

#include "settings/setting.hpp"

namespace kci {
namespace setting_rows {

using enum ValueType;
using enum Role;

constexpr Setting number(std::string_view variable, std::string_view flag, std::string_view fallback,
                         std::uint64_t least, std::uint64_t most, std::string_view help, std::string_view needs = {}) {
    return {variable, flag, integer, fallback, help, cluster, least, most, {}, needs};
}

constexpr Setting one_of(std::string_view variable, std::string_view flag, std::string_view fallback,
                         std::string_view choices, std::string_view help, std::string_view needs = {}) {
    return {variable, flag, choice, fallback, help, cluster, 0, 0, choices, needs};
}

constexpr Setting disks(std::string_view flag, std::string_view help) {
    return {{}, flag, sizes, {}, help, cluster, MiB, TiB};
}

constexpr Setting port(std::string_view flag, std::string_view help) { return number({}, flag, {}, 1, 65535, help); }

inline constexpr std::string_view no_aaq =
    "kci has no add-on for the Application Aware Quota. Write one, and name its folder in KUBEVIRTCI_ADDONS.";
inline constexpr std::string_view no_containers = "kci uses no container engine and builds its own node image.";

/// A switch that kubevirtci's lanes set for an add-on. The add-on's folder names it under `enabledBy`.
constexpr Setting addon_switch(std::string_view variable, std::string_view flag, std::string_view help,
                               std::string_view needs = {}) {
    return {variable, flag, boolean, {}, help, cluster, 0, 0, {}, needs};
}

constexpr Setting consumers(std::string_view variable, ValueType type, std::string_view help) {
    return {.variable = variable, .type = type, .help = help, .role = run, .of_consumer = true};
}

constexpr Setting container_setting(std::string_view variable, std::string_view flag = {}) {
    return {variable, flag, text, {}, no_containers, tolerated};
}

/// It is for the script that installs kubevirtci's made-up GPUs or its SR-IOV cards, and counts only with `needs`.
constexpr Setting of_script(std::string_view variable, std::string_view fallback, std::string_view needs,
                            std::string_view help, Role role = refused) {
    return {.variable = variable,
            .type = text,
            .fallback = fallback,
            .help = help,
            .role = role,
            .needs = needs,
            .of_consumer = true};
}

inline constexpr std::string_view fixed_gpus =
    "The GPUs have a real IOMMU, and take their IDs from `id` in a topology. Leave it unset.";
inline constexpr std::string_view own_gpu_driver =
    "kci's own driver offers the GPUs. For another, set KUBEVIRTCI_DRA_DRIVER.";
inline constexpr std::string_view fixed_functions = "The functions are bound to vfio-pci. Leave it unset.";

// clang-format off
inline constexpr Setting table[] = {
    {"KUBEVIRT_PROVIDER", "provider", name, "k8s-1.34", "The Kubernetes minor, and the cluster's default name.", location},
    {"KUBEVIRTCI_PREFIX", "p,prefix", name, "", "The cluster's name.", location},
    {"KUBEVIRTCI_CONFIG_PATH", "", path, "", "Where the files for kubevirtci's scripts go. It also scopes the cluster's name.", location},
    {"KUBEVIRTCI_STATE_DIR", "", path, "", "Holds clusters. The default is `kci` in the XDG state folder.", location},
    {"KUBEVIRTCI_CACHE_DIR", "", path, "", "Holds node images, warm entries and downloads. The default is `kci` in the XDG cache folder.", location},
    {"KUBEVIRTCI_PROVIDERS_DIR", "", path, "", "A folder of your own providers, in the form of `providers/`.", location},
    {"KUBEVIRTCI_QEMU", "", name_or_path, "qemu-system-x86_64", "The QEMU binary. If it is set, a stopped cluster changes to it.", location},
    {"KUBEVIRTCI_ACCEL", "accel", choice, "auto", "KVM, emulation, or KVM where it works. With kvm or tcg, a stopped cluster changes to that.", location, 0, 0, "auto|kvm|tcg"},
    {"KUBEVIRTCI_MIRROR", "", url, "", "Fetch https://HOST/PATH from MIRROR/HOST/PATH: official binaries and add-on manifests.", location},
    {"KUBEVIRTCI_IMAGE_MIRROR", "", url, "", "Pull the add-ons' images HOST/NAME from this registry, as IMAGE_MIRROR/HOST/NAME.", run},
    {"KUBEVIRTCI_TIMEOUT", "timeout", integer, "", "Seconds allowed for `up`, once the node image is built, and for other commands. The default is 300 with KVM and 900 without, and a third more for each further node.", location, 1, 86400},

    {"KUBEVIRTCI_DRA", "dra", boolean, "", "true: the DRA gate, NVMe devices and the driver. false: the gate off. Unset: Kubernetes' default."},
    one_of("KUBEVIRTCI_DEVICE_MODE", "device-mode", "dra", "dra|device-plugin", "The API that serves the devices."),
    {"KUBEVIRTCI_DRA_DRIVER", "dra-driver", name_or_path, "", "`none`, or your own driver: manifests, a kustomization, or a Helm chart as a folder, a `.tgz` or an `oci://` reference.", cluster},
    {"KUBEVIRTCI_DRA_DRIVER_VALUES", "dra-driver-values", names_or_paths, "", "Values files for that chart. A later one wins."},
    {"KUBEVIRTCI_DRA_DRIVER_SET", "dra-driver-set", assignments, "", "Single values for that chart, as `helm --set` takes them: `a.b=1,c=2`."},
    {"KUBEVIRTCI_DRA_DRIVER_NAMESPACE", "dra-driver-namespace", name, "", "The namespace of that chart's release. The default is the chart's name."},
    {"KUBEVIRTCI_DRA_DRIVER_IMAGES", "dra-driver-images", text, "", "More images for your driver, separated by commas: archives, or names in the store of Docker or Podman."},
    one_of("KUBEVIRTCI_BINDING", "binding", "vfio-pci", "vfio-pci|kernel", "What holds the NVMe disks and virtual functions for your driver: vfio-pci, or their usual kernel drivers."),
    {"KUBEVIRTCI_TOPOLOGY", "topology", name_or_path, "", "The nodes and their hardware: a preset such as `gpu-server`, or a file."},
    {"KUBEVIRTCI_KUBEVIRT_LEGACY", "kubevirt-legacy", boolean, "false", "For KubeVirt 1.6 and 1.7: serve v1beta1, and put the full PCI address in `pcieRoot`.", cluster, 0, 0, "", "KUBEVIRTCI_DRA"},
    {"K8S_FEATURE_GATES", "feature-gates", switches, "", "Feature gates for the API server, controller manager, scheduler and kubelets."},
    {"K8S_API_RUNTIME_CONFIG", "runtime-config", switches, "", "API versions to turn on or off."},
    {"KUBEVIRTCI_DROPINS", "dropins", path, "", "A folder of your own features, in the form of `dropins/`."},
    {"KUBEVIRTCI_MODULES", "modules", names_or_paths, "", "Folders of kernel modules' source, separated by commas. They are built for the nodes, and loaded in this order."},
    {"KUBEVIRTCI_KERNEL", "kernel", path, "", "The nodes' kernel in place of Debian's: a `linux-image` package, as `make bindeb-pkg` writes it."},
    one_of("KUBEVIRTCI_SELINUX", "selinux", "off", "off|permissive|enforcing", "Whether SELinux confines the pods, or only reports what it would deny."),
    {"KUBEVIRTCI_KUBERNETES_DIR", "kubernetes-dir", path, "", "Build the node image from the Kubernetes binaries in this folder."},
    one_of("KUBEVIRTCI_BINARY_SOURCE", "binary-source", "auto", "auto|official|conda", "Where the node image's Kubernetes comes from: the official releases, or conda-forge. `auto` prefers the first."),
    one_of("KUBEVIRTCI_NODE_RUNTIME", "node-runtime", "containerd", "containerd|cri-o", "The nodes' container runtime."),
    {"KUBEVIRTCI_NODE_RUNTIME_DIR", "node-runtime-dir", path, "", "Take that runtime's binaries from this folder."},
    {"KUBEVIRTCI_NESTED", "nested", boolean, "false", "Nodes must have /dev/kvm. Emulation then offers it, and a host with KVM must have nesting on."},
    {"KUBEVIRTCI_OFFLINE", "offline", boolean, "false", "Guests reach nothing beyond their cluster and KUBEVIRTCI_HOST_PORTS, and add-ons come only from the cache and from mirrors."},
    {"KUBEVIRTCI_HOST_PORTS", "host-ports", ports, "", "Ports of the host's loopback that guests may reach at 10.0.2.2. Each `up` sets them anew.", run, 1, 65535},
    {"KUBEVIRTCI_PORTS", "ports", port_mappings, "", "More ports of node01 to forward, such as NodePorts. A host port that is not given is chosen freely."},
    {"KUBEVIRTCI_MOUNTS", "mounts", mounts, "", "Folders of the host that every node mounts."},
    {"KUBEVIRTCI_WARM", "warm", boolean, "true", "Use and fill the warm cache.", run},
    {"KUBEVIRTCI_WARM_LIMIT", "", size, "10G", "The size of the warm cache. The entries used least recently go first. If it is unset, entries with add-ons get 60G more.", run, MiB, TiB},
    {"KUBEVIRTCI_CACHE_FROM", "", text, "", "A folder or an OCI repository that `kci cache push` has filled. `up` takes from it what the local cache lacks.", run},
    {"KUBEVIRTCI_SUITE_DIR", "", path, "", "A folder with a suite's program and image archives, which `kci suite run` takes in place of the downloads.", run},
    {"KUBEVIRTCI_CPU_MODEL", "", text, "", "A CPU model of QEMU's, such as `Westmere`, so that with KVM one warm entry serves all CPUs of one vendor."},
    {"KUBEVIRTCI_DEBIAN_MIRROR", "", url, "", "The Debian mirror for the node image. The default is mmdebstrap's.", run},
    {"KUBEVIRT_PROVIDER_EXTRA_ARGS", "", words, "", "Further flags of `up`. They win over variables, and lose to the command line.", run},
    {"GLOBAL_KUBECONFIG", "", path, "", "A file that `up` overwrites with the kubeconfig. `down` deletes it, unless it has changed.", run},
    {"KUBEVIRT_NESTED_VIRTUALIZATION_REQUIRED", "", boolean, "false", "Makes `doctor` and `up` fail unless the nodes will have /dev/kvm.", run},

    number("KUBEVIRT_NUM_NODES", "n,nodes", "1", 1, max_nodes, "Nodes, the control plane included."),
    one_of("KUBEVIRTCI_CONTROL_PLANES", "control-planes", "1", "1|3", "Control planes. They are the first nodes, and KUBEVIRT_NUM_NODES is at least as many."),
    {"KUBEVIRT_MEMORY_SIZE", "m,memory", memory, "", "Memory of each node. The default is 5120M, or less to fit the host.", cluster, 2 * GiB, TiB},
    number("KUBEVIRT_NUM_VCPU", "c,cpu", "", 2, 128, "CPUs of each node. The default is 6, or fewer to fit the host."),
    number("KUBEVIRT_NUM_NUMA_NODES", "u,numa", "1", 1, 8, "NUMA nodes. CPUs and memory must divide evenly."),
    number("KUBEVIRT_NUM_SECONDARY_NICS", "secondary-nics", "0", 0, 8, "Adds eth1 and so on, each on its own segment across the nodes."),
    {"KUBEVIRT_SECONDARY_NIC_BRIDGES", "enable-secondary-nic-bridges", boolean, "false", "Puts each ethN in a bridge brN."},
    {"KUBEVIRT_SINGLE_STACK", "single-stack", boolean, "false", "IPv6 only, in place of dual stack."},
    disks("nvme", "An NVMe disk on every node. With DRA or the device plugin the default is 1G and 500M."),
    disks("scsi", "A SCSI disk on every node."),
    disks("usb", "A USB disk on every node. Nodes then run Debian's generic kernel."),
    disks("shared-block-device", "A disk that all nodes share."),
    {"", "gpu", pci_address, "", "Passes a host device, bound to vfio-pci, to the last node."},
    {"KUBEVIRT_WITH_SRIOV", "", boolean, "", "Gives each worker the SR-IOV card `sriov0`, whose functions are the resource `kubevirt.io/sriov_net`."},
    number("VFS_COUNT", "", "7", 1, 7, "That card's virtual functions.", "KUBEVIRT_WITH_SRIOV"),
    {"KUBEVIRT_USE_DRA", "", boolean, "", "Offers those functions through DRA, in the class `sriovnetwork.k8snetworkplumbingwg.io`.", cluster, 0, 0, "", "KUBEVIRT_WITH_SRIOV"},
    {"KUBEVIRT_USE_FAKE_VFIO", "", boolean, "", "Gives each worker GPUs, in the class `vfio-gpu.example.com`."},
    number("FAKE_PCI_DEVICES", "", "8", 1, 32, "The number of those GPUs.", "KUBEVIRT_USE_FAKE_VFIO"),
    consumers("DRA_DRIVER_NAME", text, "kubevirtci's name for the driver of those GPUs. Only `vfio-gpu.example.com` is offered."),
    {"", "qemu-args", words, "", "Appended to every node's QEMU command."},
    {"", "kernel-args", text, "", "Appended to every node's kernel command line."},

    number("KUBEVIRT_HUGEPAGES_2M", "hugepages-2m", "64", 0, 524288, "Huge pages of 2 MiB on each node."),
    number("KUBEVIRT_HUGEPAGES_1G", "hugepages-1g", "", 0, 1024, "Huge pages of 1 GiB on each node."),
    {"KUBEVIRT_FIPS", "enable-fips", boolean, "false", "Boots the kernel with fips=1. Programs in the node are not switched to FIPS mode."},
    {"KUBEVIRT_REALTIME_SCHEDULER", "enable-realtime-scheduler", boolean, "false", "Lifts the kernel's limit on real-time tasks."},
    {"KUBEVIRT_KSM_ON", "enable-ksm", boolean, "false", "Runs kernel same-page merging."},
    number("KUBEVIRT_KSM_SLEEP_BETWEEN_SCANS_MS", "ksm-scan-interval", "20", 0, 3600000, "KSM's pause between scans.", "KUBEVIRT_KSM_ON"),
    number("KUBEVIRT_KSM_PAGES_TO_SCAN", "ksm-page-count", "10", 1, 1000000, "KSM's pages per scan.", "KUBEVIRT_KSM_ON"),
    {"KUBEVIRT_SWAP_ON", "enable-swap", boolean, "false", "Swaps to /swapfile."},
    {"KUBEVIRT_SWAP_SIZE_IN_GB", "swap-size", integer, "1", "The size of /swapfile in GiB.", cluster, 1, 32, "", "KUBEVIRT_SWAP_ON", "0"},
    number("KUBEVIRT_SWAPPINESS", "swapiness", "", 0, 200, "The sysctl vm.swappiness.", "KUBEVIRT_SWAP_ON"),
    one_of("KUBEVIRT_SWAP_BEHAVIOR", "swap-behavior", "NoSwap", "NoSwap|LimitedSwap", "Whether pods may swap.", "KUBEVIRT_SWAP_ON"),
    one_of("KUBEVIRT_CPU_MANAGER_POLICY", "cpu-manager-policy", "", "none|static", "The policy of every kubelet. Unset: none on node01 and static on the others."),
    one_of("KUBEVIRT_TOPOLOGY_MANAGER_POLICY", "topology-manager-policy", "", "none|best-effort|restricted|single-numa-node", "The policy of every kubelet, node01 included."),
    {"KUBEVIRT_RESERVED_SYSTEM_CPUS", "reserved-system-cpus", cpu_list, "", "CPUs that every kubelet keeps from pods, node01 included."},
    {"KUBEVIRT_PSA", "enable-psa", boolean, "false", "Enforces the `restricted` Pod Security level by default."},
    {"KUBEVIRT_ENABLE_AUDIT", "enable-audit", boolean, "false", "Audits every request at level Metadata."},
    {"KUBEVIRT_WITH_ETC_IN_MEMORY", "run-etcd-on-memory", boolean, "false", "Keeps etcd's data on a tmpfs, and copies it to disk at shutdown."},
    {"KUBEVIRT_WITH_ETC_CAPACITY", "etcd-capacity", size, "1G", "The size of that tmpfs.", cluster, 256 * MiB, 64 * GiB, "", "KUBEVIRT_WITH_ETC_IN_MEMORY"},
    {"KUBEVIRT_NO_ETCD_FSYNC", "no-etcd-fsync", boolean, "false", "Runs etcd with unsafe-no-fsync."},
    {"KUBEVIRTCI_PROXY", "docker-proxy", url, "", "Nodes pull images through this proxy, and trust its /ca.crt if it has one."},

    {"KUBEVIRTCI_ADDONS", "addons", names_or_paths, "", "Add-ons to install: names from `kci addon list`, or folders of your own."},
    {"KUBEVIRT_DEPLOY_CDI", "deploy-cdi", boolean, "false", "Installs the Containerized Data Importer."},
    {"KUBEVIRT_CUSTOM_CDI_VERSION", "cdi-version", name, "v1.66.0", "Its release."},
    {"KUBEVIRT_WITH_MULTUS", "deploy-multus", boolean, "false", "Installs Multus."},
    {"KUBEVIRT_WITH_MULTUS_V3", "", boolean, "false", "The same as KUBEVIRT_WITH_MULTUS."},
    addon_switch("KUBEVIRT_WITH_CNAO", "enable-cnao", "Installs the Cluster Network Addons Operator, and through it Multus and the bridge plugins."),
    addon_switch("KUBVIRT_WITH_CNAO_SKIP_CONFIG", "skip-cnao-cr", "Installs only that operator. The variable is misspelt as in kubevirtci."),
    addon_switch("KUBEVIRT_WITH_DYN_NET_CTRL", "deploy-dnc", "Has that operator install the dynamic networks controller.", "KUBEVIRT_WITH_CNAO"),
    addon_switch("KUBEVIRT_DEPLOY_NETWORK_RESOURCES_INJECTOR", "deploy-network-resources-injector", "Installs the network resources injector."),
    consumers("KUBEVIRT_DEPLOY_NP", boolean, "KubeVirt's switch for its NetworkPolicies. The nodes enforce them."),
    addon_switch("KUBEVIRT_DEPLOY_ISTIO", "enable-istio", "Installs Istio."),
    addon_switch("KUBEVIRT_DEPLOY_PROMETHEUS", "enable-prometheus", "Installs Prometheus, its operator and two exporters."),
    addon_switch("KUBEVIRT_DEPLOY_PROMETHEUS_ALERTMANAGER", "enable-prometheus-alertmanager", "Installs Alertmanager.", "KUBEVIRT_DEPLOY_PROMETHEUS"),
    addon_switch("KUBEVIRT_DEPLOY_GRAFANA", "enable-grafana", "Installs Grafana.", "KUBEVIRT_DEPLOY_PROMETHEUS"),
    addon_switch("KUBEVIRT_USE_DRA_CPU", "", "Installs the DRA driver for CPUs, in place of the kubelet's CPU manager. It needs Kubernetes 1.34 or later."),
    {"DRA_CPU_RESERVED_CPUS", "", cpu_list, "0", "CPUs that this driver never hands out. kubevirtci's default is 0-1, which would leave a small node none.", cluster, 0, 0, "", "KUBEVIRT_USE_DRA_CPU"},
    one_of("DRA_CPU_GROUP_BY", "", "numanode", "numanode|socket|machine", "What each of its devices stands for.", "KUBEVIRT_USE_DRA_CPU"),
    addon_switch("KUBEVIRT_DEPLOY_KWOK", "", "Installs KWOK, which simulates nodes and pods."),
    {"KUBEVIRT_STORAGE", "", text, "none", "`rook-ceph-default` installs Rook Ceph. Other values, such as `hpp`, leave the `local` storage class."},
    addon_switch("", "enable-ceph", "The same as KUBEVIRT_STORAGE=rook-ceph-default."),
    addon_switch("KUBEVIRT_DEPLOY_NFS_CSI", "enable-nfs-csi", "Installs the NFS server, its CSI driver and the storage class `nfs-csi`."),
    {"", "nfs-data", path, "", "Installs the NFS server, which exports this folder of the host.", run},
    {"KUBEVIRT_NFS_DIR", "", path, "", "As --nfs-data, if KUBEVIRT_DEPLOY_NFS_CSI is true.", run},
    {"WINDOWS_SYSPREP_NFS_DIR", "", path, "", "As --nfs-data, if TARGET holds `windows_sysprep`.", run},
    {"WINDOWS_NFS_DIR", "", path, "", "As --nfs-data, if TARGET holds `windows`.", run},
    {"RHEL_NFS_DIR", "", path, "", "As --nfs-data, if TARGET holds `os-`.", run},
    consumers("TARGET", text, "The name of KubeVirt's lane. It only chooses among those three folders."),

    port("ssh-port", "The host port for node01:22. Ports that are not given are chosen freely."),
    port("k8s-port", "The host port for the API server."),
    port("registry-port", "The host port for the registry."),
    port("http-port", "The host port for node01:80."),
    port("https-port", "The host port for node01:443."),
    port("ocp-port", "The host port for node01:8443."),
    port("prometheus-port", "The host port for node01:30007."),
    port("grafana-port", "The host port for node01:30008."),
    number("KUBEVIRT_DNS_HOST_PORT", "dns-port", "", 1, 65535, "The host UDP port for node01:31111."),
    number("", "vnc-port", "", 5900, 65535, "Gives the nodes a display, and serves that of node01 on this port."),

    {"KUBEVIRT_FLANNEL", "flannel", boolean, "true", "The pod network is always the bridge plugin. It enforces NetworkPolicies.", refused},
    {"KUBEVIRT_CGROUPV2", "", boolean, "true", "The node's kernel has no cgroup v1 memory controller. Use cgroup v2.", refused},
    {"", "b,background", boolean, "true", "`up` always returns once the cluster is usable. End it with `kci down`.", refused},
    {"", "random-ports", boolean, "true", "Fix single ports with --k8s-port, --ssh-port and the like.", refused},
    {"KUBEVIRT_VSOCK_CHILD_NS_MODE", "vsock-child-ns-mode", text, "", "The node's kernel, Linux 6.12, has no vsock namespaces. Leave it unset.", refused},
    {"KUBEVIRT_DEPLOY_AAQ", "deploy-aaq", boolean, "", no_aaq, refused},
    {"KUBEVIRT_CUSTOM_AAQ_VERSION", "aaq-version", text, "", no_aaq, refused},

    {"KUBEVIRT_SECONDARY_IFACES_TO_IP", "", text, "", "Secondary NICs get no addresses. Add them in a boot.sh in KUBEVIRTCI_DROPINS.", refused},
    of_script("FAKE_PCI_VENDOR_ID", "", "KUBEVIRT_USE_FAKE_VFIO", fixed_gpus),
    of_script("FAKE_PCI_DEVICE_ID", "", "KUBEVIRT_USE_FAKE_VFIO", fixed_gpus),
    of_script("FAKE_PCI_DOMAIN", "", "KUBEVIRT_USE_FAKE_VFIO", fixed_gpus),
    of_script("FAKE_IOMMU", "true", "KUBEVIRT_USE_FAKE_VFIO", fixed_gpus),
    of_script("DRA_DRIVER_PROFILE", "vfio-gpu", "KUBEVIRT_USE_FAKE_VFIO", own_gpu_driver),
    of_script("DRIVER", "vfio-pci", "KUBEVIRT_WITH_SRIOV", fixed_functions),
    of_script("DRIVER_KMODULE", "vfio_pci", "KUBEVIRT_WITH_SRIOV", fixed_functions),
    of_script("DRA_DRIVER_IMAGE_NAME", "", "KUBEVIRT_USE_FAKE_VFIO", own_gpu_driver, tolerated),
    of_script("DRA_DRIVER_NAMESPACE", "", "KUBEVIRT_USE_FAKE_VFIO", own_gpu_driver, tolerated),
    of_script("DRA_EXAMPLE_DRIVER_DIR", "", "KUBEVIRT_USE_FAKE_VFIO", own_gpu_driver, tolerated),
    {"", "reverse", boolean, "", "Nodes start in parallel, in no order.", tolerated},
    {"KUBEVIRT_SLIM", "slim", boolean, "", "The node image holds no add-on images in any case.", tolerated},
    // Every consumer's scripts set the tag, so a warning would be noise.
    {.variable = "KUBEVIRTCI_TAG", .type = text, .help = no_containers, .role = tolerated, .quiet = true},
    container_setting("KUBEVIRTCI_GOCLI_CONTAINER"),
    container_setting("KUBEVIRTCI_RUNTIME"),
    container_setting("KUBEVIRTCI_PODMAN_SOCKET"),
    container_setting("KUBEVIRTCI_PROVISION_CHECK"),
    container_setting("KUBEVIRTCI_CONTAINER_REGISTRY", "container-registry"),
    container_setting("KUBEVIRTCI_CONTAINER_ORG", "container-org"),
    container_setting("KUBEVIRTCI_CONTAINER_SUFFIX", "container-suffix"),
};
// clang-format on

}  // namespace setting_rows

/// Every setting, once. Parsing, `--help`, suggestions and docs/settings.md all come from here.
constexpr std::span<const Setting> setting_table() { return setting_rows::table; }

}  // namespace kci
