#include "lifecycle/warm_key.hpp"

#include "base/digest.hpp"
#include "devices/kinds.hpp"
#include "plan/node_files.hpp"
#include "store/record.hpp"
#include "store/saved_image.hpp"

namespace kci {
namespace {

/// What is left of a plan without all that can change under a control plane that exists.
Json control_plane_of(GuestSpec guest, const Strings& for_devices) {
    Machine& machine = guest.machine;
    std::tie(guest.nodes, guest.devices, guest.boards, guest.offering, guest.manifests) =
        std::tuple(0, Devices(), std::vector<Board>(), Offering(), Json());
    guest.builtin_driver = false;
    machine.memory = machine.cpus = machine.numa_nodes = 0;
    machine.card_network = machine.vgpu_module = false;
    machine.kernel = Kernel::cloud;
    for (const std::string& flags : {low_bars_flags, x86_64_v3_flags}) {
        if (machine.cpu_model.ends_with(flags)) machine.cpu_model.resize(machine.cpu_model.size() - flags.size());
    }
    std::erase_if(machine.kernel_arguments, [&](const std::string& word) { return includes(for_devices, word); });
    for (const auto& path : for_devices) {
        for (NodeRole* role : {&guest.control_plane, &guest.worker}) role->files.erase(path);
    }
    Json family = guest_json(guest);
    for (const char* later : {"ac97", "identity_module", "vgpu_models"}) family.at("machine").erase(later);
    for (const char* later :
         {"kernel_binding", "release", "control_planes", "keeps_vfio", "keeps_beta_dra", "own_setups"})
        family.erase(later);
    return family;
}

std::string modules_of(const NodeImage& image) {
    std::string names;
    for (const auto& layer : image.modules) names += layer.folder.filename().string();
    return names;
}

Json node_of(const GuestSpec& guest, int node, const NodeImage& image) {
    Json sizes = Json::array();
    for (const auto& device : devices_of_node(guest, node)) sizes.push_back(device.bytes);
    return {planned_arguments(guest, {.node = node}), sizes, NodeFiles(guest, node, image.facts.variables).by_path,
            modules_of(image)};
}

}  // namespace

WarmTraits warm_traits(const Plan& plan, const NodeImage& image, const HostFacts& host) {
    GuestSpec guest = plan.guest;
    guest.devices = cold_plugged(guest.devices);
    const MemoryHost saver = MemoryHost::of(host);
    // What `-cpu host` offers also depends on KVM, which is part of the host's kernel.
    const Json of_named_cpu = saver.accel == Accel::kvm ? Json(saver.vendor) : Json();
    const Json cpu = guest.machine.has_named_cpu() ? of_named_cpu : Json{saver.cpu, host.kernel};
    const Json of_host{name_of(saver.accel), cpu, saver.nested};
    const Json of_kci{KCI_VERSION, saved_image_version(), embedded_tree("templates/kubeadm"),
                      embedded_tree("templates/manifests")};
    // What is derived from the spec counts too, since another build of kci may derive it differently.
    const std::map<std::string, Json> traits{
        {"the version of kci", of_kci},
        {"the number of nodes", guest.nodes},
        {"the nodes' hardware or kernel arguments", planned_arguments(guest, {})},
        {"the features or drop-ins", NodeFiles(guest, 1, image.facts.variables).by_path},
        {"the node image", Json{image.facts.id, modules_of(image)}},
        {"the build of the driver", image.driver_digest},
        {"having kci's driver", guest.builtin_driver},
        {"the version of QEMU", saver.qemu},
        {"the host's CPU, kernel or accelerator", of_host},
        {any_setting, guest_json(guest)}};
    Json family{of_kci, image.facts.id, saver.qemu, of_host, control_plane_of(plan.lasting, plan.for_devices)};
    // Such a cluster cannot be made from another, nor another from it.
    if (guest.control_planes > 1 || !guest.own_setups.empty()) family.push_back(traits);
    WarmTraits digests{.family = short_digest(family.dump()),
                       .manifests = short_digest(guest.manifests.dump()),
                       .driver = image.driver_digest,
                       .has_topology = guest.has_topology(),
                       .has_driver = guest.builtin_driver};
    for (const auto& [name, value] : traits) digests.by_name[name] = short_digest(value.dump());
    for (int node = 1; node <= guest.nodes; ++node)
        digests.nodes.push_back(short_digest(node_of(guest, node, image).dump()));
    return digests;
}

std::string warm_key_with_addons(std::string bare_key, const std::vector<Addon>& addons) {
    for (const auto& addon : addons) bare_key += addon.digest;
    return short_digest(bare_key);
}

}  // namespace kci
