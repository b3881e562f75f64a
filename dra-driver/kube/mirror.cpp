#include "kube/mirror.hpp"

#include <utility>

#include "core/log.hpp"

namespace kci::driver {

Mirror::Mirror(Api& api, std::string collection, const std::string& field_selector, ChangeSignal& changes,
               Summarize summarize)
    : api_(api),
      url_(std::move(collection) + "?fieldSelector=" + field_selector),
      changes_(changes),
      summarize_(std::move(summarize)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::optional<Mirror::Objects> Mirror::take_update() {
    const std::lock_guard lock(mutex_);
    return std::exchange(updated_, false) ? std::optional(objects_) : std::nullopt;
}

void Mirror::run(const std::stop_token& stop) {
    Backoff backoff;
    std::string last_error;
    while (!stop.stop_requested()) {
        const auto start = Clock::now();
        Clock::duration pause{};
        try {
            if (resource_version_.empty()) list(stop);
            const std::string url =
                fmt::format("{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}", url_,
                            watch_lifetime.count(), resource_version_);
            api_.watch(
                url, [this](const Json& event) { apply(event); }, stop);
            pause = backoff.next();
        } catch (const std::exception& error) {
            if (stop.stop_requested()) return;
            // A new list is the cure for an expired version (410), and is safe after anything else.
            resource_version_.clear();
            if (std::exchange(last_error, error.what()) != error.what()) log("watching again after: {}", error.what());
            pause = pause_after(error, backoff);
        }
        if (Clock::now() - start > 30s) {
            backoff.reset();
            last_error.clear();
        }
        rest(stop, pause);
    }
}

void Mirror::list(const std::stop_token& stop) {
    const Json listed = api_.get(url_, stop);
    resource_version_ = text_at(listed, "/metadata/resourceVersion");
    const std::lock_guard lock(mutex_);
    objects_.clear();
    for (const Json& object : dig(listed, "/items")) objects_[text_at(object, "/metadata/uid")] = summarize_(object);
    updated_ = true;
    changes_.notify();
}

void Mirror::apply(const Json& event) {
    const std::string type = event.at("type");
    const Json& object = event.at("object");
    if (type == "ERROR") throw ApiError(object.value("code", 0), text_at(object, "/message"));
    resource_version_ = text_at(object, "/metadata/resourceVersion");
    if (type == "BOOKMARK") return;

    const std::lock_guard lock(mutex_);
    const std::string uid = text_at(object, "/metadata/uid");
    if (type == "DELETED") {
        objects_.erase(uid);
    } else {
        Json summary = summarize_(object);
        if (objects_.contains(uid) && objects_[uid] == summary) return;
        objects_[uid] = std::move(summary);
    }
    updated_ = true;
    changes_.notify();
}

}  // namespace kci::driver
