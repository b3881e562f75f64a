#include "plan/models.hpp"

#include <re2/re2.h>

#include "devices/kinds.hpp"
#include "documents/scalars.hpp"
#include "documents/schema.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

const std::string models_folder = "templates/models";

/// The beginnings of IDs and classes, and who would take a device that has one.
using Takers = std::map<std::string, std::string>;
const Takers takers_by_id{{"0000:", "nobody"},
                          {"ffff:", "nobody"},
                          {"1af4:", "virtio"},
                          {"1234:", "QEMU's devices"},
                          {"1b36:", "QEMU's devices"},
                          {"8086:10c9", "igb"},
                          {"8086:10ca", "igbvf"},
                          {"8086:2415", "the sound cards"},
                          {"8086:2668", "the sound cards"},
                          {"8086:293e", "the sound cards"}};
const Takers takers_by_class{
    {"0000", "nobody"}, {"01", "storage"},      {"0401", "sound"},    {"0403", "sound"},
    {"06", "bridges"},  {"07", "serial ports"}, {"0805", "SD cards"}, {"0c", "USB and other buses"}};
/// Those that a node may have loaded.
const Strings real_drivers{"ahci", "bochs-drm", "i801_smbus", "igb",    "igbvf",    "lpc_ich",    "mbochs",
                           "nvme", "pcieport",  "serial",     "shpchp", "vfio-pci", "virtio-pci", "xhci_hcd"};

void require_untaken(const Takers& takers, const std::string& value, const std::string& where, const std::string& key) {
    for (const auto& [start, taker] : takers) {
        if (value.starts_with(start))
            refuse("{}: the {} {} is kept for {}, so the node's kernel would mistake the device. Give another.", where,
                   key, value, taker);
    }
}

std::vector<MediatedType> read_types(const YamlDocument& document, const std::string& driver) {
    constexpr std::size_t longest_ending = 31;
    std::vector<MediatedType> types;
    for (const Json& type : dig(document.tree, "/vgpuTypes")) {
        const std::string name = type.at("name"), where = document.where(fmt::format("/vgpuTypes/{}", types.size()));
        if (driver.empty()) refuse("{}: the type {} needs a kernel driver. Give the model a `driver`.", where, name);
        if (!RE2::FullMatch(name, fmt::format("{}-.{{1,{}}}", driver, longest_ending)))
            refuse(
                "{0}: the kernel names a type after its driver, so {1} cannot be. Give {2}-NAME, with up to {3} "
                "letters for NAME.",
                where, name, driver, longest_ending);
        if (std::ranges::find(types, name, &MediatedType::name) != types.end())
            refuse("{}: the type {} is there twice. Remove one.", where, name);
        types.push_back({name, trim(text_at(type, "/title")), type.at("instances")});
    }
    return types;
}

}  // namespace

Strings model_names() {
    Strings names;
    for (const auto& file : embedded_tree(models_folder)) names.push_back(fs::path(file.first).stem());
    return names;
}

ModelFile built_in_model(const std::string& name, const std::string& where) {
    const Strings names = model_names();
    if (!includes(names, name)) {
        refuse("{}: \"{}\" is neither a model of kci's nor a file that you can read.{} Its models are {}.", where,
               printable(name), suggestion(name, names), join(names, ", "));
    }
    return read_model(embedded(fmt::format("{}/{}.yaml", models_folder, name)), name);
}

ModelFile read_model(std::string_view text, const std::string& origin) {
    constexpr std::size_t longest_name = 64;
    const auto scalar = [](const std::string& typed, const std::string& pointer) {
        return pointer == "/version" || pointer.ends_with("/instances") ? cautious_scalar(typed) : Json(typed);
    };
    const YamlDocument document = read_one_yaml(text, origin, scalar);
    require_schema(document, render_template("schemas/model.yaml").front());
    DeviceModel model{.name = fs::path(origin).stem(), .driver = text_at(document.tree, "/driver")};
    if (!is_safe_name(model.name) || model.name.size() > longest_name)
        refuse("{}: the file's name is the model's. Give it up to {} letters, digits and ._-", origin, longest_name);
    read_identity(document, "", model);
    if (includes(real_drivers, model.driver))
        refuse("{}: the nodes have a real driver {}. Name the vendor's own, or remove `driver`.",
               document.where("/driver"), model.driver);
    if (document.tree.contains("memory")) {
        model.memory = parse_value({.type = ValueType::size, .least = MiB, .most = TiB},
                                   text_at(document.tree, "/memory"), document.where("/memory") + ": memory");
    }
    model.vgpu_types = read_types(document, model.driver);
    return {model, read_labels(document, "/labels")};
}

void read_identity(const YamlDocument& document, const std::string& pointer, DeviceModel& model) {
    const auto read = [&](const std::string& key, const char* pattern, const char* example, std::string& value) {
        const std::string at = pointer + "/" + key;
        if (dig(document.tree, at).is_null()) return false;
        value = lower(trim(text_at(document.tree, at)));
        if (!RE2::FullMatch(value, pattern))
            refuse("{}: {} is \"{}\". Give it as `lspci -n` prints it, such as \"{}\".", document.where(at), key,
                   printable(text_at(document.tree, at)), example);
        return true;
    };
    if (read("id", "[0-9a-f]{4}:[0-9a-f]{4}", "10de:1eb8", model.id))
        require_untaken(takers_by_id, model.id, document.where(pointer + "/id"), "id");
    read("class", "[0-9a-f]{4}", "0302", model.pci_class);
}

DeviceModel fitted_to(const std::string& kind, DeviceModel model, const std::string& where) {
    const HotPlug& hot_plug = *kind_called(kind).hot_plug();
    if (!hot_plug.takes_models())
        refuse("{}: the kernel knows a device of the kind {} by its IDs. Remove `id`, `class` and `model`.", where,
               kind);
    const std::string fixed = hot_plug.fixed_class();
    if (fixed.empty()) require_untaken(takers_by_class, model.pci_class, where, "class");
    if (!fixed.empty() && (!model.driver.empty() || !(model.pci_class.empty() || model.pci_class == fixed)))
        refuse("{}: a device of the kind {} keeps its class {} and its driver. Give it only an `id`.", where, kind,
               fixed);
    if (!hot_plug.parts_share_room()) model.vgpu_types.clear();
    return model;
}

}  // namespace kci
