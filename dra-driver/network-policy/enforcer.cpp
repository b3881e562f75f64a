#include "network-policy/enforcer.hpp"

#include "base/error.hpp"
#include "core/log.hpp"
#include "network-policy/curl_api.hpp"
#include "network-policy/ruleset.hpp"

namespace kci::driver::network_policy {

Enforcer::Workloads::Workloads(Api& api, ChangeSignal& changes)
    : pods(api, "/api/v1/pods", "", changes, summarize_pod),
      namespaces(api, "/api/v1/namespaces", "", changes, summarize_namespace) {}

Enforcer::Enforcer(Api& api, std::string node)
    : api_(api),
      node_(std::move(node)),
      policies_(api, "/apis/networking.k8s.io/v1/networkpolicies", "", changes_, summarize_policy) {}

void Enforcer::run() {
    ChangeSignal::Listener listener(changes_);
    std::string last_error;
    while (true) {
        try {
            if (catch_up()) {
                if (needs_pod_cidrs()) {
                    cluster_.pod_cidrs = parse_cidrs(dig(api_.get("/api/v1/nodes/" + node_, {}), "/spec/podCIDRs"));
                }
                install(ruleset_for(cluster_));
                if (needs_pod_cidrs()) fail("{} has no podCIDRs yet", node_);
            }
            last_error.clear();
            listener.wait({}, std::chrono::years(1));
        } catch (const std::exception& error) {
            if (std::exchange(last_error, error.what()) != error.what()) log("trying again after: {}", error.what());
            rest({}, retry_pause);
        }
    }
}

bool Enforcer::catch_up() {
    if (auto policies = policies_.take_update()) {
        cluster_.policies = std::move(*policies);
        policies_listed_ = true;
    }
    if (cluster_.policies.empty()) {
        workloads_.reset();
        cluster_ = {};
        return policies_listed_;
    }

    if (!workloads_) workloads_.emplace(api_, changes_);
    if (const auto pods = workloads_->pods.take_update()) {
        cluster_.pods = pods_from(*pods, node_);
        workloads_->pods_listed = true;
    }
    if (const auto namespaces = workloads_->namespaces.take_update()) {
        cluster_.namespace_labels = labels_by_name(*namespaces);
        workloads_->namespaces_listed = true;
    }
    return workloads_->pods_listed && workloads_->namespaces_listed;
}

bool Enforcer::needs_pod_cidrs() const {
    const auto awaits_address = [](const Pod& pod) { return pod.on_this_node && pod.addresses.empty(); };
    return cluster_.pod_cidrs.empty() && std::ranges::any_of(cluster_.pods, awaits_address);
}

void Enforcer::install(const std::string& ruleset) {
    if (ruleset == installed_) return;
    std::string said;
    const auto keep = [&](const std::string& line) { said += "\n" + line; };
    // A run that fails may have been killed after its transaction.
    installed_.clear();
    if (const int status = run_child({"nft", "-f", "-"}, ruleset, keep, {})) fail("nft ended with {}{}", status, said);
    installed_ = ruleset;
}

}  // namespace kci::driver::network_policy
