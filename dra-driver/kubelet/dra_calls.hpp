#pragma once
// Prepare and unprepare, for every generation of the kubelet's DRA service.

#include <functional>

#include "core/ledger.hpp"
#include "dra_messages.pb.h"
#include "kube/api.hpp"

namespace kci::driver {

/// Each call answers for every claim it was given. A claim's failure goes in its own answer.
class DraCalls {
  public:
    /// Whether the kubelet has stopped waiting for the answer.
    using GivenUp = std::function<bool()>;

    DraCalls(Node& node, Ledger& ledger, Api& api, std::string driver, std::stop_token stop)
        : node_(node), ledger_(ledger), api_(api), driver_(std::move(driver)), stop_(std::move(stop)) {}

    wire::PrepareOutcomes prepare(const wire::ClaimBatch& batch, const GivenUp& given_up);
    wire::UnprepareOutcomes unprepare(const wire::ClaimBatch& batch, const GivenUp& given_up);

  private:
    Claim resolve(const wire::ClaimReference& reference);
    Json fetch_claim(const wire::ClaimReference& reference);
    std::string encode(const Claim& claim, const ClaimedDevice& claimed) const;

    Node& node_;
    Ledger& ledger_;
    Api& api_;
    /// A claim is prepared whole, and each name of the driver answers for its own devices.
    std::string driver_;
    std::stop_token stop_;
};

/// The file of `Defect::needs_clean_exit`.
inline std::filesystem::path unclean_mark(const Node& node) {
    return node.config.paths.checkpoint().parent_path() / "in-use";
}

}  // namespace kci::driver
