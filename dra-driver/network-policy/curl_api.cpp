#include "network-policy/curl_api.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace kci::driver::network_policy {
namespace {

const std::string authority = "/etc/kubernetes/pki/ca.crt";
const std::string certificate = "/var/lib/kubelet/pki/kubelet-client-current.pem";
constexpr std::chrono::seconds request_limit = 1min;

Strings curl_command(const std::string& method, const std::string& url, std::chrono::seconds limit) {
    Strings command{"curl", "--disable", "--silent", "--fail-with-body", "--no-buffer", "--globoff", "--noproxy", "*"};
    append(command, {"--cacert", authority, "--cert", certificate});
    append(command, {"--header", "Impersonate-User: system:serviceaccount:kube-system:kci-network-policy"});
    // For curl's own name, the server would spread each document over many lines.
    append(command, {"--user-agent", "kci-network-policy"});
    // When a VM is saved and restored, its connections can die without a word.
    append(command, {"--connect-timeout", "20", "--keepalive-time", "10", "--max-time", std::to_string(limit.count())});
    append(command, {"--request", method, url});
    return command;
}

}  // namespace

Json CurlApi::request(const std::string& method, const std::string& path, const Json& /*body*/,
                      const std::stop_token& stop) {
    Json answer;
    const auto keep = [&](Json document) { answer = std::move(document); };
    transfer(method, path, request_limit, keep, stop);
    if (answer.is_null()) throw ApiError(0, method + " " + path + ": the answer is empty", retry_pause);
    return answer;
}

void CurlApi::watch(const std::string& path, const std::function<void(const Json&)>& on_event,
                    const std::stop_token& stop) {
    transfer("GET", path, watch_lifetime + request_limit, on_event, stop);
}

void CurlApi::transfer(const std::string& method, const std::string& path, std::chrono::seconds limit,
                       const std::function<void(Json)>& on_document, const std::stop_token& stop) const {
    if (!std::filesystem::exists(certificate)) throw ApiError(0, certificate + " does not exist yet", retry_pause);

    std::string complaint;
    const auto take_line = [&](const std::string& line) {
        // Nothing after a lost event may count, or the watch would move past it.
        if (line.empty() || !complaint.empty()) return;
        Json document = Json::parse(line, nullptr, false);
        if (!document.is_object()) {
            complaint = ": the answer is not JSON";
        } else if (text_at(document, "/kind") == "Status") {
            complaint = ": " + text_at(document, "/message");
        } else {
            on_document(std::move(document));
        }
    };
    const int status = run_child(curl_command(method, server_ + path, limit), "", take_line, stop);
    if (status == 0 && complaint.empty()) return;
    // Without the query, a lasting fault reads the same each time and is logged once.
    const std::string resource = path.substr(0, path.find('?'));
    throw ApiError(0, fmt::format("{} {}: curl ended with {}{}", method, resource, status, complaint), retry_pause);
}

}  // namespace kci::driver::network_policy
