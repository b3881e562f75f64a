#include "kinds/nic/profile.hpp"

#include "core/files.hpp"
#include "kinds/nic/netlink.hpp"
#include "kinds/nic/parameters.hpp"

namespace kci::driver {
namespace {

/// The node gives a card this name once its functions are set up.
std::string interface_of(const std::string& card) { return "sriov" + card.substr(card.find('-') + 1); }

std::string mac_for(const Device& device, const NicParameters& wanted) {
    return wanted.mac.empty() ? text_at(device.attributes, "/mac/string") : wanted.mac;
}

/// Those of k8snetworkplumbingwg's DRA driver.
Json sriov_lane_attributes(const Device& device) {
    Json attributes{{"rdmaCapable", {{"bool", false}}}, {"dra.net/numaNode", device.attributes.at("numaNode")}};
    for (const auto& [name, value] : std::map<std::string, std::string>{
             {"vendor", "8086"}, {"pfDeviceID", "10c9"}, {"EswitchMode", "legacy"}, {"linkType", "ethernet"}})
        attributes[name]["string"] = value;
    return attributes;
}

}  // namespace

std::vector<Location> NicProfile::discover() {
    std::vector<Location> functions;
    for (const Location& card : plugged()) {
        const fs::path folder = function(card.address);
        if (std::error_code unseen; !fs::exists(folder / "net" / interface_of(card.name), unseen)) continue;
        for (int number = 0;; ++number) {
            const auto found = vfio::locate(function(vfio::link_name(folder / fmt::format("virtfn{}", number))));
            if (!found) break;
            functions.emplace_back(*found).name = virtual_function_name(card.name, number);
        }
    }
    return functions;
}

Device NicProfile::describe(const Location& location, const Json&, const Config& config) const {
    Device device = named_device(location, config, "Intel 82576 Virtual Function");
    const fs::path card = function(location.address) / "physfn";
    const int number = location.name.back() - '0';
    const std::string card_mac = vfio::first_word(card / "net" / interface_of(device.parent) / "address");
    if (card_mac.empty()) fail("its card is going");
    device.attributes["vendorID"]["string"] = "8086";
    device.attributes["deviceID"]["string"] = "10ca";
    device.attributes["vfID"]["int"] = number;
    device.attributes["PFName"]["string"] = interface_of(device.parent);
    device.attributes["pfPciAddress"]["string"] = vfio::link_name(card);
    device.attributes["mac"]["string"] = card_mac.substr(0, card_mac.size() - 1) + std::to_string(number + 1);
    if (offering_.has(DeviceLane::sriov)) {
        device.attributes.update(sriov_lane_attributes(device));
        device.plugin_id = location.address;  // Multus hands it to the SR-IOV CNI plugin
    }
    return device;
}

void NicProfile::set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const {
    check_nic_parameter(field, value);
    claimed.parameters[field] = value;
}

Json NicProfile::container_edits(const Device& device, const ClaimedDevice* claimed) const {
    if (claimed == nullptr || !NicParameters(*claimed).as_interface)
        return SlottedProfile::container_edits(device, claimed);
    const NicParameters wanted(*claimed);
    // CDI's own `netDevices` needs a newer runtime than Debian's.
    const Json hook{{"hookName", "createRuntime"},
                    {"path", "/usr/local/sbin/kci-move-function"},
                    {"args", Strings{"kci-move-function", device.location.address, wanted.name, wanted.address}}};
    return {{"hooks", Json::array({hook})}, {"env", Strings{promise(device)}}};
}

void NicProfile::provide(const Device& device, const ClaimedDevice& claimed) {
    const NicParameters wanted(claimed);
    if (!wanted.as_interface && (claimed.parameters.contains("name") || !wanted.address.empty()))
        fail("invalid opaque parameters: name and address need `handover: interface`");
    const std::pair setting(mac_for(device, wanted), wanted.vlan);
    // First, since a function's driver reads its address only when it starts.
    if (auto& configured = configured_[device.location.plug_id]; configured != setting) {
        configure_function(interface_of(device.parent), device.attributes.at("vfID").at("int"), setting.first,
                           setting.second);
        configured = setting;
    }
    bind(device, wanted.as_interface ? "igbvf" : "vfio-pci");
}

void NicProfile::provide_unclaimed(const Device& device) {
    if (!offering_.has(DeviceLane::sriov)) return;
    // Multus copies this into the pod's network status, where KubeVirt reads the address.
    const Json addresses{{"pci-address", device.location.address},
                         {"pf-pci-address", text_at(device.attributes, "/pfPciAddress/string")}};
    update_file(paths_.under_root(side_channel::multus_device_folder) /
                    fmt::format("kubevirt.io-sriov_net-{}-device.json", device.plugin_id),
                Json{{"type", "pci"}, {"version", "1.1.0"}, {"pci", addresses}}.dump());
}

void NicProfile::reclaim(const Devices& devices, const std::vector<ClaimedDevice>& held) {
    for (const Device& device : devices) {
        if (std::ranges::count(held, device.name, &ClaimedDevice::name) == 0) provide(device, {device.name});
    }
}

Json NicProfile::network_data(const Device& device, const ClaimedDevice& claimed) const {
    const NicParameters wanted(claimed);
    Json data{{"hardwareAddress", mac_for(device, wanted)}};
    if (wanted.as_interface) data["interfaceName"] = wanted.name;
    if (!wanted.address.empty()) data["ips"] = Strings{wanted.address};
    return data;
}

void NicProfile::bind(const Device& device, const std::string& kernel_driver) const {
    const fs::path folder = function(device.location.address);
    const std::string present = vfio::link_name(folder / "driver");
    if (present == kernel_driver) return;
    // Unbinding would block until it is closed.
    if (vfio::group_in_use(device.location.iommu_group)) fail("{} is still open in another process", device.name);
    write_attribute(folder / "driver_override", kernel_driver);
    if (!present.empty()) write_attribute(folder / "driver/unbind", device.location.address);
    write_attribute(paths_.root / "sys/bus/pci/drivers" / kernel_driver / "bind", device.location.address);
}

}  // namespace kci::driver
