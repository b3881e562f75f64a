#include "image/gate_probe.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/http.hpp"
#include "documents/yaml.hpp"
#include "system/process.hpp"
#include "system/sockets.hpp"

namespace kci {
namespace {

/// Nothing if the scheduler exits first, as it does when it loses the port.
std::optional<std::string> read_metrics(const fs::path& scheduler, const fs::path& scratch) {
    const int port = try_port(0).value_or(0);
    // It insists on an API server, so it is pointed at its own port.
    const Json kubeconfig{
        {"current-context", "self"},
        {"contexts", Json::array({{{"name", "self"}, {"context", {{"cluster", "self"}}}}})},
        {"clusters",
         Json::array({{{"name", "self"}, {"cluster", {{"server", fmt::format("https://127.0.0.1:{}", port)}}}}})}};
    write_file(scratch / "kubeconfig", to_yaml(kubeconfig));
    Child child({.argv = {scheduler, "--kubeconfig=kubeconfig", "--bind-address=127.0.0.1",
                          fmt::format("--secure-port={}", port), "--cert-dir=.", "--leader-elect=false",
                          "--authentication-skip-lookup", "--authorization-always-allow-paths=/metrics"},
                 .directory = scratch,
                 .environment = {{"KUBERNETES_SERVICE_HOST", ""}},
                 .log = scratch / "scheduler.log"});
    const Tick tick = time_limit(60s, "reading the feature gates of kube-scheduler");
    for (; !child.wait_for(100ms); tick()) {
        try {
            LoopbackHttps https(
                port, {.authority = read_file_or_empty(scratch / "kube-scheduler.crt"), .server_name = "localhost"});
            if (auto response = https.send({.path = "/metrics"}, tick); response.status == 200)
                return std::move(response.body);
        } catch (const TransportError&) {
            // Not listening yet.
        }
    }
    return std::nullopt;
}

/// Asks for the opposite of every gate that may be locked. Some releases name only the first that is.
void mark_locked(GateTable& table, const fs::path& scheduler, const fs::path& scratch) {
    for (bool found = true; found;) {
        Strings opposites;
        for (const auto& [name, facts] : table) {
            if (!facts.locked && facts.stage != "ALPHA")
                opposites.push_back(fmt::format("{}={}", name, !facts.enabled));
        }
        const Outcome outcome = run(
            {.argv = {scheduler, "--feature-gates=" + join(opposites, ","), "--secure-port=0", "--kubeconfig=absent"},
             .directory = scratch},
            time_limit(60s, "probing the feature gates of kube-scheduler"));
        found = false;
        for (auto& [name, facts] : table) {
            if (facts.locked ||
                !contains(outcome.err, fmt::format("feature gate {} to {}, feature is locked", name, !facts.enabled)))
                continue;
            facts.locked = found = true;
        }
    }
}

}  // namespace

GateTable probe_gates(const fs::path& scheduler, const fs::path& scratch) {
    constexpr int attempts = 3;
    make_private_directory(scratch);
    GateTable table;
    for (int attempt = 0; attempt < attempts && table.empty(); ++attempt)
        table = parse_gate_metrics(read_metrics(scheduler, scratch).value_or(""));
    if (table.empty())
        fail("kube-scheduler reports no feature gates:\n{}",
             indent(last_lines(read_file(scratch / "scheduler.log"), 5)));
    mark_locked(table, scheduler, scratch);
    return table;
}

}  // namespace kci
