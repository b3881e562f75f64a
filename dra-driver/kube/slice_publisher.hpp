#pragma once

#include <thread>

#include "core/node.hpp"
#include "kube/mirror.hpp"

namespace kci::driver {

/// Keeps the node's pool of one driver name equal to the inventory. A starting kubelet deletes its slices at a moment
/// of its own choosing, so they are watched too.
class SlicePublisher {
  public:
    SlicePublisher(Node& node, Api& api, std::string driver);

  private:
    using ByName = std::map<std::string, Json>;

    void run(const std::stop_token& stop);
    void reconcile(const std::stop_token& stop);
    void delete_strays(const ByName& wanted, const std::stop_token& stop);
    ByName specs_for(const Devices& devices, std::int64_t generation) const;
    std::int64_t generation() const;
    bool is_published(const Devices& devices) const;
    void publish(const Devices& devices, const std::stop_token& stop);
    void fetch(const ByName& wanted, const std::stop_token& stop);

    Node& node_;
    Api& api_;
    std::string driver_;
    std::string collection_;
    Mirror mirror_;
    /// Our best knowledge of the slices, which is nothing before the first list.
    std::optional<ByName> slices_;
    /// The last specs we sent, and what the server made of them. They differ if it fills in defaults.
    ByName sent_;
    ByName accepted_;
    std::jthread thread_;
};

}  // namespace kci::driver
