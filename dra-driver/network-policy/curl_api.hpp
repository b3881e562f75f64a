#pragma once

#include "kube/api.hpp"
#include "network-policy/child.hpp"

namespace kci::driver::network_policy {

/// Longer than the driver's pauses, because starting a program is costly on an emulated CPU.
inline constexpr auto retry_pause = 5s;

/// The apiserver, read through the node's curl with the kubelet's certificate. A static program has no TLS of its own.
class CurlApi final : public Api {
  public:
    explicit CurlApi(std::string server) : server_(std::move(server)) {}

    /// Sends no body.
    Json request(const std::string& method, const std::string& path, const Json& body,
                 const std::stop_token& stop) override;
    void watch(const std::string& path, const std::function<void(const Json&)>& on_event,
               const std::stop_token& stop) override;

  private:
    void transfer(const std::string& method, const std::string& path, std::chrono::seconds limit,
                  const std::function<void(Json)>& on_document, const std::stop_token& stop) const;

    std::string server_;
};

}  // namespace kci::driver::network_policy
