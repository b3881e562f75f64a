#include "plan/variables.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "model/addressing.hpp"

namespace kci {
namespace {

std::string api_server_url(const GuestSpec& guest) {
    const std::string address = guest.api_address();
    return fmt::format("https://{}:6443", guest.single_stack ? "[" + address + "]" : address);
}

}  // namespace

Json feature_variables(const Settings& settings, const GuestSpec& guest) {
    const Provider& provider = guest.provider;
    Json variables = settings.revealed_values();
    const std::string proxy = url_for_nodes(scalar_text(variables["KUBEVIRTCI_PROXY"]));
    constexpr int first_minor_with_partitions = 33;
    const bool partitions = guest.builtin_driver && guest.device_api == DeviceApi::dra &&
                            minor_number(provider.kubernetes) >= first_minor_with_partitions;
    const auto part_of_memory = [&](int parts) {
        return fmt::format("{}MiB", guest.machine_of(1).memory / MiB / parts);
    };
    variables.update({{"tenthOfMemory", part_of_memory(10)}, {"thirdOfMemory", part_of_memory(3)}});
    variables.update({{"canPartitionVgpus", guest.machine.vgpu_module && partitions},
                      {"hasCards", guest.machine.card_network},
                      {"hasControlPlanes", guest.control_planes > 1},
                      {"hasModels", guest.machine.identity_module},
                      {"hasTopology", guest.has_topology()},
                      {"hasVgpus", guest.machine.vgpu_module}});
    const std::string selinux = settings.text("KUBEVIRTCI_SELINUX");
    // No later argument undoes audit=0, and it would hide the denials.
    variables.update({{"auditOff", selinux == "off" ? Json("audit=0") : Json()},
                      {"hasSelinux", selinux != "off"},
                      {"selinuxEnforces", selinux == "enforcing" ? 1 : 0}});
    variables.update({{"accel", name_of(guest.machine.accel)},
                      {"apiHost", guest.api_host()},
                      {"apiServerUrl", api_server_url(guest)},
                      {"draApi", name_of(provider.dra_api)},
                      {"draApiNeedsFlag", provider.dra_api != DraVersion::v1},
                      {"draKeepsBetaApi", guest.keeps_beta_dra && provider.dra_api == DraVersion::v1},
                      {"draGateLocked", provider.dra_locked},
                      {"hasResourceHealthGate", provider.resource_health},
                      {"kubeletRepeatsHealth", kubelet_repeats_health(provider)},
                      {"nodeProxy", proxy.empty() ? Json() : Json(proxy)},
                      {"nodeProxyForSystemd", proxy.empty() ? Json() : Json(boost::replace_all_copy(proxy, "%", "%%"))},
                      {"runtimeUnit", runtime_called(guest.runtime).unit},
                      {"nvmeBoundToVfio", guest.binds_disks_to_vfio()},
                      {"podSecurityLevel", variables["KUBEVIRT_PSA"] == true ? "restricted" : "privileged"}});
    return variables;
}

Json addon_variables(const Settings& settings, const GuestSpec& guest, bool nodes_have_kvm) {
    const std::string socket = runtime_called(guest.runtime).socket;
    Json variables = feature_variables(settings, guest);
    variables.update({{"deviceApi", name_of(guest.device_api)},
                      {"hasImageVolumes", minor_number(guest.provider.kubernetes) >= first_minor_with_image_volumes},
                      {"hasNfsData", nfs_data_setting(settings) != nullptr},
                      {"kubernetesVersion", guest.provider.kubernetes},
                      {"nfsAddress", registry_address(cluster_families(guest.single_stack).front())},
                      {"nodesHaveKvm", nodes_have_kvm},
                      {"runtimeSocket", socket.substr(socket.find("/run/"))}});
    return variables;
}

const Setting* nfs_data_setting(const Settings& settings) {
    const std::string target = settings.text("TARGET");
    struct Candidate {
        TextSetting setting;
        bool applies;
    };
    for (const auto& [setting, applies] : {Candidate{"--nfs-data", true},
                                           {"WINDOWS_SYSPREP_NFS_DIR", contains(target, "windows_sysprep")},
                                           {"WINDOWS_NFS_DIR", contains(target, "windows")},
                                           {"RHEL_NFS_DIR", contains(target, "os-")},
                                           {"KUBEVIRT_NFS_DIR", settings.on("KUBEVIRT_DEPLOY_NFS_CSI")}}) {
        if (applies && settings.is_set(setting)) return &*setting;
    }
    return nullptr;
}

bool kubelet_repeats_health(const Provider& provider) {
    const int minor = minor_number(provider.kubernetes);
    return minor == 34 || minor == 35;
}

}  // namespace kci
