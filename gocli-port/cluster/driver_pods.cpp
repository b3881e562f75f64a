#include "cluster/driver_pods.hpp"

#include <thread>

#include "kube/slices.hpp"
#include "store/format.hpp"

namespace kci {

void fields(Codec& codec, InstalledDriver& value) {
    codec.optional("release", value.release);
    codec.optional("namespace", value.space);
    codec.required("objects", value.objects);
}

namespace {

const std::string registry_folder = "/var/lib/kubelet/plugins_registry";
const std::string installed_key = "installed.json";
const Format installed_format;

/// In seconds and by path, of the plugins' sockets that were made since that time of the node's.
std::map<std::string, double> socket_ages(const Guest& guest, double since) {
    const Strings lines = split(
        guest.run(fmt::format("echo $EPOCHREALTIME; find {} -type s -printf '%T@ %p\\n' || true", registry_folder)),
        '\n');
    std::map<std::string, double> ages;
    for (std::size_t index = 1; index < lines.size(); ++index) {
        if (const double made = std::stod(lines[index]); made >= since)
            ages[lines[index].substr(lines[index].find(' ') + 1)] = std::stod(lines.front()) - made;
    }
    return ages;
}

}  // namespace

InstalledDriver InstalledDriver::read(const ClusterView& cluster) {
    const Json stored = cluster.api().get("/api/v1/namespaces/kube-system/configmaps/kci-driver");
    InstalledDriver installed;
    if (stored.is_null()) return installed;
    installed_format.parse(text_at(stored, "/data/" + installed_key), "the ConfigMap kube-system/kci-driver",
                           [&](Json content) { installed = Codec::decode<InstalledDriver>(std::move(content)); });
    return installed;
}

void InstalledDriver::write(const Cluster& cluster) const {
    Json content = Codec::encode(*this);
    content["version"] = installed_format.version();
    const Json stored{{"apiVersion", "v1"},
                      {"kind", "ConfigMap"},
                      {"metadata", {{"name", "kci-driver"}, {"namespace", "kube-system"}}},
                      {"data", {{installed_key, content.dump()}}}};
    cluster.api().apply(Json::array({stored}));
}

bool is_kubelet_plugin(const Json& workload) {
    const Json& volumes = dig(workload, "/spec/template/spec/volumes");
    return std::any_of(volumes.begin(), volumes.end(), [](const Json& volume) {
        const std::string path = (fs::path(text_at(volume, "/hostPath/path")) / "").lexically_normal();
        return path.starts_with("/var/lib/kubelet/") && (registry_folder + "/").starts_with(path);
    });
}

Json plugin_daemon_sets(const ClusterView& cluster) {
    Json found = Json::array();
    for (auto& daemon_set : cluster.api().list("/apis/apps/v1/daemonsets")) {
        const bool for_storage = contains(dig(daemon_set, "/spec/template").dump(), "csi-address");
        if (!is_kubelet_plugin(daemon_set) || for_storage) continue;
        // The items of a list do not say what they are.
        daemon_set.update({{"apiVersion", "apps/v1"}, {"kind", "DaemonSet"}});
        found.push_back(std::move(daemon_set));
    }
    return found;
}

bool is_builtin_plugin(const Json& daemon_set) {
    return qualified_name(daemon_set) == "dra-pci-driver/dra-pci-driver-kubeletplugin";
}

Json pods_of(const ClusterView& cluster, const Json& workload) {
    Strings terms;
    for (const auto& label : dig(workload, "/spec/selector/matchLabels").items())
        terms.push_back(label.key() + "=" + scalar_text(label.value()));
    Json pods = Json::array();
    if (workload.is_null()) return pods;
    const std::string name = text_at(workload, "/metadata/name");
    for (auto& pod : cluster.api().list(fmt::format("/api/v1/namespaces/{}/pods?labelSelector={}",
                                                    url_encode(text_at(workload, "/metadata/namespace")),
                                                    url_encode(join(terms, ","))))) {
        // Workloads of one chart often share their labels.
        const std::string owner = text_at(pod, "/metadata/ownerReferences/0/name");
        const bool through_replica_set = text_at(pod, "/metadata/ownerReferences/0/kind") == "ReplicaSet";
        if ((through_replica_set ? owner.substr(0, owner.rfind('-')) : owner) == name) pods.push_back(std::move(pod));
    }
    return pods;
}

std::string pod_path(const Json& pod) {
    return fmt::format("/api/v1/namespaces/{}/pods/{}", text_at(pod, "/metadata/namespace"),
                       text_at(pod, "/metadata/name"));
}

std::string log_tail(const ClusterView& cluster, const Json& pod, int lines) {
    constexpr std::size_t longest_line = 2000;  // a Go program's error has its cause at the end
    std::string text;
    for (const auto& container : container_statuses(pod)) {
        const std::string name = text_at(container, "/name");
        // One that has never started has no log.
        failure_of([&] {
            const auto log =
                cluster.api().get_text(fmt::format("{}/log?container={}&tailLines={}", pod_path(pod), name, lines));
            for (const auto& line : split(log.value_or(""), '\n'))
                text +=
                    fmt::format("[{}/{}] {}\n", text_at(pod, "/metadata/name"), name, printable(line, longest_line));
        });
    }
    return text;
}

double node_time(const Guest& guest) { return std::stod(guest.run("echo $EPOCHREALTIME")); }

Strings registered_plugins(const ClusterView& cluster, int node, double since) {
    // The kubelet looks once a second. Until then it lists a socket that has been replaced as registered.
    constexpr double noticing = 1.5;
    const Guest guest = cluster.guest(node);
    auto ages = socket_ages(guest, since);
    double youngest = noticing;
    for (const auto& socket : ages) youngest = std::clamp(socket.second, 0.0, youngest);
    if (youngest < noticing) {
        std::this_thread::sleep_for(std::chrono::duration<double>(noticing - youngest));
        ages = socket_ages(guest, since);
    }
    std::erase_if(ages, [](const auto& socket) { return socket.second < noticing; });
    if (ages.empty()) return {};
    const std::string metrics =
        cluster.api().get_text("/api/v1/nodes/" + guest.vm.name() + "/proxy/metrics").value_or("");
    Strings names;
    for (const auto& socket : ages) {
        if (contains(metrics, fmt::format(R"(socket_path="{}",state="actual_state_of_world")", socket.first)))
            names.push_back(fs::path(socket.first).filename());
    }
    return names;
}

}  // namespace kci
