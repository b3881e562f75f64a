#include "cluster/gates.hpp"

#include "cluster/diagnosis.hpp"
#include "model/addressing.hpp"
#include "model/gate_table.hpp"
#include "model/ports.hpp"

namespace kci {
namespace {

/// These two listen on their node's own loopback, with certificates that they sign themselves.
const std::map<std::string, int> local_metrics_ports{{"kube-controller-manager", 10257}, {"kube-scheduler", 10259}};

std::string local_metrics(const ClusterView& cluster, int node, int port) {
    const TlsIdentity admin = cluster.tls_identity();
    const std::string credentials = admin.certificate + admin.key.reveal();
    const Outcome outcome = cluster.guest(node).try_run(
        fmt::format("umask 077; cat >/run/kci-admin.pem; curl -fsSk --cert /run/kci-admin.pem "
                    "https://127.0.0.1:{}/metrics | grep ^kubernetes_feature_enabled",
                    port),
        {.input_text = credentials});
    if (outcome.status != 0) throw TransportError(trim(outcome.err));
    return outcome.out;
}

std::string api_metrics(KubeApi api, const std::string& path) {
    try {
        return api.get_text(path).value_or("");
    } catch (const Error& error) {
        throw TransportError(error.what());  // a new cluster forbids it until its roles are in place
    }
}

}  // namespace

std::string GateReading::describe() const {
    return fmt::format("{} on {} reports {}{}", component, node,
                       reported ? fmt::format("{}={}", gate, *reported) : "no gate " + gate,
                       right() ? "" : fmt::format(", but it should be {}", wanted));
}

std::vector<GateReading> read_gates(const ClusterView& cluster) {
    std::map<std::pair<int, std::string>, GateTable> tables;
    for (const int node : cluster.record.node_numbers()) {
        for (const auto& component : gate_components) {
            if (cluster.record.is_control_plane(node) || component == "kubelet") tables[{node, component}];
        }
    }
    const auto read = [&](const ClusterView& job, int node, const std::string& component,
                          const std::function<std::string()>& metrics) {
        GateTable& table = tables.at({node, component});
        job.deadline.until({fmt::format("the metrics of {} on {}", component, node_name(node))},
                           [&] { return !(table = parse_gate_metrics(metrics())).empty(); });
    };
    const bool has_several = cluster.spec.control_planes > 1;
    const auto through_api = [&](const ClusterView& job) {
        if (!has_several)
            read(job, job.control_plane(), "kube-apiserver", [&] { return api_metrics(job.api(), "/metrics"); });
        for (const int node : job.record.node_numbers()) {
            read(job, node, "kubelet", [&] {
                return api_metrics(job.api(), fmt::format("/api/v1/nodes/{}/proxy/metrics", node_name(node)));
            });
        }
    };
    const auto inside_control_planes = [&](const ClusterView& job) {
        const Tick diagnose = failing_on_diagnosis(job, job.record.node_numbers());
        auto ports = local_metrics_ports;
        if (has_several) ports["kube-apiserver"] = api_port.guest_port;
        for (const int node : job.record.control_planes()) {
            for (const auto& local : ports) {
                read(job, node, local.first, [&] {
                    diagnose();
                    return local_metrics(job, node, local.second);
                });
            }
        }
    };
    cluster.at_once({through_api, inside_control_planes});

    std::vector<GateReading> readings;
    for (const auto& [place, table] : tables) {
        if (cluster.spec.is_unfinished(place.first)) continue;  // it may have either plan's gates
        for (const auto& [gate, wanted] : cluster.spec.role(place.first).gates.at(place.second)) {
            readings.push_back({place.second, node_name(place.first), gate, wanted,
                                table.contains(gate) ? std::optional(table.at(gate).enabled) : std::nullopt});
        }
    }
    return readings;
}

void require_gates(const std::vector<GateReading>& readings) {
    Strings wrong;
    for (const auto& reading : readings) {
        if (!reading.right()) wrong.push_back(reading.describe());
    }
    if (wrong.empty()) return;
    fail(
        "{}.\nA kubelet takes its gates from /etc/kubernetes/kubelet.conf.d, and the others from "
        "/etc/kubernetes/manifests. "
        "`kci plan --files` shows what belongs there.",
        join(wrong, ".\n"));
}

}  // namespace kci
