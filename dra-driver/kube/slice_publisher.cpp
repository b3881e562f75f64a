#include "kube/slice_publisher.hpp"

#include "core/log.hpp"
#include "kube/slice.hpp"

namespace kci::driver {

SlicePublisher::SlicePublisher(Node& node, Api& api, std::string driver)
    : node_(node),
      api_(api),
      driver_(std::move(driver)),
      collection_("/apis/" + group_version(node.config.api_version) + "/resourceslices"),
      mirror_(api, collection_, "spec.nodeName=" + node.config.node_name + ",spec.driver=" + driver_, node.changes),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void SlicePublisher::run(const std::stop_token& stop) {
    ChangeSignal::Listener listener(node_.changes);
    Backoff backoff;
    while (!stop.stop_requested()) {
        try {
            reconcile(stop);
            backoff.reset();
            listener.wait(stop, 1h);
        } catch (const std::exception& error) {
            if (!stop.stop_requested()) log("cannot publish the slice yet: {}", error.what());
            rest(stop, pause_after(error, backoff));
        }
    }
}

void SlicePublisher::reconcile(const std::stop_token& stop) {
    if (const auto update = mirror_.take_update()) {
        slices_.emplace();
        for (const auto& entry : *update) (*slices_)[text_at(entry.second, "/metadata/name")] = entry.second;
    }
    if (!slices_) return;
    const Devices devices = node_.inventory.devices();
    const ByName wanted = specs_for(devices, 0);
    delete_strays(wanted, stop);
    // The watch shows our own writes one by one. Acting on half of them would start a new generation for ever.
    if (wanted.size() > 1 && !is_published(devices)) fetch(wanted, stop);
    try {
        publish(devices, stop);
    } catch (const ApiError& error) {
        if (!error.is_stale()) throw;
        fetch(wanted, stop);
        publish(devices, stop);
    }
}

void SlicePublisher::delete_strays(const ByName& wanted, const std::stop_token& stop) {
    for (const auto& entry : ByName(*slices_)) {
        if (wanted.contains(entry.first)) continue;
        try {
            api_.request("DELETE", collection_ + "/" + entry.first, nullptr, stop);
        } catch (const ApiError& error) {
            if (!error.is_not_found()) throw;
        }
        slices_->erase(entry.first);
    }
}

SlicePublisher::ByName SlicePublisher::specs_for(const Devices& devices, std::int64_t generation) const {
    ByName specs = pool_specs(node_.config, driver_, devices, generation);
    if (node_.lab.has(Defect::incomplete_pool)) specs.begin()->second["pool"]["resourceSliceCount"] = specs.size() + 1;
    return specs;
}

std::int64_t SlicePublisher::generation() const {
    std::int64_t newest = 0;
    for (const auto& entry : *slices_)
        newest = std::max(newest, dig(entry.second, "/spec/pool").value("generation", std::int64_t{0}));
    return newest;
}

bool SlicePublisher::is_published(const Devices& devices) const {
    ByName current;
    for (const auto& [name, slice] : *slices_) current[name] = dig(slice, "/spec");
    const ByName unchanged = specs_for(devices, generation());
    return unchanged == current || (unchanged == sent_ && current == accepted_);
}

void SlicePublisher::publish(const Devices& devices, const std::stop_token& stop) {
    if (node_.lab.has(Defect::restless_slices)) rest(stop, 2s);
    if (is_published(devices) && !node_.lab.has(Defect::restless_slices)) return;
    if (!sent_.empty() &&
        (node_.lab.has(Defect::publishes_once) || (!slices_->empty() && node_.lab.has(Defect::ignores_new_devices))))
        return;
    const ByName specs = specs_for(devices, generation() + 1);
    ByName accepted;
    std::size_t listed = 0;
    for (const auto& [name, spec] : specs) {
        Json slice;
        if (slices_->contains(name)) {
            slice = slices_->at(name);
            slice.update(
                {{"apiVersion", group_version(node_.config.api_version)}, {"kind", "ResourceSlice"}, {"spec", spec}});
            slice = api_.request("PUT", collection_ + "/" + name, slice, stop);
        } else {
            // Read each time: a node that registers again has a new UID.
            const Json owner = api_.get("/api/v1/nodes/" + node_.config.node_name, stop);
            slice = api_.request("POST", collection_,
                                 new_slice(node_.config, name, spec, text_at(owner, "/metadata/uid")), stop);
        }
        accepted[name] = dig(slice, "/spec");
        (*slices_)[name] = slice;
        listed += dig(spec, "/devices").size();
    }
    sent_ = specs;
    accepted_ = accepted;
    log("published {} device(s), generation {}", listed, generation());
}

void SlicePublisher::fetch(const ByName& wanted, const std::stop_token& stop) {
    for (const auto& entry : wanted) {
        try {
            slices_->insert_or_assign(entry.first, api_.get(collection_ + "/" + entry.first, stop));
        } catch (const ApiError& error) {
            if (!error.is_not_found()) throw;
            slices_->erase(entry.first);
        }
    }
}

}  // namespace kci::driver
