#include "cluster/disguise.hpp"

#include "contract/side_channel.hpp"
#include "devices/kinds.hpp"

namespace kci {
namespace {

std::string or_else(const std::string& text, const std::string& otherwise) { return text.empty() ? otherwise : text; }

/// As templates/modules/identity takes it after the slot's number.
std::string identity_line(const Device& device, const GuestSpec& guest) {
    const DeviceModel& model = device.model.value();
    return fmt::format(" {} {} {} {}", or_else(model.id, "0:0"), or_else(model.pci_class, "0"),
                       or_else(kind_called(device.kind).hot_plug()->first_driver(device, guest), "-"),
                       or_else(model.driver, "-"));
}

/// Likewise for templates/modules/model_vgpus.c.
std::string types_line(const DeviceModel& model) {
    std::string line;
    for (const auto& type : model.vgpu_types) {
        line += fmt::format("|{} {} {} {}", type.name.substr(model.driver.size() + 1), type.instances,
                            model.memory / MiB / type.instances, type.title);
    }
    return line;
}

Json traits_of(const Device& device) {
    Json traits{{"attributes", device.attributes.is_null() ? Json::object() : device.attributes}};
    const DeviceModel model = device.model.value_or(DeviceModel());
    if (!model.name.empty()) traits["attributes"]["model"]["string"] = model.name;
    if (!model.id.empty()) {
        traits["attributes"]["vendorID"]["string"] = split(model.id, ':').front();
        traits["attributes"]["deviceID"]["string"] = split(model.id, ':').back();
    }
    if (model.memory != 0 && device.kind == "gpu") traits["capacity"]["memory"] = model.memory;
    return traits;
}

}  // namespace

bool has_disguises(const GuestSpec& guest) {
    return guest.machine.identity_module ||
           std::ranges::any_of(guest.devices, [](const Device& device) { return !device.attributes.is_null(); });
}

void disguise_devices(const Cluster& cluster, int node) {
    if (!has_disguises(cluster.spec)) return;
    const NodeRecord& record = cluster.record.node(node);
    Json traits = Json::object();
    std::string identities, types;
    // Every port gets its line, since a device may come where one with a model has been.
    for (Device place{.port = 0}; place.port < std::ssize(cluster.spec.machine_of(node).ports); ++place.port) {
        const auto device = std::ranges::find(record.devices, place.port, &Device::port);
        const bool is_there = device != record.devices.end(), has_model = is_there && device->model;
        const int slot = record.pci.at(place.port_name()).number;
        identities += fmt::format("{}{}\n", slot, has_model ? identity_line(*device, cluster.spec) : "");
        types += fmt::format("{}{}\n", slot, has_model ? types_line(*device->model) : "");
        if (is_there) traits[device->name()] = traits_of(*device);
    }
    std::string command = "mkdir -p " + fs::path(side_channel::traits_file).parent_path().string();
    for (const auto& [file, text] : {std::pair{side_channel::traits_file, traits.dump()},
                                     {side_channel::identities_file, identities},
                                     {side_channel::vgpu_types_file, types}})
        command += fmt::format(" && printf %s {1} >{0}.new && sync {0}.new && mv {0}.new {0}", file, shell_quote(text));
    cluster.guest(node).run(cluster.spec.machine.identity_module ? "bash && kci-apply-models" : "bash", command);
}

}  // namespace kci
