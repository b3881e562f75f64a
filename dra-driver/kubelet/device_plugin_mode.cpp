#include "kubelet/device_plugin_mode.hpp"

#include "core/cdi.hpp"
#include "core/log.hpp"
#include "kubelet/device_plugin_service.hpp"
#include "kubelet/unix_grpc.hpp"

namespace kci::driver {
namespace {

/// How long a kubelet that accepted the registration may take to open the device list.
constexpr auto first_watch_patience = 30s;

void register_with_kubelet(const Paths& paths, const std::stop_token& stop) {
    v1beta1::Announcement announcement;
    announcement.set_version("v1beta1");
    announcement.set_socket_name(paths.device_plugin_socket().filename().string());
    announcement.set_resource(resource_name);
    *announcement.mutable_options() = device_plugin_options();

    const auto kubelet = v1beta1::Registration::NewStub(connect_to(paths.device_plugins() / "kubelet.sock"));
    wire::Nothing reply;
    call_kubelet(stop, [&](grpc::ClientContext* context) { return kubelet->Register(context, announcement, &reply); });
    // `kci driver reload` waits for these words.
    log("the kubelet registered {}", resource_name);
}

/// Listens, registers, and serves until the kubelet has lost us. A starting kubelet deletes our socket, and one
/// whose ListAndWatch ended never opens it again: both call for a new registration.
void serve_one_registration(Node& node, PodTracker& pods, const std::stop_token& stop) {
    const auto socket = node.config.paths.device_plugin_socket();
    ChangeSignal::Listener listener(node.changes);
    const std::stop_source open_calls;
    DevicePluginService service(node, pods, open_calls.get_token());
    const UnixServer server(socket, {&service}, open_calls);
    register_with_kubelet(node.config.paths, stop);

    const auto deadline = Clock::now() + first_watch_patience;
    while (!stop.stop_requested() && std::filesystem::exists(socket)) {
        const bool abandoned = (service.has_been_watched() || Clock::now() > deadline) && !service.is_watched();
        // An injected failure is meant to last.
        if (abandoned && !node.lab.injects_error("list-and-watch")) return;
        listener.wait(stop, first_watch_patience);
    }
}

void stay_registered(Node& node, PodTracker& pods, const std::stop_token& stop) {
    Backoff backoff;
    while (!stop.stop_requested()) {
        try {
            serve_one_registration(node, pods, stop);
            backoff.reset();
        } catch (const std::exception& error) {
            if (!stop.stop_requested()) log("cannot register with the kubelet yet: {}", error.what());
        }
        rest(stop, backoff.next());
    }
}

}  // namespace

void serve_device_plugin(Node& node, const std::stop_token& stop) {
    write_device_plugin_spec(node.config.paths, node.inventory.devices());
    PodTracker pods(node);
    const std::jthread plugin([&](const std::stop_token& plugin_stop) { stay_registered(node, pods, plugin_stop); });
    node.follow_changes(stop, [&] {
        write_device_plugin_spec(node.config.paths, node.inventory.devices());
        pods.report();
    });
}

}  // namespace kci::driver
