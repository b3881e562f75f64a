#include "kubelet/device_plugin_service.hpp"

#include "core/cdi.hpp"
#include "core/log.hpp"
#include "core/numa_preference.hpp"
#include "kubelet/unix_grpc.hpp"

namespace kci::driver {
namespace {

/// Turns what `action` throws into the call's error.
template <typename Action>
grpc::Status answer(const char* call, Action action) {
    try {
        action();
        return grpc::Status::OK;
    } catch (const std::exception& error) {
        log("{} failed: {}", call, error.what());
        return {grpc::StatusCode::UNKNOWN, error.what()};
    }
}

void fail_if_injected(const Lab& lab, const std::string& fault) {
    if (lab.fault(fault).error) throw std::runtime_error("injected fault: " + fault + " error");
}

// The variable that joins the addresses is per container, so it cannot come from the devices' CDI entries.
v1beta1::Grant grant_of(const Devices& devices, const std::string& addresses_variable) {
    v1beta1::Grant grant;
    (*grant.mutable_environment())[addresses_variable] = joined_addresses(devices);
    for (const Device& device : devices) {
        grant.add_cdi_devices()->set_name(device_plugin_cdi_name(device.name));
        (*grant.mutable_annotations())[driver_name + "/" + device.name] = device.location.address;
    }
    return grant;
}

}  // namespace

v1beta1::Options device_plugin_options() {
    v1beta1::Options options;
    options.set_wants_pre_start(true);
    options.set_has_preferences(true);
    return options;
}

grpc::Status DevicePluginService::GetDevicePluginOptions(grpc::ServerContext*, const wire::Nothing*,
                                                         v1beta1::Options* options) {
    return answer("GetDevicePluginOptions", [&] {
        fail_if_injected(node_.lab, "options");
        *options = device_plugin_options();
    });
}

grpc::Status DevicePluginService::ListAndWatch(grpc::ServerContext* context, const wire::Nothing*,
                                               grpc::ServerWriter<v1beta1::DeviceList>* writer) {
    ++open_streams_;
    has_been_watched_ = true;
    grpc::Status ending;
    const grpc::Status failure = answer("ListAndWatch", [&] {
        ending = stream_changes(node_.changes, stop_, *context, *writer, [this] {
            fail_if_injected(node_.lab, "list-and-watch");
            return device_list();
        });
    });
    --open_streams_;
    node_.changes.notify();
    return failure.ok() ? ending : failure;
}

grpc::Status DevicePluginService::GetPreferredAllocation(grpc::ServerContext*, const v1beta1::Choices* choices,
                                                         v1beta1::Selections* selections) {
    Devices devices = own_devices();
    for (Device& device : devices) device.name = device.plugin_id;
    for (const auto& choice : choices->containers()) {
        const auto chosen = prefer_by_numa(devices, {choice.available().begin(), choice.available().end()},
                                           {choice.required().begin(), choice.required().end()},
                                           static_cast<std::size_t>(std::max(choice.count(), 0)));
        selections->add_containers()->mutable_ids()->Add(chosen.begin(), chosen.end());
    }
    return grpc::Status::OK;
}

grpc::Status DevicePluginService::Allocate(grpc::ServerContext*, const v1beta1::Selections* selections,
                                           v1beta1::Grants* grants) {
    return answer("Allocate", [&] {
        for (const auto& selection : selections->containers()) {
            *grants->add_containers() = grant_of(selected_devices(selection), names_.addresses_variable);
        }
    });
}

grpc::Status DevicePluginService::PreStartContainer(grpc::ServerContext* context, const v1beta1::Selection* selection,
                                                    wire::Nothing*) {
    // By now the kubelet has recorded the allocation, which it had not during Allocate.
    pods_.look_again();
    return answer("PreStartContainer", [&] {
        node_.lab.suffer_fault("prepare", stop_, [context] { return context->IsCancelled(); });
        for (const Device& device : selected_devices(*selection)) log("a container starts with {}", device.name);
    });
}

v1beta1::DeviceList DevicePluginService::device_list() const {
    v1beta1::DeviceList list;
    for (const Device& device : own_devices()) {
        auto* listed = list.add_devices();
        listed->set_id(device.plugin_id);
        listed->set_health(device.healthy ? "Healthy" : "Unhealthy");
        if (device.location.numa_node >= 0) listed->mutable_topology()->add_nodes()->set_id(device.location.numa_node);
    }
    return list;
}

Devices DevicePluginService::selected_devices(const v1beta1::Selection& selection) const {
    const Devices devices = own_devices();
    Devices selected;
    for (const std::string& id : selection.ids()) {
        const auto device = std::ranges::find(devices, id, &Device::plugin_id);
        if (device == devices.end()) fail("device {} on {} is not present", id, node_.config.node_name);
        selected.push_back(node_.profile(*device).as_provided(*device, {device->name}));
    }
    return selected;
}

}  // namespace kci::driver
