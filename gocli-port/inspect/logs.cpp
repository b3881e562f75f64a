#include "inspect/logs.hpp"

#include <regex>

#include "documents/yaml.hpp"
#include "inspect/pending.hpp"
#include "model/addressing.hpp"
#include "plan/node_files.hpp"

namespace kci {
namespace {

const std::map<std::string, std::string> node_reports{
    {"diagnosis.txt", "kci-diagnose; systemctl --failed --no-legend"},
    {"journal.log", "journalctl --no-pager --output short-iso --lines 20000"},
    {"kubeadm.log", "cat /var/log/kubeadm.log"},
    {"pods.log", "tail --verbose --lines 2000 /var/log/pods/*/*/*.log"},
    {"configuration.txt",
     "tail --verbose --lines +1 /etc/kubernetes/{kubelet.conf.d,manifests}/* "
     "/var/lib/kubelet/{config.yaml,kubeadm-flags.env} /proc/cmdline"},
    {"devices.txt", "lspci -nnk; tail --verbose --lines +1 /var/lib/kci/driver/*.json /var/run/cdi/*"}};

const fs::path record_file = "cluster.json", hub_log = "hub/qemu.log", gaps_file = "missing.txt";

/// By the file that each list goes to.
std::vector<std::pair<std::string, std::string>> object_lists(const Provider& provider) {
    return {
        {"nodes.yaml", "/api/v1/nodes"},
        {"pods.yaml", "/api/v1/pods"},
        {"events.yaml", "/api/v1/events"},
        {"resourceslices.yaml", dra_path(provider.dra_api, "resourceslices")},
        {"deviceclasses.yaml",
         dra_path(provider.dra_api, provider.dra_api == DraVersion::v1alpha2 ? "resourceclasses" : "deviceclasses")},
        {"resourceclaims.yaml", dra_path(provider.dra_api, "resourceclaims")}};
}

/// Users put passwords in environment variables, which also stand in kubectl's annotation.
Json without_environment(Json object) {
    if (!object.is_structured()) return object;
    if (object.is_object()) {
        for (const char* key : {"env", "managedFields", "kubectl.kubernetes.io/last-applied-configuration"})
            object.erase(key);
    }
    for (auto& value : object) value = without_environment(std::move(value));
    return object;
}

class Collector {
  public:
    Collector(const Cluster& cluster, fs::path folder) : cluster_(cluster), folder_(std::move(folder)) {}

    void run() {
        require_no_foreign_files();
        make_private_directory(folder_);
        write_file(folder_ / gaps_file, "The collection was interrupted.", 0644);
        keep(record_file, [&] { return read_file(cluster_.paths.record()); });
        keep(hub_log, [&] { return read_file(cluster_.paths.hub() / "qemu.log"); });
        for (const int node : cluster_.record.node_numbers()) collect_node(node);
        if (!cluster_.vm(1).trouble()) collect_objects();
        write_file(folder_ / gaps_file, join(missing_, "\n"), 0644);
    }

  private:
    void require_no_foreign_files() const {
        if (holds_collected_logs(folder_)) return;
        Strings own{record_file, pending_pods_file, hub_log.parent_path()};
        for (const auto& list : object_lists(cluster_.spec.provider)) own.push_back(list.first);
        for (const auto& file : list_directory(folder_)) {
            if (const std::string name = file.filename(); includes(own, name) || node_number(name))
                refuse("the logs would overwrite {}, which kci did not write. Name another folder.", file.string());
        }
    }

    bool keep(const fs::path& name, const std::function<std::string()>& read) {
        const auto failure = failure_of([&] { write_file(folder_ / name, redact(read()), 0644); });
        if (failure) missing_.push_back(fmt::format("{}: {}", name.string(), *failure));
        return !failure;
    }

    void collect_node(int node) {
        const fs::path name = node_name(node);
        for (const char* log : {"console.log", "qemu.log"})
            keep(name / log, [&] { return read_file(cluster_.paths.node(node) / log); });
        for (const NodeFiles files(cluster_.spec, node, cluster_.record.image_variables);
             const auto& file : files.by_path)
            keep(name / "generated" / file.first.substr(1), [&] { return std::string(file.second); });
        if (const auto trouble = cluster_.vm(node).trouble()) return missing_.push_back(trouble->what);
        for (const auto& report : node_reports) {
            const auto ask = [&] {
                return cluster_.guest(node).try_run(report.second, {}, time_limit(30s, "asking " + name.string())).out;
            };
            if (!keep(name / report.first, ask)) return;  // the others would only time out as well
        }
    }

    void collect_objects() {
        for (const auto& list : object_lists(cluster_.spec.provider)) {
            if (!keep(list.first, [&] {
                    return to_yaml(without_environment(cluster_.allowing_exactly(30s).api().list(list.second)));
                }))
                return;
        }
        keep(pending_pods_file, [&] { return explain_all_pending(cluster_.allowing_exactly(90s)); });
    }

    const Cluster& cluster_;
    fs::path folder_;
    Strings missing_;
};

}  // namespace

bool holds_collected_logs(const fs::path& folder) { return fs::exists(folder / gaps_file); }

void collect_logs(const Cluster& cluster, const fs::path& folder) {
    cluster.watch_nothing();
    Collector(cluster, folder).run();
}

std::string redact(std::string_view text) {
    // Bounded repeats: std::regex recurses once for each character that it matches.
    static const std::regex secret(
        R"(\b[a-f0-9]{6}\.[a-f0-9]{16}\b|[Tt]oken[:= ]{1,2}"?[a-z0-9]{6}\.[a-z0-9]{16}|eyJ[\w-]{8,512}\.[\w-]{8,2048}\.[\w-]{8,1024}|://[^/@\s:]{1,128}:[^/@\s]{1,128}@)");
    std::string result;
    bool in_key = false;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        text.remove_prefix(line.size());
        const bool key_edge = contains(line, "PRIVATE KEY-----");
        if (in_key || key_edge || contains(line, "-key-data")) {
            result += "[secret removed]\n";
        } else if (contains(line, "oken") || contains(line, "eyJ") || contains(line, "@")) {
            result += std::regex_replace(std::string(line), secret, "[secret removed]");
        } else {
            result += line;
        }
        if (key_edge) in_key = !contains(line, "-----END");
    }
    return result;
}

}  // namespace kci
