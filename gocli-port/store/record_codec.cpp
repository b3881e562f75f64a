// The keys of cluster.json. A new member is `optional`; any other change needs a migration.
#include "store/format.hpp"
#include "store/migrations.hpp"
#include "store/paths.hpp"
#include "store/record.hpp"

namespace kci {

void fields(Codec& codec, Provider& value) {
    codec.required("name", value.name);
    codec.required("kubernetes", value.kubernetes);
    codec.required("kubeadm_api", value.kubeadm_api);
    codec.required("dra_api", value.dra_api);
    codec.optional("dra_default", value.dra_default);
    codec.optional("dra_locked", value.dra_locked);
    codec.optional("resource_health", value.resource_health);
    codec.optional("verified", value.verified);
    codec.optional("sources", value.sources);
}

void fields(Codec& codec, Port& value) {
    codec.required("numa", value.numa);
    codec.optional("switch", value.switch_name);
}

void fields(Codec& codec, Board& value) {
    codec.optional("labels", value.labels);
    codec.required("cpus", value.cpus);
    codec.required("memory", value.memory);
    codec.required("numa_nodes", value.numa_nodes);
    codec.required("ports", value.ports);
}

void fields(Codec& codec, Offering& value) {
    codec.optional("kinds", value.kinds);
    codec.optional("features", value.features);
    codec.optional("lanes", value.lanes);
}

void fields(Codec& codec, Machine& value) {
    codec.required("accel", value.accel);
    codec.required("type", value.type);
    codec.required("cpu_model", value.cpu_model);
    codec.required("cpus", value.cpus);
    codec.required("memory", value.memory);
    codec.optional("numa_nodes", value.numa_nodes);
    codec.optional("secondary_nics", value.secondary_nics);
    codec.optional("iommu_address_bits", value.iommu_address_bits);
    codec.optional("nested", value.nested);
    codec.optional("offline", value.offline);
    codec.optional("display", value.display);
    codec.optional("kernel", value.kernel);
    codec.optional("kernel_arguments", value.kernel_arguments);
    codec.optional("qemu_arguments", value.qemu_arguments);
    codec.optional("cpu_is_chosen", value.cpu_is_chosen);
    codec.optional("avoids_mmio", value.avoids_mmio);
    codec.optional("card_network", value.card_network);
    codec.optional("vgpu_module", value.vgpu_module);
    codec.optional("identity_module", value.identity_module);
    codec.optional("vgpu_models", value.vgpu_models);
    codec.optional("ac97", value.ac97);
}

void fields(Codec& codec, MediatedType& value) {
    codec.required("name", value.name);
    codec.required("title", value.title);
    codec.required("instances", value.instances);
}

void fields(Codec& codec, DeviceModel& value) {
    codec.optional("name", value.name);
    codec.optional("id", value.id);
    codec.optional("class", value.pci_class);
    codec.optional("driver", value.driver);
    codec.optional("memory", value.memory);
    codec.optional("vgpu_types", value.vgpu_types);
}

void fields(Codec& codec, Device& value) {
    codec.required("kind", value.kind);
    codec.required("index", value.index);
    codec.optional("bytes", value.bytes);
    codec.optional("host_address", value.host_address);
    codec.optional("only_node", value.only_node);
    codec.optional("failed", value.failed);
    codec.optional("port", value.port);
    codec.optional("functions", value.functions);
    codec.optional("failed_parts", value.failed_parts);
    codec.optional("model", value.model);
    codec.optional("attributes", value.attributes);
}

void fields(Codec& codec, PciPlace& value) {
    codec.required("slot", value.slot);
    codec.optional("function", value.function);
    codec.optional("number", value.number);
    codec.optional("bus", value.bus);
}

void fields(Codec& codec, NodeRole& value) {
    codec.optional("files", value.files);
    codec.optional("kubelet_flags", value.kubelet_flags);
    codec.optional("gates", value.gates);
}

void fields(Codec& codec, NodeSetup& value) {
    codec.required("provider", value.provider);
    codec.required("role", value.role);
    codec.optional("release", value.release);
    codec.optional("unfinished", value.unfinished);
    codec.optional("mixes_programs", value.mixes_programs);
}

void fields(Codec& codec, GuestSpec& value) {
    codec.required("provider", value.provider);
    codec.required("machine", value.machine);
    codec.optional("boards", value.boards);
    codec.optional("offering", value.offering);
    codec.optional("runtime", value.runtime);
    codec.optional("devices", value.devices);
    codec.optional("nodes", value.nodes);
    codec.optional("single_stack", value.single_stack);
    codec.optional("secondary_bridges", value.secondary_bridges);
    codec.optional("device_api", value.device_api);
    codec.optional("builtin_driver", value.builtin_driver);
    codec.optional("kernel_binding", value.kernel_binding);
    codec.optional("control_plane", value.control_plane);
    codec.optional("worker", value.worker);
    codec.optional("cluster_configuration", value.cluster_configuration);
    codec.optional("manifests", value.manifests);
    codec.optional("release", value.release);
    codec.optional("control_planes", value.control_planes);
    codec.optional("keeps_vfio", value.keeps_vfio);
    codec.optional("keeps_beta_dra", value.keeps_beta_dra);
    codec.optional("own_setups", value.own_setups);
}

void fields(Codec& codec, NodeRecord& value) {
    codec.required("number", value.number);
    codec.optional("devices", value.devices);
    codec.optional("role", value.role);
    codec.optional("image", value.image);
    codec.optional("pci", value.pci);
    codec.optional("fault", value.fault);
    codec.optional("ports", value.ports);
}

void fields(Codec& codec, AddonRecord& value) {
    codec.required("name", value.name);
    codec.optional("title", value.title);
    codec.optional("release", value.release);
    codec.optional("digest", value.digest);
    codec.optional("node_digest", value.node_digest);
    codec.optional("pinned", value.pinned);
    codec.optional("first_disk", value.first_disk);
    codec.optional("modules", value.modules);
    codec.optional("images", value.images);
    codec.optional("files", value.files);
    codec.optional("image_digests", value.image_digests);
    codec.optional("objects", value.objects);
    codec.optional("releases", value.releases);
    codec.optional("awaited", value.awaited);
    codec.optional("ready", value.ready);
}

void fields(Codec& codec, SavedAddons& value) {
    codec.required("addons", value.addons);
    codec.optional("good_until", value.good_until);
}

void fields(Codec& codec, Mount& value) {
    codec.required("host", value.host);
    codec.required("node", value.node);
    codec.required("read_only", value.read_only);
    codec.required("id", value.id);
}

void fields(Codec& codec, ExtraPort& value) {
    codec.required("name", value.name);
    codec.required("guest_port", value.guest_port);
    codec.required("protocol", value.protocol);
    codec.optional("service", value.service);
}

void fields(Codec& codec, Operation& value) {
    codec.required("kind", value.kind);
    codec.optional("node", value.node);
    codec.optional("device", value.device);
    codec.optional("snapshot", value.snapshot);
    codec.optional("removal", value.removal);
    codec.optional("nodes", value.nodes);
}

void fields(Codec& codec, ClusterRecord& value) {
    codec.required("name", value.name);
    codec.required("id", value.id);
    codec.required("stage", value.stage);
    codec.required("guest", value.guest);
    codec.required("nodes", value.nodes);
    codec.optional("config_path", value.config_path);
    codec.optional("created", value.created);
    codec.optional("pending", value.pending);
    codec.optional("request", value.request);
    codec.optional("secret_request", value.secret_request);
    codec.optional("own_files", value.own_files);
    codec.optional("host_ports", value.host_ports);
    codec.optional("dropins_digest", value.dropins_digest);
    codec.optional("image_variables", value.image_variables);
    codec.optional("fixed_ports", value.fixed_ports);
    codec.optional("own_driver", value.own_driver.path);
    codec.optional("own_driver_values", value.own_driver.values);
    codec.optional("own_driver_set", value.own_driver.set);
    codec.optional("own_driver_namespace", value.own_driver.space);
    codec.optional("own_driver_images", value.own_driver.images);
    codec.optional("own_driver_missing", value.own_driver_missing);
    codec.optional("driver_build", value.driver_build);
    codec.optional("extra_ports", value.extra_ports);
    codec.optional("mounts", value.mounts);
    codec.optional("has_had_mounts", value.has_had_mounts);
    codec.optional("qemu", value.qemu);
    codec.optional("forked_from", value.forked_from);
    codec.optional("addons", value.addons);
}

namespace {

const Format record_format{{record_from_version_1, record_from_version_2}};
const Format saved_addons_format{};

}  // namespace

ClusterRecord read_record(const fs::path& file) {
    Format format = record_format;
    // A snapshot has a record too, and its damage is no reason to give up the cluster.
    const bool of_snapshot = file.parent_path().parent_path().filename() == ClusterPaths().snapshots();
    if (!of_snapshot) format.remedy = "`kci down` removes the cluster.";
    return format.read<ClusterRecord>(file);
}

void write_record(const fs::path& file, const ClusterRecord& record) { record_format.write(file, record); }

Json public_record(const ClusterRecord& record) {
    const Json whole = Codec::encode(record);
    Json chosen;
    for (const char* member :
         {"/name", "/created", "/stage", "/pending", "/request", "/fixed_ports", "/host_ports", "/qemu", "/forked_from",
          "/own_driver", "/image_variables", "/nodes", "/guest/provider", "/guest/runtime", "/guest/machine",
          "/guest/boards", "/guest/device_api", "/guest/control_plane/gates"})
        chosen[Json::json_pointer(member)] = dig(whole, member);
    for (const auto& addon : record.addons)
        chosen["addons"].push_back({{"name", addon.name}, {"release", addon.release}, {"ready", addon.ready}});
    return chosen;
}

SavedAddons read_saved_addons(const fs::path& file) { return saved_addons_format.read<SavedAddons>(file); }
void write_saved_addons(const fs::path& file, const SavedAddons& saved) { saved_addons_format.write(file, saved); }

Json guest_json(const GuestSpec& guest) { return Codec::encode(guest); }

}  // namespace kci
