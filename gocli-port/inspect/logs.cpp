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
    {"denials.log",
     "journalctl --no-pager --output short-iso --quiet --grep 'avc: +denied|invalid_context' "
     "_TRANSPORT=audit _TRANSPORT=kernel"},
    {"kubeadm.log", "cat /var/log/kubeadm.log"},
    {"devices.txt", "lspci -nnk; tail --verbose --lines +1 /var/lib/kci/driver/*.json /var/run/cdi/*"}};

const fs::path record_file = "cluster.json", hub_log = "hub/qemu.log", gaps_file = "missing.txt";
const std::string pending_pods_file = "pending.txt", unfinished = "The collection was interrupted.";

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
        write_file(folder_ / gaps_file, unfinished, 0644);
        fs::remove(folder_ / pending_pods_file);
        if (const auto trouble = cluster_.api_trouble()) api_silence_ = trouble->what;
        learn_secrets();
        // First, since a slow cluster may not get to the end, and this is the likeliest reason for a failed test.
        ask(pending_pods_file, api_silence_, [&] { return explain_all_pending(cluster_.allowing(60s), judge_); });
        learn_secrets();  // again, if the API server was only slow
        keep(record_file, [&] { return pretty(public_record(cluster_.record)); });
        keep(hub_log, [&] { return read_file(cluster_.paths.hub() / "qemu.log"); });
        for (const int node : cluster_.record.node_numbers()) collect_node(node);
        for (const auto& list : object_lists(cluster_.spec.provider)) {
            ask(list.first, api_silence_,
                [&] { return to_yaml(without_environment(cluster_.allowing(patience).api().list(list.second))); });
        }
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

    void learn_secrets() {
        if (!knows_secrets_ && api_silence_.empty()) knows_secrets_ = hide_secrets_of(cluster_.allowing(patience));
    }

    /// Less the user's files, and the values of the containers' variables.
    [[nodiscard]] std::string configuration_report() const {
        return script_command(
            R"(for file in /etc/kubernetes/{kubelet.conf.d,manifests}/* /var/lib/kubelet/{config.yaml,kubeadm-flags.env} /proc/cmdline; do
    [[ " $* " == *" $file "* ]] || { echo "==> $file <=="; sed -E 's/^( +value:) .*/\1 (left out)/' "$file"; }
done)",
            cluster_.record.own_files);
    }

    void keep(const fs::path& name, const std::function<std::string()>& read) {
        const auto failure = failure_of([&] { write_file(folder_ / name, redact(read()), 0644, Durability::cached); });
        if (failure) missing_.push_back(fmt::format("{}: {}", name.string(), failure->substr(0, failure->find('\n'))));
    }

    /// `silence` says why a node or the API server is asked nothing more. Each question would only time out as well.
    void ask(const fs::path& name, std::string& silence, const std::function<std::string()>& read) {
        keep(name, [&] {
            if (!silence.empty()) fail("it was not asked for, because {}", silence);
            try {
                return read();
            } catch (const std::exception& error) {
                if (may_be_slowness(error)) silence = "no answer came for " + name.string();
                throw;
            }
        });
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
        auto reports = node_reports;
        if (!cluster_.record.request.contains("KUBEVIRTCI_SELINUX")) reports.erase("denials.log");
        reports["configuration.txt"] = configuration_report();
        reports["pods.log"] = fmt::format("tail --verbose --lines 2000 /var/log/pods/{}*/*/*.log",
                                          knows_secrets_ ? "" : "{kube-system_{etcd,kube,coredns}-,dra-pci-driver_}");
        const auto trouble = cluster_.vm(node).trouble();
        std::string silence = trouble ? trouble->what : "";
        for (const auto& report : reports)
            ask(name / report.first, silence,
                [&] { return cluster_.allowing(patience).guest(node).try_run(report.second).out; });
        if (!knows_secrets_ && silence.empty())
            missing_.push_back(name.string() +
                               "/pods.log: your own pods are left out, because the Secrets to mask could not be read");
    }

    static constexpr Duration patience = 30s;

    const ClusterView& cluster_;
    fs::path folder_;
    SelectorJudge judge_;
    Strings missing_;
    std::string api_silence_;
    bool knows_secrets_ = false;
};

}  // namespace

bool hide_secrets_of(const ClusterView& cluster) {
    return !failure_of([&] {
        Json secrets = cluster.api().list("/api/v1/secrets?fieldSelector=" +
                                          url_encode("type!=helm.sh/release.v1,type!=bootstrap.kubernetes.io/token"));
        for (auto& secret : secrets) secret["kind"] = "Secret";
        hide_secrets_among(secrets);
    });
}

bool holds_collected_logs(const fs::path& folder) { return fs::exists(folder / gaps_file); }

std::string pending_report(const fs::path& folder) {
    if (fs::is_regular_file(folder / pending_pods_file)) return read_file_or_empty(folder / pending_pods_file);
    for (const auto& line : split(read_file_or_empty(folder / gaps_file), '\n')) {
        if (line.starts_with(pending_pods_file) || line == unfinished)
            return fmt::format("It is not known whether a pod is pending. {}\n", line);
    }
    return {};
}

void collect_logs(const ClusterView& cluster, const fs::path& folder, const SelectorJudge& judge) {
    cluster.watch_nothing();
    Collector(cluster, folder, judge).run();
}

}  // namespace kci
