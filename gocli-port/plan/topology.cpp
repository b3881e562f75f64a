#include "plan/topology.hpp"

#include "base/digest.hpp"
#include "devices/kinds.hpp"
#include "documents/scalars.hpp"
#include "documents/schema.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

class TopologyReader {
  public:
    TopologyReader(YamlDocument document, int numa_nodes, ModelFinder find_model)
        : document_(std::move(document)), numa_nodes_(numa_nodes), find_model_(std::move(find_model)) {}

    Topology read() {
        require_schema(document_, render_template("schemas/topology.yaml").front());
        topology_ = {.where = document_.where("/nodes"), .digest = short_digest(document_.tree.dump())};
        for (std::size_t entry = 0; entry < document_.tree.at("nodes").size(); ++entry) {
            const std::string at = fmt::format("/nodes/{}", entry);
            topology_.nodes.insert(topology_.nodes.end(), number(at + "/count").value_or(1), node(at));
            if (std::ssize(topology_.nodes) > max_nodes) {
                refuse("{}: this makes {} nodes, and a cluster takes {}. Lower `count`.",
                       document_.where(at + "/count"), topology_.nodes.size(), max_nodes);
            }
        }
        return topology_;
    }

  private:
    [[nodiscard]] std::optional<int> number(const std::string& at) const {
        const Json& value = dig(document_.tree, at);
        return value.is_null() ? std::nullopt : std::optional(value.get<int>());
    }

    /// It is typed as the setting is.
    [[nodiscard]] std::optional<std::uint64_t> size(const std::string& at, const Setting& like) const {
        if (dig(document_.tree, at).is_null()) return std::nullopt;
        const std::string origin = document_.where(at) + ": " + at.substr(at.rfind('/') + 1);
        return parse_value(like, text_at(document_.tree, at), origin).get<std::uint64_t>();
    }

    NodeWish node(const std::string& at) {
        NodeWish wish{document_.where(at), number(at + "/cpus"), number(at + "/numa"),
                      size(at + "/memory", setting_named("KUBEVIRT_MEMORY_SIZE"))};
        wish.labels = read_labels(document_, at + "/labels");
        wish.provider = trim(text_at(document_.tree, at + "/provider"));
        std::map<std::string, int> switches;
        for (std::size_t entry = 0; entry < dig(document_.tree, at + "/devices").size(); ++entry) {
            const std::string pointer = fmt::format("{}/devices/{}", at, entry);
            const DeviceWish next = device(pointer, wish.labels);
            check_place(pointer, next.place, wish.numa_nodes.value_or(numa_nodes_), switches);
            wish.devices.insert(wish.devices.end(), number(pointer + "/count").value_or(1), next);
            if (std::ssize(wish.devices) > max_devices) {
                refuse("{}: this makes {} devices, and a node takes {}. Lower `count`, or move some to another node.",
                       document_.where(pointer), wish.devices.size(), max_devices);
            }
        }
        return wish;
    }

    /// The node's own labels come before those of its models.
    std::optional<DeviceModel> model(const std::string& at, const std::string& kind, Labels& labels) {
        const Json& keys = dig(document_.tree, at);
        if (!keys.contains("model") && !keys.contains("id") && !keys.contains("class")) return std::nullopt;
        ModelFile file;
        if (keys.contains("model")) file = find_model_(trim(text_at(keys, "/model")), document_.where(at + "/model"));
        if (!file.path.empty()) topology_.model_files.push_back(file.path);
        read_identity(document_, at, file.model);
        const DeviceModel fitted = fitted_to(kind, file.model, document_.where(at));
        Json content{topology_.digest, fitted.name,   fitted.id,  fitted.pci_class,
                     fitted.driver,    fitted.memory, file.labels};
        for (const auto& type : fitted.vgpu_types) content.push_back(Json{type.name, type.title, type.instances});
        topology_.digest = short_digest(content.dump());
        topology_.has_models = true;
        topology_.has_own_types |= !fitted.vgpu_types.empty();
        if (number(at + "/count") != 0) labels.merge(file.labels);
        return fitted;
    }

    DeviceWish device(const std::string& at, Labels& labels) {
        const std::string kind = text_at(document_.tree, at + "/kind"), own = kind_called(kind).hot_plug()->own_key();
        if (!includes(topology_.kinds, kind)) topology_.kinds.push_back(kind);
        for (const std::string key : {"size", "vfs"}) {
            if (key != own && dig(document_.tree, at).contains(key))
                refuse("{}: a device of the kind {} has no `{}`. Remove it.", document_.where(at + "/" + key), kind,
                       key);
        }
        DeviceWish wish{{kind}, {number(at + "/numa").value_or(0), text_at(document_.tree, at + "/switch")}};
        if (own == "size") wish.device.bytes = size(at + "/size", disk_size_setting).value_or(usual_disk_bytes);
        if (own == "vfs") wish.device.functions = number(at + "/vfs").value_or(usual_functions);
        wish.device.model = model(at, kind, labels);
        wish.device.attributes = read_attributes(document_, at + "/attributes");
        if (std::ssize(wish.device.attributes) > max_attributes)
            refuse("{}: these are {} attributes, and a slice has room for {} beside ours. Remove some.",
                   document_.where(at + "/attributes"), wish.device.attributes.size(), max_attributes);
        return wish;
    }

    void check_place(const std::string& at, const Port& place, int numa_nodes,
                     std::map<std::string, int>& switches) const {
        if (place.numa >= numa_nodes) {
            refuse(
                "{}: there is no NUMA node {}. This node has {}, counted from 0. Lower it, or raise the node's `numa`.",
                document_.where(at + "/numa"), place.numa, numa_nodes);
        }
        if (place.switch_name.empty()) return;
        if (const int first = switches.emplace(place.switch_name, place.numa).first->second; first != place.numa) {
            refuse(
                "{0}: the switch {1} is on NUMA node {2}, and this device is on {3}. Give it `numa: {2}`, or another "
                "switch.",
                document_.where(at), place.switch_name, first, place.numa);
        }
        if (std::ssize(switches) > max_switches) {
            refuse("{}: {} is one switch more than the {} that a node takes. Put the device behind another.",
                   document_.where(at + "/switch"), place.switch_name, max_switches);
        }
    }

    YamlDocument document_;
    int numa_nodes_;
    ModelFinder find_model_;
    Topology topology_;
};

}  // namespace

Topology read_topology(std::string_view text, const std::string& origin, int numa_nodes,
                       const ModelFinder& find_model) {
    const auto scalar = [](const std::string& typed, const std::string& pointer) {
        const bool is_text = includes(Strings{"switch", "size", "memory", "model", "id", "class", "provider"},
                                      pointer.substr(pointer.rfind('/') + 1)) &&
                             !contains(pointer, "/attributes/");
        return is_text || contains(pointer, "/labels/") ? Json(typed) : cautious_scalar(typed);
    };
    return TopologyReader(read_one_yaml(text, origin, scalar), numa_nodes, find_model).read();
}

void equip_for(const Topology& topology, Machine& machine) {
    for (const auto& kind : topology.kinds) kind_called(kind).hot_plug()->equip(machine);
    machine.identity_module = topology.has_models;
    machine.vgpu_models = topology.has_own_types;
}

Strings preset_names() {
    Strings names;
    for (const auto& file : embedded_tree("templates/topologies")) names.push_back(fs::path(file.first).stem());
    return names;
}

int asked_control_planes(const Settings& settings) { return std::stoi(settings.text("KUBEVIRTCI_CONTROL_PLANES")); }

int asked_nodes(const Settings& settings) {
    return settings.is_given("KUBEVIRT_NUM_NODES") ? settings.number("KUBEVIRT_NUM_NODES")
                                                   : asked_control_planes(settings);
}

Topology lane_topology(const Settings& settings) {
    const bool sriov = settings.on("KUBEVIRT_WITH_SRIOV"), gpus = settings.on("KUBEVIRT_USE_FAKE_VFIO");
    if (!sriov && !gpus) return {};
    Topology topology{.where =
                          sriov ? settings.quote("KUBEVIRT_WITH_SRIOV") : settings.quote("KUBEVIRT_USE_FAKE_VFIO")};
    NodeWish control_plane{topology.where};
    if (sriov) control_plane.numa_nodes = 2;  // whatever the settings say, as in kubevirtci
    if (settings.on("KUBEVIRTCI_DRA") && !settings.is_set("--nvme")) {
        for (const auto bytes : default_disk_sizes) control_plane.devices.push_back({{default_kind, 0, bytes}});
    }
    NodeWish worker = control_plane;
    if (sriov) worker.devices.push_back({{.kind = "nic", .functions = settings.number("VFS_COUNT")}});
    if (gpus) worker.devices.insert(worker.devices.end(), settings.number("FAKE_PCI_DEVICES"), {{"gpu"}});
    for (const auto& wish : worker.devices) topology.kinds.push_back(wish.device.kind);
    topology.nodes.assign(asked_nodes(settings), worker);
    if (const int count = asked_control_planes(settings); std::ssize(topology.nodes) > count)
        std::fill_n(topology.nodes.begin(), count, control_plane);
    return topology;
}

}  // namespace kci
