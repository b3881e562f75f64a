#include "plan/examples.hpp"

#include "base/error.hpp"
#include "documents/embedded.hpp"

namespace kci {
namespace {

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

Strings lacks_of(const GuestSpec& guest, const Json& example) {
    Strings lacks;
    for (const std::string kind : example.at("kinds")) {
        if (!includes(guest.offering.kinds, kind))
            lacks.push_back(
                fmt::format("a device of the kind {}. Name a topology with one in KUBEVIRTCI_TOPOLOGY.", kind));
    }
    const std::string gate = text_at(example, "/gate");
    const auto gates = guest.control_plane.gates.find("kube-apiserver");
    const bool is_set = gates != guest.control_plane.gates.end() && gates->second.contains(gate);
    const bool on =
        is_set ? gates->second.at(gate) : minor_number(guest.provider.kubernetes) >= example.value("onFrom", INT_MAX);
    if (!gate.empty() && !on) lacks.push_back(fmt::format("its feature. Set K8S_FEATURE_GATES={}=true.", gate));
    return lacks;
}

}  // namespace

Json example_manifests(const Provider& provider, DeviceApi device_api) {
    const Json forms = render_template("examples/forms.yaml").front();
    if (device_api == DeviceApi::device_plugin)
        return render_template("examples/device-plugin.yaml", forms.at("common"));
    Json variables = forms.at(name_of(provider.dra_api));
    variables.update(forms.at("common"));
    variables["api"] = name_of(provider.dra_api);
    return render_template("examples/dra.yaml", variables);
}

Strings example_names() {
    Strings names{"vm"};
    const Json examples = render_template("examples/named.yaml").front();
    for (const auto& item : examples.items()) names.push_back(item.key());
    return names;
}

Example named_example(const GuestSpec& guest, const std::string& name) {
    if (name == "vm") return {.objects = example_vm(guest.provider, guest.device_api)};
    if (const Strings names = example_names(); !includes(names, name)) {
        refuse("there is no example \"{}\".{} Give one of {}, or no name for a claim and pods.", printable(name),
               suggestion(name, names), join(names, ", "));
    }
    const Json data =
        render_template("examples/named.yaml", {{"nicDriver", guest.offering.driver_of("nic")}})[0].at(name);
    const bool plugin = guest.device_api == DeviceApi::device_plugin, by_limit = plugin || !data.contains("devices");
    if (plugin && !data.contains("resource"))
        refuse("the example {} needs DRA. Make the cluster without KUBEVIRTCI_DEVICE_MODE=device-plugin.", name);
    if (!plugin && guest.provider.dra_api == DraVersion::v1alpha2)
        refuse("{} has no DRA API for the example {}. Choose k8s-1.31 or later.", guest.provider.name, name);

    Example example{data.at("about"), Json::array(), lacks_of(guest, data)};
    const Json& commands = data.at("pods");
    for (std::size_t number = 1; number <= commands.size(); ++number) {
        const Json& command = commands[number - 1];
        Json objects = by_limit ? limited_pod(guest.provider, name,
                                              {{guest.offering.resource_of(data.at("resource")), 1}}, command)
                                : claiming_pod(guest.provider, name, data.at("devices"), command);
        if (commands.size() > 1) objects.back()["metadata"]["name"] = fmt::format("{}-{}", name, number);
        example.objects.insert(example.objects.end(), number == 1 ? objects.begin() : objects.end() - 1, objects.end());
    }
    return example;
}

Json claiming_pod(const Provider& provider, const std::string& name, Json devices, const Json& command) {
    for (Json& request : devices["requests"]) {
        if (provider.dra_api == DraVersion::v1 || !request.contains("exactly")) continue;
        request.update(Json(request.at("exactly")));
        request.erase("exactly");
    }
    Json variables = render_template("examples/forms.yaml").front().at("common");
    variables.update({{"api", name_of(provider.dra_api)}, {"name", name}, {"devices", devices}, {"command", command}});
    return render_template("examples/probing.yaml", variables);
}

Json limited_pod(const Provider& provider, const std::string& name, const Json& limits, const Json& command) {
    Json pod = claiming_pod(provider, name, Json::object(), command).back();
    pod["spec"].erase("resourceClaims");
    pod["spec"]["containers"][0]["resources"] = {{"limits", limits}};
    return Json::array({pod});
}

}  // namespace kci
