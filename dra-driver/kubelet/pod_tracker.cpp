#include "kubelet/pod_tracker.hpp"

#include <utility>

#include "core/log.hpp"
#include "kubelet/unix_grpc.hpp"
#include "pod_resources.grpc.pb.h"

namespace kci::driver {
namespace {

Holders holders_in(const v1::PodList& list, const Node& node) {
    std::map<std::string, std::string> names;
    for (const Device& device : node.inventory.devices()) names[device.plugin_id] = device.name;
    Holders holders;
    for (const auto& pod : list.pods()) {
        const std::string name = pod.pod_namespace() + "/" + pod.name();
        for (const auto& container : pod.containers()) {
            for (const auto& devices : container.devices()) {
                for (const std::string& id : devices.ids()) {
                    const std::string& device = names.try_emplace(id, id).first->second;
                    const DeviceProfile* profile = profile_of(node.profiles, device);
                    if (profile != nullptr && profile->names.plugin_resource == devices.resource())
                        holders[device] = {.pods = {name}};
                }
            }
        }
    }
    return holders;
}

}  // namespace

PodTracker::PodTracker(Node& node)
    : node_(node),
      holders_(node.reports.last_known_holders()),
      thread_([this](const std::stop_token& stop) { run(stop); }) {
    report();
}

void PodTracker::report() {
    const std::lock_guard lock(mutex_);
    node_.reports.update(node_.inventory.devices(), holders_);
}

void PodTracker::run(const std::stop_token& stop) {
    ChangeSignal::Listener listener(wake_);
    std::unique_ptr<v1::PodResourcesLister::Stub> kubelet;
    while (!stop.stop_requested()) {
        Clock::duration pause = 3s;
        try {
            if (!kubelet)
                kubelet = v1::PodResourcesLister::NewStub(connect_to(node_.config.paths.pod_resources_socket()));
            v1::PodList list;
            call_kubelet(stop, [&](grpc::ClientContext* context) { return kubelet->List(context, {}, &list); });
            const Holders holders = holders_in(list, node_);
            if (holders.empty()) pause = 60s;
            const std::lock_guard lock(mutex_);
            if (std::exchange(holders_, holders) != holders) node_.reports.update(node_.inventory.devices(), holders_);
        } catch (const std::exception& error) {
            if (!stop.stop_requested()) log("cannot ask the kubelet which pods hold devices: {}", error.what());
            kubelet.reset();
        }
        listener.wait(stop, pause);
    }
}

}  // namespace kci::driver
