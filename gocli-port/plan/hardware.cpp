#include "plan/hardware.hpp"

#include "devices/kinds.hpp"

namespace kci {
namespace {

/// Free ports for `device add`. Each costs an emulated node some time at boot.
constexpr int spare_ports_per_numa_node = 4, spare_ports_per_switch = 2;

void add_spare_ports(Board& board) {
    std::vector<Port> switches;
    for (const Port& port : board.ports) {
        if (!port.switch_name.empty() && !includes(switches, port)) switches.push_back(port);
    }
    for (int numa = 0; numa < board.numa_nodes; ++numa)
        board.ports.insert(board.ports.end(), spare_ports_per_numa_node, {numa});
    for (const Port& port : switches) board.ports.insert(board.ports.end(), spare_ports_per_switch, port);
}

}  // namespace

void check_lanes(const Settings& settings, const GuestSpec& guest) {
    const bool sriov = guest.offering.has(DeviceLane::sriov), claimed = sriov && settings.on("KUBEVIRT_USE_DRA");
    const bool gpus = guest.offering.has(DeviceLane::fake_vfio);
    if (sriov && !claimed && guest.device_api == DeviceApi::dra) {
        refuse(
            "{} offers its functions through the device plugin API, but this cluster's devices go through DRA. Set "
            "KUBEVIRT_USE_DRA=true as well.",
            settings.quote("KUBEVIRT_WITH_SRIOV"));
    }
    if (!claimed && !gpus) return;
    const std::string lane = gpus ? settings.quote("KUBEVIRT_USE_FAKE_VFIO") : settings.quote("KUBEVIRT_USE_DRA");
    if (guest.device_api != DeviceApi::dra)
        refuse("{} needs DRA. Unset {}.", lane, settings.quote("KUBEVIRTCI_DEVICE_MODE"));
    if (settings.is_set("KUBEVIRTCI_DRA") ? !settings.on("KUBEVIRTCI_DRA") : !guest.provider.dra_default)
        refuse("{} needs the DRA gate, which is off in this cluster. Set KUBEVIRTCI_DRA=true.", lane);
}

DeviceApi plan_device_api(const Settings& settings) {
    const DeviceApi mode = *named<DeviceApi>(settings.text("KUBEVIRTCI_DEVICE_MODE"));
    const bool sriov = settings.on("KUBEVIRT_WITH_SRIOV");
    const bool claims = settings.on("KUBEVIRTCI_DRA") || settings.on("KUBEVIRT_USE_FAKE_VFIO") ||
                        (sriov && settings.on("KUBEVIRT_USE_DRA"));
    if (mode == DeviceApi::device_plugin || claims) return mode;
    return sriov ? DeviceApi::device_plugin : DeviceApi::none;
}

void place_devices(const Settings& settings, const Topology& topology, GuestSpec& guest) {
    for (int node = 1; node <= std::ssize(guest.boards); ++node) {
        Board& board = guest.boards[node - 1];
        std::vector<DeviceWish> wishes = topology.nodes.at(node - 1).devices;
        for (const auto bytes : settings.sizes("--nvme")) wishes.push_back({{default_kind, 0, bytes}});
        std::map<std::string, int> counts;
        for (auto [device, place] : wishes) {
            device.index = counts[device.kind]++;
            device.only_node = node;
            device.port = static_cast<int>(board.ports.size());
            guest.devices.push_back(device);
            board.ports.push_back(place);
        }
        add_spare_ports(board);
    }
}

void plan_kinds(const Settings& settings, const Topology& topology, GuestSpec& guest) {
    if (topology.nodes.empty()) return;
    Offering& offering = guest.offering;
    // A class of 1.30 could not tell the kinds apart.
    const bool one_class =
        guest.builtin_driver && guest.device_api == DeviceApi::dra && guest.provider.dra_api == DraVersion::v1alpha2;
    if (one_class && std::ranges::any_of(guest.devices, [](const Device& one) { return !one.attributes.is_null(); })) {
        refuse("{}: on {}, kci's driver publishes no `attributes` of yours. Choose k8s-1.31 or later.", topology.where,
               guest.provider.name);
    }
    for (const DeviceKind* kind : device_kinds()) {
        const bool named = includes(topology.kinds, kind->name);
        if (kind->name == default_kind || kind->hot_plug() == nullptr) continue;
        if (one_class && named) {
            refuse("{}: on {}, DRA offers no device of the kind {}. Choose k8s-1.31 or later.", topology.where,
                   guest.provider.name, kind->name);
        }
        if (one_class || (!named && !kind->hot_plug()->fits_any_node())) continue;
        offering.kinds.push_back(kind->name);
    }
    equip_for(topology, guest.machine);
    if (settings.on("KUBEVIRT_WITH_SRIOV")) offering.lanes.push_back(DeviceLane::sriov);
    if (settings.on("KUBEVIRT_USE_FAKE_VFIO")) offering.lanes.push_back(DeviceLane::fake_vfio);
    check_lanes(settings, guest);
}

std::vector<DraFeature> plan_dra_features(const GuestSpec& guest) {
    // A gate that is only on by default does not count, or a newer Kubernetes alone would get pods evicted.
    static const std::map<std::string, DraFeature> by_gate{{"DRAPartitionableDevices", DraFeature::partitions},
                                                           {"DRADeviceTaints", DraFeature::taints},
                                                           {"DRAConsumableCapacity", DraFeature::capacity},
                                                           {"DRADeviceBindingConditions", DraFeature::binding},
                                                           {"DRAExtendedResource", DraFeature::extended_resources}};
    constexpr int first_minor_with_counter_slices = 35;
    std::vector<DraFeature> features;
    if (guest.device_api != DeviceApi::dra) return features;
    for (const auto& [gate, on] : guest.control_plane.gates.at("kube-apiserver")) {
        if (on && by_gate.contains(gate)) features.push_back(by_gate.at(gate));
    }
    if (includes(features, DraFeature::partitions) &&
        minor_number(guest.provider.kubernetes) >= first_minor_with_counter_slices)
        features.push_back(DraFeature::counter_slices);
    return features;
}

}  // namespace kci
