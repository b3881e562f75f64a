#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "kube/api.hpp"

namespace kci::driver {

/// A local copy of an API collection, kept current by listing and watching. Fires `changes` when it changes.
class Mirror {
  public:
    /// By UID.
    using Objects = std::map<std::string, Json>;
    /// What to keep of an object. A change in the rest is no change.
    using Summarize = std::function<Json(const Json&)>;

    Mirror(Api& api, std::string collection, const std::string& field_selector, ChangeSignal& changes,
           Summarize summarize = std::identity());

    /// The objects, unless they are as they were at the last call or have not been listed yet.
    std::optional<Objects> take_update();

  private:
    void run(const std::stop_token& stop);
    void list(const std::stop_token& stop);
    void apply(const Json& event);

    Api& api_;
    std::string url_;
    ChangeSignal& changes_;
    Summarize summarize_;
    std::string resource_version_;
    std::mutex mutex_;
    Objects objects_;
    bool updated_ = false;
    std::jthread thread_;
};

}  // namespace kci::driver
