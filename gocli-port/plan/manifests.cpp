#include "plan/manifests.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

void add(Json& list, const Json& more) { list.insert(list.end(), more.begin(), more.end()); }

Json dns_manifests(const GuestSpec& guest) {
    const Family primary = cluster_families(guest.single_stack).front();
    return render_template("manifests/dns.yaml",
                           {{"dnsAddress", dns_address(primary)},
                            {"registryAddress", registry_address(primary)},
                            {"apiAddress", node_address(1, primary)},
                            {"otherNames", guest.machine.offline ? "template ANY ANY {\n rcode NXDOMAIN\n}"
                                                                 : "forward . /etc/resolv.conf"}});
}

}  // namespace

Json cluster_manifests(const GuestSpec& guest, bool kubevirt_legacy) {
    Json manifests = dns_manifests(guest);
    if (guest.builtin_driver) {
        const Json variables{{"draApiVersion", name_of(guest.provider.dra_api)},
                             {"deviceMode", name_of(guest.device_api)},
                             {"kubevirtLegacy", kubevirt_legacy}};
        const bool oldest = guest.device_api == DeviceApi::dra && guest.provider.dra_api == DraVersion::v1alpha2;
        add(manifests, render_template("driver/common.yaml", variables));
        add(manifests,
            render_template(fmt::format("driver/{}.yaml", oldest ? "dra-v1alpha2" : name_of(guest.device_api)),
                            variables));
    }
    add(manifests, render_template("manifests/storage.yaml"));
    return manifests;
}

Json local_volumes(int node) {
    constexpr int volumes_per_node = 10;
    Json volumes = Json::array();
    for (int disk = 1; disk <= volumes_per_node; ++disk)
        add(volumes, render_template("manifests/volume.yaml", {{"node", node_name(node)}, {"disk", disk}}));
    return volumes;
}

Json example_manifests(const Provider& provider, DeviceApi device_api) {
    const Json forms = render_template("examples/forms.yaml").front();
    if (device_api == DeviceApi::device_plugin)
        return render_template("examples/device-plugin.yaml", forms.at("common"));
    Json variables = forms.at(name_of(provider.dra_api));
    variables.update(forms.at("common"));
    variables["api"] = name_of(provider.dra_api);
    return render_template("examples/dra.yaml", variables);
}

Json example_vm(const Provider& provider, DeviceApi device_api) {
    if (device_api == DeviceApi::device_plugin)
        refuse(
            "the example VM claims its device through DRA. Make the cluster without "
            "KUBEVIRTCI_DEVICE_MODE=device-plugin.");
    if (provider.dra_api < DraVersion::v1beta1)
        refuse("KubeVirt cannot use the DRA API of {}. Choose k8s-1.34 or later.", provider.name);
    Json variables = render_template("examples/forms.yaml").front().at(name_of(provider.dra_api));
    variables["api"] = name_of(provider.dra_api);
    return render_template("examples/vm.yaml", variables);
}

}  // namespace kci
