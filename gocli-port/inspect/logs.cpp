#include "inspect/logs.hpp"

#include "base/shell.hpp"
#include "documents/yaml.hpp"
#include "inspect/pending.hpp"
#include "model/addressing.hpp"
#include "plan/node_files.hpp"
#include "system/masking.hpp"

namespace kci {
namespace {

const std::map<std::string, std::string> node_reports{
    {"diagnosis.txt", "kci-diagnose; systemctl --failed --no-legend"},
    {"journal.log", "journalctl --no-pager --output short-iso --lines 20000"},
    {"kubeadm.log", "cat /var/log/kubeadm.log"},
    {"pods.log", "tail --verbose --lines 2000 /var/log/pods/*/*/*.log"},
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
    Collector(const ClusterView& cluster, fs::path folder, SelectorJudge judge)
        : cluster_(cluster), folder_(std::move(folder)), judge_(std::move(judge)) {}

    void run() {
        require_no_foreign_files();
        make_private_directory(folder_);
        write_file(folder_ / gaps_file, "The collection was interrupted.", 0644);
        if (!cluster_.vm(cluster_.control_plane()).trouble()) learn_secrets();
        keep(record_file, [&] { return pretty(public_record(cluster_.record)); });
        keep(hub_log, [&] { return read_file(cluster_.paths.hub() / "qemu.log"); });
        for (const int node : cluster_.record.node_numbers()) collect_node(node);
        if (!cluster_.vm(cluster_.control_plane()).trouble()) collect_objects();
        write_file(folder_ / gaps_file, redact(join(missing_, "\n")), 0644);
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

    /// A pod may print what it is given.
    void learn_secrets() const {
        failure_of([&] {
            Json secrets = cluster_.allowing_exactly(30s).api().list(
                "/api/v1/secrets?fieldSelector=" +
                url_encode("type!=helm.sh/release.v1,type!=bootstrap.kubernetes.io/token"));
            for (auto& secret : secrets) secret["kind"] = "Secret";
            hide_secrets_among(secrets);
        });
    }

    /// Less the user's files, and the values of the containers' variables.
    [[nodiscard]] std::string configuration_report() const {
        return script_command(
            R"(for file in /etc/kubernetes/{kubelet.conf.d,manifests}/* /var/lib/kubelet/{config.yaml,kubeadm-flags.env} /proc/cmdline; do
    [[ " $* " == *" $file "* ]] || { echo "==> $file <=="; sed -E 's/^( +value:) .*/\1 (left out)/' "$file"; }
done)",
            cluster_.record.own_files);
    }

    bool keep(const fs::path& name, const std::function<std::string()>& read) {
        const auto failure = failure_of([&] { write_file(folder_ / name, redact(read()), 0644, Durability::cached); });
        if (failure) missing_.push_back(fmt::format("{}: {}", name.string(), *failure));
        return !failure;
    }

    void collect_node(int node) {
        const fs::path name = node_name(node);
        for (const char* log : {"console.log", "qemu.log"})
            keep(name / log, [&] { return read_file(cluster_.paths.node(node) / log); });
        if (const std::string said = read_file_or_empty(cluster_.paths.node(node) / "uplink.log"); !said.empty())
            keep(name / "uplink.log", [&] { return std::string(said); });
        for (const NodeFiles files(cluster_.spec, node, cluster_.record.image_variables);
             const auto& file : files.by_path)
            keep(name / "generated" / file.first.substr(1), [&] {
                return includes(cluster_.record.own_files, file.first)
                           ? fmt::format("This file comes from yours, so its {} bytes are left out.\n",
                                         file.second.size())
                           : std::string(file.second);
            });
        if (const auto trouble = cluster_.vm(node).trouble()) return missing_.push_back(trouble->what);
        auto reports = node_reports;
        reports["configuration.txt"] = configuration_report();
        for (const auto& report : reports) {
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
        keep(pending_pods_file, [&] { return explain_all_pending(cluster_.allowing_exactly(90s), judge_); });
    }

    const ClusterView& cluster_;
    fs::path folder_;
    SelectorJudge judge_;
    Strings missing_;
};

}  // namespace

bool holds_collected_logs(const fs::path& folder) { return fs::exists(folder / gaps_file); }

void collect_logs(const ClusterView& cluster, const fs::path& folder, const SelectorJudge& judge) {
    cluster.watch_nothing();
    Collector(cluster, folder, judge).run();
}

}  // namespace kci
