#include <arpa/inet.h>

#include <set>

#include "devices/kinds.hpp"
#include "helpers.hpp"
#include "lifecycle/warm_cache.hpp"
#include "model/addressing.hpp"
#include "model/gate_table.hpp"
#include "plan/kubeadm.hpp"
#include "plan/node_files.hpp"

using namespace kci;

namespace {

const std::string kubelet_header = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";

/// kubeadm's extraArgs in either form. No flag may come twice.
Json flags_of(const Json& arguments) {
    if (!arguments.is_array()) return arguments;
    Json flags = Json::object();
    for (const auto& argument : arguments)
        REQUIRE(flags.emplace(text_at(argument, "/name"), argument.at("value")).second);
    return flags;
}

std::string flag(const Plan& plan, const std::string& section, const std::string& name) {
    return text_at(flags_of(dig(plan.guest.cluster_configuration, "/" + section + "/extraArgs")), "/" + name);
}

/// What the kubelet makes of its drop-ins: each patches those before it in name order.
Json kubelet_configuration(const Plan& plan, int node) {
    Json configuration;
    for (const NodeFiles files(plan.guest, node, Json::object()); const auto& [path, content] : files.by_path) {
        if (path.starts_with("/etc/kubernetes/kubelet.conf.d/") && path.ends_with(".conf"))
            configuration.merge_patch(read_one_yaml(content, path).tree);
    }
    return configuration;
}

Plan plan_with(const FileTree& dropins, Environment environment = {}) {
    environment["KUBEVIRTCI_DROPINS"] = "/own";
    return plan_for(environment, {}, dropins);
}

std::string key_of(const Plan& plan, const NodeImage& image = {.facts = {.variables = Json::object()}},
                   const HostFacts& host = roomy_host()) {
    return warm_traits(plan, image, host).key();
}

}  // namespace

TEST_CASE("KUBEVIRTCI_DRA reaches all four components of each provider") {
    const std::map<std::string, std::string> alpha_and_beta_apis{{"k8s-1.30", "resource.k8s.io/v1alpha2"},
                                                                 {"k8s-1.31", "resource.k8s.io/v1alpha3"},
                                                                 {"k8s-1.32", "resource.k8s.io/v1beta1"},
                                                                 {"k8s-1.33", "resource.k8s.io/v1beta1"},
                                                                 {"k8s-1.34", "admissionregistration.k8s.io/v1beta1"}};
    const std::string provider = GENERATE("k8s-1.30", "k8s-1.31", "k8s-1.32", "k8s-1.33", "k8s-1.34");
    const std::string dra = GENERATE("true", "false", "");
    CAPTURE(provider, dra);
    const Plan plan = plan_for({{"KUBEVIRT_PROVIDER", provider}, {"KUBEVIRTCI_DRA", dra}, {"KUBEVIRT_NUM_NODES", "2"}});
    const bool on = dra == "true", old_kubeadm = provider == "k8s-1.30";

    const Json& cluster = plan.guest.cluster_configuration;
    CHECK(cluster.at("apiVersion") == (old_kubeadm ? "kubeadm.k8s.io/v1beta3" : "kubeadm.k8s.io/v1beta4"));
    CHECK(dig(cluster, "/apiServer/extraArgs").is_object() == old_kubeadm);
    CHECK(dig(join_configuration(plan.guest, 2, "token"), "/0/nodeRegistration/kubeletExtraArgs").is_object() ==
          old_kubeadm);
    for (const char* section : {"apiServer", "controllerManager", "scheduler"}) {
        CHECK(includes(split(flag(plan, section, "feature-gates"), ','), dra_gate + "=" + dra) == !dra.empty());
    }
    CHECK(flag(plan, "apiServer", "runtime-config") == (on ? alpha_and_beta_apis.at(provider) + "=true" : ""));
    CHECK(contains(plan.guest.manifests.dump(), "kci-device-health") == (on && provider == "k8s-1.34"));
    for (const int node : {1, 2}) {
        const Json kubelet = kubelet_configuration(plan, node);
        CHECK(text_at(kubelet, "/featureGates/" + dra_gate) == dra);
        CHECK((dig(kubelet, "/featureGates/ResourceHealthStatus") == true) == (on && provider != "k8s-1.30"));
        for (const auto& component : gate_components)
            CHECK(plan.guest.role(node).gates.at(component).at(dra_gate) ==
                  (dra.empty() ? provider == "k8s-1.34" : on));
        CHECK(contains(Json(NodeFiles(plan.guest, node, Json::object()).by_path).dump(), dra_gate) == !dra.empty());
    }
    CHECK(plan.guest.devices == (on ? Devices{{"nvme", 0, GiB}, {"nvme", 1, 500 * MiB}} : Devices()));
    CHECK(contains(plan.guest.manifests.dump(), "dra-pci-driver") == on);
    CHECK(plan.warnings.empty());
}

TEST_CASE("a gate that Kubernetes locks on is left alone, with a warning") {
    const Plan plan =
        plan_for({{"KUBEVIRT_PROVIDER", GENERATE("k8s-1.35", "k8s-1.36", "k8s-1.37")}, {"KUBEVIRTCI_DRA", "false"}});
    CHECK_THAT(join(plan.warnings, "\n"), has_text("locks it on"));
    CHECK_THAT(flag(plan, "apiServer", "feature-gates"), !has_text(dra_gate));
    CHECK_FALSE(plan.guest.builtin_driver);
}

TEST_CASE("the device mode and the driver are chosen apart from the gate") {
    const Plan plugin = plan_for({{"KUBEVIRTCI_DRA", "false"}, {"KUBEVIRTCI_DEVICE_MODE", "device-plugin"}});
    CHECK(plugin.guest.device_api == DeviceApi::device_plugin);
    CHECK(plugin.guest.devices.size() == 2);
    const Plan bare = plan_for({{"KUBEVIRTCI_DRA", "true"}, {"KUBEVIRTCI_DRA_DRIVER", "none"}});
    CHECK(bare.guest.device_api == DeviceApi::dra);
    CHECK_FALSE(bare.guest.builtin_driver);
    CHECK(plan_for({}, {"--nvme=1G"}).guest.device_api == DeviceApi::none);
}

TEST_CASE("features compose into one flag for each component") {
    const Plan plan = plan_with({{"lab/feature.yaml", "scheduler: {featureGates: {Own: false}}"}},
                                {{"KUBEVIRT_PROVIDER", "k8s-1.33"},
                                 {"KUBEVIRTCI_DRA", "true"},
                                 {"KUBEVIRT_CPU_MANAGER_POLICY", "static"},
                                 {"KUBEVIRT_ENABLE_AUDIT", "true"},
                                 {"K8S_FEATURE_GATES", "Extra=true," + dra_gate + "=true"},
                                 {"K8S_API_RUNTIME_CONFIG", "resource.k8s.io/v1beta2=true"}});
    CHECK(flag(plan, "scheduler", "feature-gates") ==
          dra_gate + "=true,Extra=true,Own=false,ResourceHealthStatus=true");
    CHECK(flag(plan, "apiServer", "runtime-config") == "resource.k8s.io/v1beta1=true,resource.k8s.io/v1beta2=true");
    CHECK_FALSE(flags_of(dig(init_configuration(plan.guest, 1, Json::object()), "/0/nodeRegistration/kubeletExtraArgs"))
                    .contains("feature-gates"));
    const Json kubelet = kubelet_configuration(plan, 1);
    CHECK(kubelet.at("cpuManagerPolicy") == "static");
    CHECK(kubelet.at("featureGates") == Json{{dra_gate, true}, {"Extra", true}, {"ResourceHealthStatus", true}});
}

TEST_CASE("the gate for the health of devices can be turned off") {
    const Plan plan = plan_for({{"KUBEVIRTCI_DRA", "true"}, {"K8S_FEATURE_GATES", "ResourceHealthStatus=false"}});
    CHECK_THAT(flag(plan, "apiServer", "feature-gates"), has_text("ResourceHealthStatus=false"));
    CHECK(dig(kubelet_configuration(plan, 1), "/featureGates/ResourceHealthStatus") == false);
}

TEST_CASE("a conflict names both sources") {
    CHECK_THAT(refusal([] {
                   plan_for({{"KUBEVIRTCI_DRA", "true"}, {"K8S_FEATURE_GATES", dra_gate + "=false"}});
               }),
               has_text("dropins/dra/") && has_text("K8S_FEATURE_GATES"));
    CHECK_THAT(
        refusal([] {
            plan_with({{"a/1.conf", kubelet_header + "maxPods: 1"}, {"b/1.conf", kubelet_header + "maxPods: 2"}});
        }),
        has_text("/own/a/1.conf:3") && has_text("/own/b/1.conf:3"));
    CHECK_THAT(refusal([] {
                   plan_with({{"a/files/etc/x", "1"}, {"b/files/etc/x", "2"}});
               }),
               has_text("feature a") && has_text("feature b"));
}

TEST_CASE("a user's value replaces a default, whatever its file is called") {
    const Plan plan = plan_with({{"0.conf", kubelet_header + "failSwapOn: true"},
                                 {"feature.yaml", "apiServer: {flags: {audit-log-maxbackup: 9}}"}});
    CHECK(kubelet_configuration(plan, 1).at("failSwapOn") == true);
    CHECK(flag(plan, "apiServer", "audit-log-maxbackup") == "9");
}

TEST_CASE("an unknown kubelet field is passed on, and never becomes a flag") {
    const Plan plan = plan_with({{"a.conf", kubelet_header + "flags: {node-ip: x}"}});
    CHECK_THAT(join(plan.warnings, "\n"), has_text("/own/a.conf:3"));
    CHECK(dig(kubelet_configuration(plan, 1), "/flags/node-ip") == "x");
    CHECK_FALSE(plan.guest.control_plane.kubelet_flags.contains("node-ip"));
}

TEST_CASE("a condition is written as its setting is typed") {
    const FileTree dropins{
        {"feature.yaml",
         "when: {KUBEVIRT_MEMORY_SIZE: 4G, KUBEVIRTCI_DRA: 'true', draApi: v1}\nscheduler: {flags: {v: 4}}"}};
    CHECK(flag(plan_with(dropins, {{"KUBEVIRT_MEMORY_SIZE", "4096"}, {"KUBEVIRTCI_DRA", "1"}}), "scheduler", "v") ==
          "4");
    CHECK(flag(plan_with(dropins, {{"KUBEVIRTCI_DRA", "1"}}), "scheduler", "v").empty());
}

TEST_CASE("an unset placeholder leaves its value out") {
    const Plan plan = plan_with({{"feature.yaml",
                                  "node: {modules: ['${KUBEVIRTCI_PROXY}'], kernelArguments: "
                                  "['${KUBEVIRTCI_PROXY}']}\nscheduler: {mounts: ['${KUBEVIRTCI_PROXY}']}"}});
    CHECK(guest_json(plan.guest) == guest_json(plan_for({}).guest));
}

TEST_CASE("a mistake in a feature is refused with its line") {
    const std::map<std::string, std::string> messages{
        {"apiserver: {}", "Did you mean apiServer?"},
        {"when: {KUBEVIRTCI_DAR: true}", "Did you mean KUBEVIRTCI_DRA?"},
        {"when: {KUBEVIRTCI_DRA: ture}", "is not valid"},
        {"{workersOnly: true, node: {kernelArguments: [a]}}", "cannot be for workers only"},
        {"when: {KUBEVIRTCI_DROPINS: ''}", "Give a path"},
        {"scheduler: {featureGates: {A: 'true'}}", "without quotes"},
        {"scheduler: {featureGates: {A: }}", "has no value"},
        {"node: {modules: [~]}", "has no value"},
        {"scheduler: {flags: {--v: 2}}", "leading dashes"},
        {"scheduler: {flags: {v=2: true}}", "not the name of a flag"},
        {"scheduler: {flags: {emulated-version: 1.30}}", "in quotes"},
        {"scheduler: {flags: {feature-gates: A=true}}", "Use the key featureGates"},
        {"scheduler: {mounts: [etc]}", "absolute path"},
        {"scheduler: [a]", "expected `key: value`"}};
    for (const auto& entry : messages) {
        CHECK_THAT(refusal([&] {
                       plan_with({{"f.yaml", "# first\n" + entry.first}});
                   }),
                   has_text("/own/f.yaml:2:") && has_text(entry.second));
    }
}

TEST_CASE("settings that cannot hold together are refused") {
    const std::map<Strings, std::string> messages{
        {{"--numa=3", "--cpu=4"}, "does not divide"},
        {{"--memory=2G", "--hugepages-2m=512"}, "Raise KUBEVIRT_MEMORY_SIZE"},
        {{"--cpu=2", "--reserved-system-cpus=0-1"}, "does not fit"},
        {{"--ssh-port=4000", "--k8s-port=4000"}, "the same port"},
        {{"--deploy-multus", "--enable-cnao", "--deploy-dnc"}, "cannot work beside multus"},
        {{"--dra-driver=none"}, "needs devices"},
        {{"--kernel-args", std::string(2048, 'a')}, "kernel command line"}};
    for (const auto& entry : messages) CHECK_THAT(refusal([&] { plan_for({}, entry.first); }), has_text(entry.second));
}

TEST_CASE("only unset sizes are capped to the host") {
    HostFacts small = roomy_host();
    small.cpus = 2;
    small.memory = 4 * GiB;
    const Plan capped = plan_for({}, {}, {}, small);
    CHECK(capped.guest.machine.cpus == 2);
    CHECK(capped.guest.machine.memory < small.memory);
    CHECK(capped.notes.size() == 2);
    CHECK(plan_for({}, {"--memory=8G"}, {}, small).guest.machine.memory == 8 * GiB);
}

TEST_CASE("addresses are valid and distinct up to the node limit") {
    CHECK(node_address(1, Family::ipv4) == "192.168.66.101");
    std::set<std::string> seen;
    for (int node = 1; node <= max_nodes; ++node) {
        CHECK(node_number(node_name(node)) == node);
        for (const Family family : {Family::ipv4, Family::ipv6}) {
            for (const auto& address : {node_address(node, family), split(node_pod_range(node, family), '/').front()}) {
                std::string bytes(sizeof(in6_addr), '\0');
                CHECK(::inet_pton(family == Family::ipv4 ? AF_INET : AF_INET6, address.c_str(), bytes.data()) == 1);
                CHECK(seen.insert(bytes).second);
            }
        }
        Strings macs{uplink_mac(node)};
        for (int segment = 0; segment <= 8; ++segment) macs.push_back(nic_mac(node, segment, 8));
        for (const auto& mac : macs) CHECK((mac.size() == 17 && seen.insert(mac).second));
    }
}

TEST_CASE("property: QEMU's options never collide, and a user's words arrive whole") {
    Dice dice(6);
    for (int round = 0; round < 200; ++round) {
        Devices devices{{.kind = "host", .host_address = "0000:65:00.0"}};
        for (const char* kind : {"scsi", "usb", "shared"}) {
            for (int index = 0, count = static_cast<int>(dice.below(max_disks + 1)); index < count; ++index)
                devices.push_back({kind, index, GiB});
        }
        const auto words = [&] { return Strings{dice.text({"a", ",", " ", "=", "'"}, 8)}; };
        const int numa = 1 + static_cast<int>(dice.below(8));
        const Machine machine{.cpus = 2 * numa,
                              .memory = numa * GiB,
                              .numa_nodes = numa,
                              .secondary_nics = static_cast<int>(dice.below(9)),
                              .display = true,
                              .kernel_arguments = words(),
                              .qemu_arguments = words()};
        PciLayout layout;
        const Strings argv =
            node_arguments(machine, devices, layout, {1 + static_cast<int>(dice.below(max_nodes)), "lab"});
        REQUIRE(argv.back() == machine.qemu_arguments.front());
        REQUIRE(*(std::find(argv.begin(), argv.end(), "-append") + 1) == machine.kernel_arguments.front());
        std::multiset<std::string> claimed;
        for (std::size_t i = 1; i < argv.size(); ++i) {
            if (argv[i - 1] != "-device" && argv[i - 1] != "-blockdev") continue;
            std::map<std::string, std::string> option{{"bus", "pcie.0"}};
            for (const auto& pair : split(argv[i], ','))
                option[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
            if (option.contains("addr"))
                option["place"] = option["bus"] + option["addr"] + (contains(option["addr"], ".") ? "" : ".0");
            for (const std::string key : {"id", "place", "slot", "mac", "node-name", "file.filename"}) {
                if (option.contains(key)) claimed.insert(key + "=" + option[key]);
            }
        }
        REQUIRE(Strings(claimed.begin(), claimed.end()) == [&] {
            const std::set once(claimed.begin(), claimed.end());
            return Strings(once.begin(), once.end());
        }());
    }
}

TEST_CASE("a host device goes to the last node alone, and narrows the IOMMU of all") {
    const GuestSpec guest = plan_for({}, {"--gpu=65:00.0", "--nodes=2"}).guest;
    for (const int node : {1, 2}) {
        const Strings argv = planned_arguments(guest, {node});
        CHECK(includes(argv, "vfio-pci,host=0000:65:00.0,bus=gpu-port") == (node == 2));
        CHECK(includes(argv, "intel-iommu,intremap=on,caching-mode=on,aw-bits=39"));
    }
}

TEST_CASE("a stored PCI place wins over the usual one, and no place is given twice") {
    const GuestSpec guest = plan_for({}, {"--scsi=1G"}).guest;
    PciLayout moved{{"scsi", {0x1e}}}, crowded{{"other", {0xc}}};
    CHECK(includes(node_arguments(guest.machine, guest.devices, moved, {}),
                   "virtio-scsi-pci,id=scsi,bus=pcie.0,addr=1e"));
    CHECK_THROWS_WITH(node_arguments(guest.machine, guest.devices, crowded, {}), has_text("other and scsi both need"));
}

TEST_CASE("a node image's folder tells where its binaries came from") {
    const auto folder = [](BinarySource source) {
        return ImageStore("/cache",
                          {.provider = plan_for({}).guest.provider,
                           .runtime = {runtime_called(default_runtime)},
                           .sources = {.in_turn = {source}}},
                          {})
            .provider_layer();
    };
    CHECK(folder(BinarySource::conda) != folder(BinarySource::official));
}

TEST_CASE("each kernel has its own node image, with and without SELinux") {
    std::set<fs::path> folders;
    for (const std::string kernel : {"", "one", "other"}) {
        for (const bool selinux : {false, true}) {
            const ImageRecipe recipe{.provider = plan_for({}).guest.provider,
                                     .runtime = {runtime_called(default_runtime)},
                                     .sources = {.in_turn = {BinarySource::conda}},
                                     .tailoring = {kernel.empty() ? "" : "linux-image.deb", kernel, selinux}};
            CHECK(folders.insert(ImageStore("/cache", recipe, {}).provider_layer()).second);
        }
    }
}

TEST_CASE("the warm key changes with the modules and with their order") {
    std::set<std::string> keys;
    for (const Strings& layers : std::vector<Strings>{{}, {"a"}, {"b"}, {"a", "b"}, {"b", "a"}}) {
        NodeImage image{.facts = {.variables = Json::object()}};
        for (const auto& name : layers) image.modules.push_back({.folder = "/cache/module-" + name});
        CHECK(keys.insert(key_of(plan_for({}), image)).second);
    }
}

TEST_CASE("the warm key changes with every setting that shapes the guest") {
    // These act on the host, or only after the restore.
    const Strings later{"--nvme",
                        "VFS_COUNT",
                        "KUBEVIRT_DNS_HOST_PORT",
                        "KUBEVIRTCI_PORTS",
                        "KUBEVIRTCI_MOUNTS",
                        "KUBEVIRTCI_DRA_DRIVER_VALUES",
                        "KUBEVIRTCI_DRA_DRIVER_SET",
                        "KUBEVIRTCI_DRA_DRIVER_NAMESPACE",
                        "KUBEVIRTCI_DRA_DRIVER_IMAGES"};
    const auto whole_key = [](const Plan& plan) { return warm_key_with_addons(key_of(plan), plan.addons); };
    const Strings read_from_disk{"KUBEVIRTCI_DROPINS",       "KUBEVIRTCI_KUBERNETES_DIR", "KUBEVIRTCI_NODE_RUNTIME_DIR",
                                 "KUBEVIRTCI_BINARY_SOURCE", "KUBEVIRTCI_KERNEL",         "KUBEVIRTCI_MODULES"};
    const std::map<ValueType, std::string> samples{{ValueType::boolean, "true"},
                                                   {ValueType::integer, "2"},
                                                   {ValueType::memory, "3G"},
                                                   {ValueType::size, "2G"},
                                                   {ValueType::sizes, "2G"},
                                                   {ValueType::name, "v1"},
                                                   {ValueType::text, "rook-ceph-default"},
                                                   {ValueType::name_or_path, "none"},
                                                   {ValueType::words, "-a"},
                                                   {ValueType::switches, "A=true"},
                                                   {ValueType::url, "http://proxy"},
                                                   {ValueType::assignments, "a=b"},
                                                   {ValueType::port_mappings, "30080"},
                                                   {ValueType::mounts, "data:/data"},
                                                   {ValueType::cpu_list, "1"},
                                                   {ValueType::pci_address, "65:00.0"},
                                                   {ValueType::names_or_paths, "kwok"}};
    for (const auto& setting : setting_table()) {
        const std::string id = setting.id();
        if (setting.role != Role::cluster || includes(read_from_disk, id)) continue;
        CAPTURE(id);
        Environment environment;
        if (!setting.needs.empty()) environment[std::string(setting.needs)] = "true";
        if (id == "KUBEVIRT_CUSTOM_CDI_VERSION" || id == "KUBVIRT_WITH_CNAO_SKIP_CONFIG")
            environment["KUBEVIRTCI_ADDONS"] = "cdi,cnao";
        if (id == "KUBEVIRTCI_DRA_DRIVER") environment["KUBEVIRTCI_DRA"] = "true";
        const std::string before = whole_key(plan_for(environment));
        const std::string value = setting.type == ValueType::choice ? split(setting.choices, '|').back()
                                  : id.ends_with("-port")           ? "6000"
                                  : id == "KUBEVIRTCI_TOPOLOGY"     ? "gpus"
                                                                    : samples.at(setting.type);
        environment[id] = value;
        const std::string after =
            whole_key(plan_for(environment, setting.variable.empty() ? Strings{id + "=" + value} : Strings()));
        const bool only_a_port = id.ends_with("-port") && id != "--vnc-port";
        CHECK((after == before) == (only_a_port || includes(later, id)));
    }
}

TEST_CASE("the warm key covers drop-ins, image, driver and host, and not the name") {
    const Plan plan = plan_for({});
    CHECK(key_of(plan_for({{"KUBEVIRTCI_CONFIG_PATH", "/a"}}, {"--prefix=other", "--timeout=5"})) == key_of(plan));
    std::set<std::string> keys{key_of(plan)};
    CHECK(keys.insert(key_of(plan_for({}, {"--provider=k8s-1.33"}))).second);
    CHECK(keys.insert(key_of(plan_with({{"files/etc/a", "1"}}))).second);
    CHECK(keys.insert(key_of(plan_with({{"files/etc/a", "1"}, {"feature.yaml", "workersOnly: true"}}))).second);
    CHECK(keys.insert(key_of(plan, {.driver_digest = "new", .facts = {.variables = Json::object()}})).second);
    CHECK(keys.insert(key_of(plan, {.facts = {.id = "new", .variables = Json::object()}})).second);
    HostFacts with_kvm = roomy_host();
    with_kvm.accel = Accel::kvm;
    CHECK(keys.insert(key_of(plan, {.facts = {.variables = Json::object()}}, with_kvm)).second);
    // Only where the guest sees the host's own CPU does that count.
    for (const auto fact : {&HostFacts::qemu_version, &HostFacts::cpu_identity}) {
        HostFacts host = with_kvm;
        const Plan under_kvm = plan_for({}, {}, {}, host);
        const std::string before = key_of(under_kvm, {.facts = {.variables = Json::object()}}, host);
        host.*fact = "other";
        CHECK(key_of(under_kvm, {.facts = {.variables = Json::object()}}, host) != before);
    }
}

TEST_CASE("gates are read from metrics and checked before boot") {
    GateTable known = parse_gate_metrics(
        "# HELP kubernetes_feature_enabled\n"
        "kubernetes_feature_enabled{name=\"DynamicResourceAllocation\",stage=\"\"} 1\r\n"
        "kubernetes_feature_enabled{component_name=\"a\",name=\"Young\",stage=\"ALPHA\"} 0\n"
        "kubernetes_feature_enabled{name=\"Old\",stage=\"\"} 1 1700000000\n"
        "kubernetes_feature_enabled{name=\"CutShort\",sta");
    REQUIRE(known.size() == 3);
    CHECK((known.at("Young").stage == "ALPHA" && !known.at("Young").enabled));
    CHECK((known.at("Old").stage == "GA" && known.at("Old").enabled));
    known.at("Old").locked = true;
    const auto verdict = [&](const std::string& gates) {
        const Plan plan = plan_for({{"K8S_FEATURE_GATES", gates}});
        return refusal([&] { check_gates(plan.guest, plan.gate_sources, known, "v1.34.3"); });
    };
    CHECK(verdict("Young=true,Old=true") == "not refused");
    CHECK_THAT(verdict("DynamicResourceAlocation=true"),
               has_text("K8S_FEATURE_GATES") && has_text("Did you mean DynamicResourceAllocation?"));
    CHECK_THAT(verdict("Removed=true"), has_text("kube-apiserver v1.34.3 does not have"));
    CHECK_THAT(verdict("Old=false"), has_text("locks it to true"));
}

TEST_CASE("the kubelet's newest fields are known, with their types") {
    const auto plan_of = [](const std::string& field) {
        return plan_for(
            {}, {},
            {{"60-new.conf", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n" + field}});
    };
    CHECK(plan_of("tlsCurvePreferences: [23]\nmemoryReservationPolicy: None").warnings.empty());
    CHECK_THAT(refusal([&] { plan_of("tlsCurvePreferences: 23"); }), has_text("tlsCurvePreferences"));
}

TEST_CASE("no component is tuned in a way that a test of Kubernetes can observe") {
    const Plan plan = plan_for({});
    const std::string planned = init_configuration(plan.guest, 1, {{"etcdTag", "3.6.4-0"}}).dump();
    for (const char* flag : {"watch-progress-notify-interval", "\"leader-elect\"", "enable-priority-and-fairness",
                             "etcd-count-metric", "etcd-db-metric", "housekeeping-interval"})
        CHECK_THAT(planned, !has_text(flag));
    for (const char* nested : {"false", "true"})
        CHECK_THAT(plan_for({{"KUBEVIRTCI_NESTED", nested}}).guest.machine.cpu_model, has_text(",+avx2,"));
}

TEST_CASE("a topology is in the family of the default cluster, unless it needs a gate") {
    const auto traits = [](const Environment& settings) {
        Environment all = settings;
        all.emplace("KUBEVIRTCI_DRA", "true");
        return warm_traits(plan_for(all), {.facts = {.variables = Json::object()}}, roomy_host());
    };
    const WarmTraits usual = traits({}), gpus = traits({{"KUBEVIRTCI_TOPOLOGY", "gpus"}});
    CHECK(usual.distance_to(traits({{"KUBEVIRTCI_TOPOLOGY", "sriov-pair"}})));
    CHECK(usual.distance_to(traits({{"KUBEVIRT_NUM_NODES", "2"}})).value() < usual.distance_to(gpus).value());
    CHECK_FALSE(gpus.distance_to(usual));
    CHECK_FALSE(usual.distance_to(traits({{"KUBEVIRTCI_TOPOLOGY", "vgpu-server"}})));
}
