#include "plan/plan.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "devices/kinds.hpp"
#include "model/addressing.hpp"
#include "plan/addon_catalogue.hpp"
#include "plan/conditions.hpp"
#include "plan/hardware.hpp"
#include "plan/host_links.hpp"
#include "plan/kubeadm.hpp"
#include "plan/kubelet_rules.hpp"
#include "plan/machine.hpp"
#include "plan/manifests.hpp"
#include "plan/skew.hpp"
#include "plan/variables.hpp"
#include "system/masking.hpp"

namespace kci {
namespace {

/// A user's folder is named by its absolute path.
bool is_built_in(const std::string& where) { return where.starts_with("dropins/"); }
bool is_users(const std::string& folder) { return folder.starts_with('/'); }

/// A setting that holds switches is a feature too, so that it merges and conflicts like one.
Feature switches_feature(const Settings& settings, const std::string& id, const std::string& key,
                         const Strings& components) {
    YamlDocument document{.origin = id};
    for (const auto& component : components)
        document.tree[component_sections.at(component)][key] = settings[setting_named(id)];
    return {.name = "feature-gates", .settings = {document}};
}

std::vector<Feature> plan_features(const Settings& settings, Plan& plan, const FileTree& user_dropins) {
    const Json variables = feature_variables(settings, plan.guest);
    FileTree built_in = embedded_tree("dropins");
    built_in.merge(runtime_called(plan.guest.runtime).dropins);
    auto features = read_features(built_in, "dropins", variables, plan.warnings);
    features.push_back(switches_feature(settings, "K8S_FEATURE_GATES", "featureGates", gate_components));
    features.push_back(switches_feature(settings, "K8S_API_RUNTIME_CONFIG", "runtimeConfig", {"kube-apiserver"}));
    for (const auto& addon : plan.addons) features.insert(features.end(), addon.features.begin(), addon.features.end());
    for (auto& feature : read_features(user_dropins, settings.text("KUBEVIRTCI_DROPINS"), variables, plan.warnings))
        features.push_back(std::move(feature));
    return features;
}

/// Where nothing sets the DRA gate, each component must still report the provider's default.
void expect_default_gate(const Provider& provider, NodeRole& role) {
    for (const auto& component : gate_components) {
        Gates& gates = role.gates[component];
        if (!gates.contains("AllAlpha") && !gates.contains("AllBeta")) gates.emplace(dra_gate, provider.dra_default);
    }
}

/// Before 1.36, this gate alone has the scheduler wait for ever for an API that is off.
void serve_taint_rules(const Provider& provider, std::vector<Feature>& features) {
    constexpr int first_minor = 33, last_minor = 35;
    const int minor = minor_number(provider.kubernetes);
    const auto has_gate = [](const YamlDocument& document) {
        return dig(document.tree, "/scheduler/featureGates/DRADeviceTaints") == true;
    };
    const bool wanted = std::any_of(features.begin(), features.end(), [&](const Feature& feature) {
        return std::any_of(feature.settings.begin(), feature.settings.end(), has_gate);
    });
    if (!wanted || minor < first_minor || minor > last_minor) return;
    YamlDocument document{.origin = "the gate DRADeviceTaints"};
    document.tree["apiServer"]["runtimeConfig"]["resource.k8s.io/v1alpha3"] = true;
    features.push_back({.name = "feature-gates", .settings = {document}});
}

Strings kernel_arguments(const Settings& settings, const MergedFeatures& merged) {
    constexpr std::size_t longest_command_line = 2047;
    Strings arguments = merged.kernel_arguments;
    const std::string typed = settings.text("--kernel-args");
    if (settings.is_set("--kernel-args")) arguments.push_back(typed);
    const std::size_t length = join(arguments, " ").size();
    if (length <= longest_command_line) return arguments;
    std::pair largest{typed.size(), settings.quote("--kernel-args")};
    for (const auto& [where, bytes] : merged.kernel_argument_bytes) {
        if (!is_built_in(where)) largest = std::max(largest, {bytes, where + ": node/kernelArguments"});
    }
    refuse("{} makes the kernel command line longer than {} characters. Shorten it by {}.", largest.second,
           longest_command_line, length - longest_command_line);
}

void check_kubelets(const GuestSpec& guest, const MergedFeatures& control_plane, const MergedFeatures& worker) {
    if (guest.machine.cpus == 0) return;  // the machines were refused
    int fewest = guest.machine_of(guest.nodes).cpus;
    for (int node = 2; node < guest.nodes; ++node) fewest = std::min(fewest, guest.machine_of(node).cpus);
    Problems problems;
    problems.check([&] { check_kubelet_rules(control_plane, guest.machine.cpus); });
    // With one node, too, since `node add` makes a worker.
    problems.check([&] { check_kubelet_rules(worker, fewest); });
    problems.require_none();
}

Strings brought_by_topology(const std::vector<Feature>& features) {
    Strings brought;
    for (const auto& feature : features) {
        if (!is_built_in(feature.folder) || feature.settings.empty()) continue;
        const Json &own = feature.settings.front().tree, &when = dig(own, "/when");
        const auto depends_on = [&](const std::string& name) { return when.contains(name); };
        if (std::ranges::none_of(Strings{"hasCards", "hasModels", "hasTopology", "hasVgpus"}, depends_on)) continue;
        brought.push_back(boot_script_folder + feature.name);
        for (const auto& file : feature.files) brought.push_back(file.first);
        for (const auto& argument : dig(own, "/node/kernelArguments")) brought.push_back(argument);
    }
    return brought;
}

void adopt_features(GuestSpec& guest, const MergedFeatures& control_plane, const MergedFeatures& worker) {
    guest.cluster_configuration = cluster_configuration(guest, control_plane);
    guest.control_plane = control_plane.role;
    guest.worker = worker.role;
    for (NodeRole* role : {&guest.control_plane, &guest.worker}) expect_default_gate(guest.provider, *role);
}

GuestSpec lasting_part(const Settings& settings, GuestSpec guest, std::vector<Feature> features) {
    const std::string origin = "templates/warm-family.yaml";
    const Json changes = read_one_yaml(embedded(origin), origin).tree, variables = feature_variables(settings, guest);
    for (const std::string name : changes.at("without"))
        std::erase_if(features, [&](const Feature& feature) { return feature.folder == "dropins/" + name + "/"; });
    for (const auto& tree : changes.at("with")) {
        if (const YamlDocument document{tree, origin}; conditions_hold(document, "/when", variables))
            features.insert(features.begin(), {.name = "tuning", .yields = true, .settings = {document}});
    }
    adopt_features(guest, merge_features(features, false), merge_features(features, true));
    return guest;
}

/// kci cannot tell what a file or a script holds. It knows the form of the rest.
bool may_hold_secret(const Feature& feature) {
    std::string documents;
    for (const auto& document : feature.settings) documents += document.tree.dump(1);
    for (const auto& entry : feature.kubelet_dropins) documents += entry.second.tree.dump(1);
    return !feature.files.empty() || !feature.boot_script.empty() || looks_secret(documents);
}

bool may_hold_secret(const Addon& addon) {
    Json described{addon.resources, addon.patches};
    for (const auto& source : addon.sources) described.push_back(Json{source.url, source.chart});
    const std::string text = described.dump(1);
    return contains(text, R"("kind": "Secret")") || looks_secret(text);
}

Strings secret_sources(const Settings& settings, const Plan& plan, const std::vector<Feature>& features) {
    Strings sources;
    if (looks_secret(settings.secret("KUBEVIRTCI_PROXY").reveal())) sources.emplace_back("KUBEVIRTCI_PROXY");
    if (looks_secret(settings.text("--kernel-args"))) sources.emplace_back("--kernel-args");
    if (settings.is_set("KUBEVIRTCI_MODULES")) sources.emplace_back("KUBEVIRTCI_MODULES");
    for (const auto& feature : features) {
        if (is_users(feature.folder) && may_hold_secret(feature)) sources.push_back(feature.folder);
    }
    for (const auto& addon : plan.addons) {
        if (addon.own && may_hold_secret(addon)) sources.push_back("the add-on " + addon.name);
    }
    return sources;
}

void apply_features(const Settings& settings, Plan& plan, const FileTree& user_dropins) {
    GuestSpec& guest = plan.guest;
    auto features = plan_features(settings, plan, user_dropins);
    serve_taint_rules(guest.provider, features);
    MergedFeatures control_plane = merge_features(features, false), worker = merge_features(features, true);
    check_kubelets(guest, control_plane, worker);
    guest.machine.kernel_arguments = kernel_arguments(settings, worker);
    adopt_features(guest, control_plane, worker);
    for (const MergedFeatures* merged : {&control_plane, &worker}) {
        for (const auto& [path, folder] : merged->file_sources) {
            if (is_users(folder) && !includes(plan.own_files, path)) plan.own_files.push_back(path);
        }
    }
    plan.secret_sources = secret_sources(settings, plan, features);
    plan.gate_sources = worker.gate_sources;
    plan.for_devices = brought_by_topology(features);
    plan.own_flags = std::move(control_plane.given_flags);
    std::erase_if(plan.own_flags, [](const GivenFlag& flag) { return is_built_in(flag.where); });
    plan.lasting = lasting_part(settings, guest, std::move(features));
}

void plan_driver(const Settings& settings, Plan& plan) {
    GuestSpec& guest = plan.guest;
    guest.device_api = plan_device_api(settings);
    guest.builtin_driver = guest.device_api != DeviceApi::none && !settings.is_set("KUBEVIRTCI_DRA_DRIVER");
    if (settings["KUBEVIRTCI_DRA"] == false && guest.provider.dra_locked) {
        plan.warnings.push_back(
            fmt::format("{} cannot turn the gate off: Kubernetes {} locks it on. No DRA driver is installed.",
                        settings.quote("KUBEVIRTCI_DRA"), minor_of(guest.provider.kubernetes)));
    }
}

void plan_devices(const Settings& settings, const Topology& topology, Plan& plan) {
    GuestSpec& guest = plan.guest;
    plan_driver(settings, plan);
    place_devices(settings, topology, guest);
    for (const DeviceKind* kind : device_kinds()) kind->plan(settings, guest);

    guest.kernel_binding = settings.text("KUBEVIRTCI_BINDING") == "kernel";
    if (guest.kernel_binding && guest.builtin_driver) {
        refuse(
            "{} is for a driver of your own, since kci's needs vfio-pci. Set KUBEVIRTCI_DRA_DRIVER, if only to none.",
            settings.quote("KUBEVIRTCI_BINDING"));
    }
    plan_kinds(settings, topology, guest);
    if (!topology.digest.empty()) plan.request["KUBEVIRTCI_TOPOLOGY"] = "content " + topology.digest;
    if (guest.has_topology() && guest.device_api == DeviceApi::none)
        plan.notes.emplace_back("No driver offers the topology's devices to pods. KUBEVIRTCI_DRA=true installs one.");
    if (guest.offering.has(DeviceLane::fake_vfio) && settings.is_set("DRA_DRIVER_NAME") &&
        settings.text("DRA_DRIVER_NAME") != fake_vfio_driver_name) {
        refuse("{} cannot be met: the GPUs are offered as {}. Unset it.", settings.quote("DRA_DRIVER_NAME"),
               fake_vfio_driver_name);
    }

    require_devices_for_driver(settings, guest);
}

void check_older_kubelets(const Topology& topology, GuestSpec& guest) {
    for (const auto& wish : topology.nodes) {
        if (!wish.kubelet) continue;
        check_skew(guest, *wish.kubelet, wish.where + ": this node");
        guest.keeps_beta_dra |= wish.kubelet->dra_api == DraVersion::v1beta1;
    }
}

void plan_manifests(const Settings& settings, GuestSpec& guest) {
    guest.offering.features = plan_dra_features(guest);
    guest.manifests = cluster_manifests(guest, settings.on("KUBEVIRTCI_KUBEVIRT_LEGACY"));
}

void check_legacy(const Settings& settings, const GuestSpec& guest) {
    if (settings.on("KUBEVIRTCI_KUBEVIRT_LEGACY") && guest.provider.dra_api < DraVersion::v1beta1) {
        refuse("{} needs resource.k8s.io/v1beta1, which {} lacks. Choose k8s-1.32 or later.",
               settings.quote("KUBEVIRTCI_KUBEVIRT_LEGACY"), guest.provider.name);
    }
}

void plan_addons(const Settings& settings, const HostFacts& host, const std::vector<AddonFolder>& own, Plan& plan) {
    const Machine& machine = plan.guest.machine;
    const AddonCatalogue catalogue(
        own, addon_variables(settings, plan.guest, machine.nested || (host.nested_kvm() && !machine.hides_kvm())));
    Strings wanted = catalogue.enabled();
    for (const auto& given : asked_addons(settings)) wanted.push_back(addon_name(given));
    plan.addons = catalogue.in_order(wanted, settings.quote("KUBEVIRTCI_ADDONS"), plan.warnings);
    int disks = 0;
    for (const auto& addon : plan.addons) {
        for (const auto bytes : addon.disks) plan.guest.devices.push_back({addon_disk_kind, disks++, bytes});
    }
    if (disks > max_disks)
        refuse("{} asks for {} disks. A node takes at most {} for add-ons.", settings.quote("KUBEVIRTCI_ADDONS"), disks,
               max_disks);
    if (const Setting* setting = nfs_data_setting(settings))
        plan.request["--nfs-data"] = plan.nfs_data = settings.text(*setting);
}

void warn_of_idle_addon_settings(const Settings& settings, Plan& plan) {
    const auto serves = [&](AnySetting setting, const std::string& name, bool changed) {
        const auto is_it = [&](const Addon& addon) { return addon.name == name; };
        if (changed && std::none_of(plan.addons.begin(), plan.addons.end(), is_it))
            plan.warnings.push_back(
                fmt::format("{} has no effect without the add-on {}.", settings.quote(setting), name));
    };
    serves("KUBEVIRT_CUSTOM_CDI_VERSION", "cdi", plan.request.contains("KUBEVIRT_CUSTOM_CDI_VERSION"));
    serves("KUBVIRT_WITH_CNAO_SKIP_CONFIG", "cnao", settings.on("KUBVIRT_WITH_CNAO_SKIP_CONFIG"));
    const Strings storages{"none", "hpp", "rook-ceph-default"};
    if (const std::string storage = settings.text("KUBEVIRT_STORAGE"); !includes(storages, storage)) {
        plan.warnings.push_back(fmt::format("{} has no effect, as in kubevirtci. For Ceph, give rook-ceph-default.",
                                            settings.quote("KUBEVIRT_STORAGE")));
    }
}

void plan_proxy(const Settings& settings, Plan& plan) {
    const bool offline = settings.on("KUBEVIRTCI_OFFLINE");
    if (!offline && !settings.is_set("KUBEVIRTCI_PROXY") && !settings.host_proxy_variable().empty()) {
        plan.notes.push_back(
            fmt::format("Nodes do not use {}. If they need a proxy to pull images, set KUBEVIRTCI_PROXY.",
                        settings.host_proxy_variable()));
    }
    if (offline && settings.is_set("KUBEVIRTCI_PROXY")) {
        refuse("{} cannot be reached with {}. Unset one of them.", settings.quote("KUBEVIRTCI_PROXY"),
               settings.quote("KUBEVIRTCI_OFFLINE"));
    }
}

}  // namespace

Plan make_plan(const Settings& settings, const Provider& provider, const HostFacts& host, const FileTree& user_dropins,
               const std::vector<AddonFolder>& own_addons, const Topology& topology) {
    Plan plan{
        .request = settings.request(), .secret_request = settings.secret_request(), .warnings = settings.warnings()};
    GuestSpec& guest = plan.guest;
    guest.provider = provider;
    // Each step runs even if one before it was refused, and then works with the defaults.
    Problems problems = settings.problems();
    problems.check([&] {
        guest.runtime = settings.text("KUBEVIRTCI_NODE_RUNTIME");
        guest.nodes = settings.number("KUBEVIRT_NUM_NODES");
        guest.single_stack = settings.on("KUBEVIRT_SINGLE_STACK");
        guest.secondary_bridges = settings.on("KUBEVIRT_SECONDARY_NIC_BRIDGES");
    });
    problems.check([&] { plan_machines(settings, host, topology, guest, plan.notes); });
    problems.check([&] { plan_devices(settings, topology, plan); });
    problems.check([&] { keep_bars_low(host, guest); });
    problems.check([&] { check_legacy(settings, guest); });
    problems.check([&] { check_older_kubelets(topology, guest); });
    problems.check([&] { plan_addons(settings, host, own_addons, plan); });
    problems.check([&] { apply_features(settings, plan, user_dropins); });
    problems.check([&] { plan_ports(settings, plan); });
    problems.check([&] { plan_mounts(settings, plan); });
    problems.check([&] { plan_proxy(settings, plan); });
    problems.require_none();
    warn_of_idle_addon_settings(settings, plan);
    plan_manifests(settings, guest);
    for (int node = 1; node <= std::ssize(topology.nodes); ++node) {
        if (const auto& kubelet = topology.nodes[node - 1].kubelet; kubelet && kubelet->name != provider.name)
            guest.own_setups[node_name(node)] = with_older_kubelet(guest, node, *kubelet);
    }
    return plan;
}

Plan plan_again(const Settings& settings, const GuestSpec& present, const Provider& provider, const HostFacts& host,
                const FileTree& user_dropins, const std::vector<AddonFolder>& own_addons) {
    Plan plan{.guest = present, .request = settings.request(), .secret_request = settings.secret_request()};
    GuestSpec& guest = plan.guest;
    guest.provider = provider;
    guest.own_setups.clear();
    guest.keeps_vfio = present.binds_disks_to_vfio();
    guest.keeps_beta_dra |= present.provider.dra_api == DraVersion::v1beta1;
    plan_driver(settings, plan);
    check_legacy(settings, guest);
    check_lanes(settings, guest);
    if (guest.builtin_driver && guest.device_api == DeviceApi::dra && provider.dra_api == DraVersion::v1alpha2 &&
        guest.offering.kinds != Offering().kinds)
        refuse("on {}, DRA offers only NVMe devices, and this cluster has a topology. Stay on k8s-1.31 or later.",
               provider.name);
    plan_addons(settings, host, own_addons, plan);
    guest.devices = present.devices;
    if (of_kind(guest.devices, default_kind).empty()) kind_called(default_kind).plan(settings, guest);
    apply_features(settings, plan, user_dropins);
    plan_manifests(settings, guest);
    return plan;
}

Strings asked_addons(const Settings& settings) {
    return settings.is_set("KUBEVIRTCI_ADDONS") ? settings["KUBEVIRTCI_ADDONS"].get<Strings>() : Strings();
}

void require_devices_for_driver(const Settings& settings, const GuestSpec& guest) {
    if (settings.is_set("KUBEVIRTCI_DRA_DRIVER") && guest.device_api == DeviceApi::none)
        refuse("{} needs devices to drive. Set KUBEVIRTCI_DRA=true as well.", settings.quote("KUBEVIRTCI_DRA_DRIVER"));
}

std::string effect_of_dropins(const GuestSpec& guest) {
    // Released clusters hold this digest. kci's own list of security modules came later, and stands before a user's.
    Strings arguments = guest.machine.kernel_arguments;
    const auto modules = std::find_if(arguments.begin(), arguments.end(),
                                      [](const std::string& word) { return word.starts_with("lsm="); });
    if (modules != arguments.end()) arguments.erase(modules);
    const Json effect{guest.control_plane.files,  guest.control_plane.kubelet_flags, guest.worker.files,
                      guest.worker.kubelet_flags, guest.cluster_configuration,       arguments};
    return "content " + short_digest(effect.dump());
}

}  // namespace kci
