#pragma once
// The calls that the kubelet makes on the device plugin of one kind.

#include <atomic>

#include "core/node.hpp"
#include "device_plugin.grpc.pb.h"
#include "kubelet/pod_tracker.hpp"

namespace kci::driver {

v1beta1::Options device_plugin_options();

class DevicePluginService final : public v1beta1::DevicePlugin::Service {
  public:
    DevicePluginService(Node& node, const KindNames& names, PodTracker& pods, std::stop_token stop)
        : node_(node), names_(names), pods_(pods), stop_(std::move(stop)) {}

    grpc::Status GetDevicePluginOptions(grpc::ServerContext*, const wire::Nothing*, v1beta1::Options* options) override;
    grpc::Status ListAndWatch(grpc::ServerContext* context, const wire::Nothing*,
                              grpc::ServerWriter<v1beta1::DeviceList>* writer) override;
    grpc::Status GetPreferredAllocation(grpc::ServerContext*, const v1beta1::Choices* choices,
                                        v1beta1::Selections* selections) override;
    grpc::Status Allocate(grpc::ServerContext*, const v1beta1::Selections* selections,
                          v1beta1::Grants* grants) override;
    grpc::Status PreStartContainer(grpc::ServerContext* context, const v1beta1::Selection* selection,
                                   wire::Nothing*) override;

    /// Whether the kubelet is reading the device list.
    bool is_watched() const { return open_streams_ > 0; }
    bool has_been_watched() const { return has_been_watched_; }

  private:
    Devices own_devices() const { return of_kind(node_.inventory.devices(), names_.kind); }
    v1beta1::DeviceList device_list() const;
    Devices selected_devices(const v1beta1::Selection& selection) const;

    Node& node_;
    const KindNames& names_;
    PodTracker& pods_;
    std::stop_token stop_;
    std::atomic<int> open_streams_ = 0;
    std::atomic<bool> has_been_watched_ = false;
};

}  // namespace kci::driver
