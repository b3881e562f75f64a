#pragma once

#include <thread>

#include "core/ledger.hpp"
#include "kube/mirror.hpp"

namespace kci::driver {

/// Does for prepared claims what must not hold up a pod: notes which pods use them (the kubelet prepares a
/// shared claim only once), and fills in `status.devices` where the API has it. It also releases
/// the claims that the kubelet has forgotten.
class ClaimFollower {
  public:
    ClaimFollower(Node& node, Ledger& ledger, Api& api);

  private:
    void run(const std::stop_token& stop);
    void follow(const Claim& claim, const Json& object, const std::stop_token& stop);
    /// For a claim that the watch shows as unwanted. Returns how soon to look again.
    Clock::duration collect(const Claim& claim, const std::stop_token& stop);
    /// Meets the binding conditions of the claims that are not prepared yet. Returns how soon to look again.
    Clock::duration attach(const Mirror::Objects& objects, const std::stop_token& stop);
    void set_statuses(const Json& object, const Json& wanted, const std::stop_token& stop);

    Node& node_;
    Ledger& ledger_;
    Api& api_;
    Mirror mirror_;
    /// By UID: the last update tried. With its gate off the server drops the field, and we must not insist.
    std::map<std::string, Json> attempts_;
    /// By UID.
    std::map<std::string, Clock::time_point> unwanted_since_, awaited_since_;
    std::jthread thread_;
};

}  // namespace kci::driver
