#include "inspect/health.hpp"

#include "cluster/diagnosis.hpp"
#include "cluster/offer.hpp"
#include "cluster/readiness.hpp"
#include "kube/pod_trouble.hpp"
#include "kube/slices.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

constexpr Duration first_answer = 10s, whole_check = 30s;
const std::string restart_remedy = "Run `kci stop` and `kci start`. `kci logs DIR` collects the logs first.";

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string on_node(const std::string& node, const std::string& command) {
    return fmt::format("`kci ssh {} {}`", node, command);
}

void add(Findings& findings, const Findings& more) { findings.insert(findings.end(), more.begin(), more.end()); }

Findings examine_node(const ClusterView& cluster, int node) {
    const Guest guest = cluster.allowing(whole_check).guest(node);
    const std::string name = node_name(node);
    Findings findings;
    const auto failure = failure_of([&] {
        const Tick tick = guest.deadline.tick({"SSH"});
        findings = vitals_findings(cluster.spec, node, Vitals::of(guest, tick));
        if (const std::string cause = node_diagnosis(guest, tick); !cause.empty()) {
            std::erase_if(findings, [](const Finding& finding) { return finding.breaks; });  // this says more
            findings.push_back({fmt::format("on {}, {}", name, cause), "",
                                "Mend what that names. `kci logs DIR` collects the whole log.", true});
        }
    });
    if (failure) {
        findings.push_back({fmt::format("SSH on {} does not answer: {}", name, first_line(*failure)),
                            "the node is overloaded, or has hung", restart_remedy, true});
    }
    return findings;
}

Finding silence(const std::string& reason) {
    return {"the API server does not answer: " + first_line(reason), "it is starting, or has hung",
            "Try again in a minute. If it lasts: " + restart_remedy, true};
}

/// What follows from a fault that was ordered is no news.
bool has_fault(const ClusterView& cluster, const std::string& name) {
    return std::ranges::any_of(cluster.record.nodes,
                               [&](const NodeRecord& node) { return node.fault && node_name(node.number) == name; });
}

Findings examine_api(const ClusterView& cluster) {
    Findings findings;
    const auto failure = failure_of([&] {
        require_answering_api(cluster);
        const ClusterView brief = cluster.allowing(whole_check);
        if (!brief.api().healthy("/readyz")) {
            findings.push_back({"the API server is not ready", "it is starting, or cannot reach etcd",
                                "`kci kubectl get --raw '/readyz?verbose'` names the check that fails.", true});
            return;
        }
        for (const auto& node : brief.api().list("/api/v1/nodes")) {
            if (!has_fault(cluster, text_at(node, "/metadata/name"))) add(findings, node_findings(node));
        }
        if (const std::string gap = offer_gap(brief); !gap.empty()) {
            findings.push_back({gap, "the driver is starting, or has lost a device",
                                "`kci devices` shows each device, and `kci start` plugs in those that are missing.",
                                true});
        }
        // Last, so that slowness in this long answer alone does not make the cluster "broken".
        const auto unlisted = failure_of([&] {
            for (const auto& pod : brief.api().list("/api/v1/pods")) {
                if (!has_fault(cluster, text_at(pod, "/spec/nodeName"))) add(findings, pod_findings(pod));
            }
        });
        if (unlisted)
            findings.push_back({"the pods cannot be listed: " + first_line(*unlisted), "", "Try again in a minute."});
    });
    if (failure) findings.push_back(silence(*failure));
    return findings;
}

/// A container that fails at each start is shown as running for some seconds each time.
bool is_between_crashes(const Json& status) {
    constexpr std::int64_t brief = 15;
    const auto time_at = [&](const char* path) { return to_unix_time(text_at(status, path)); };
    const auto started = time_at("/lastState/terminated/startedAt"),
               ended = time_at("/lastState/terminated/finishedAt"), restarted = time_at("/state/running/startedAt");
    return started && ended && restarted && dig(status, "/lastState/terminated/exitCode") != 0 &&
           *ended - *started < brief && unix_time() - *restarted < brief;
}

/// What is wrong in a node is the likeliest cause of what its components fail to do.
void blame(Finding& symptom, const Findings& in_node) {
    if (in_node.empty()) return;
    symptom.cause = first_line(in_node.front().what);
    symptom.remedy = in_node.front().remedy;
}

}  // namespace

std::string Finding::text() const {
    return fmt::format("{}{}\n  Try: {}", what, cause.empty() ? "" : "\n  Likely cause: " + cause, remedy);
}

Findings vitals_findings(const GuestSpec& guest, int node, const Vitals& vitals) {
    constexpr std::uint64_t little = 100 * MiB;
    constexpr int bearable_load_per_cpu = 6;
    const std::string name = node_name(node), runtime = runtime_called(guest.runtime).unit;
    Strings programs{runtime, "kubelet"}, absent;
    if (guest.plans_control_plane(node))
        append(programs, {"etcd", "kube-apiserver", "kube-controller", "kube-scheduler"});
    Findings findings;
    for (const auto& program : programs) {
        if (!vitals.process_states.contains(program)) absent.push_back(program);
    }
    if (!absent.empty()) {
        const bool service = absent.front() == runtime || absent.front() == "kubelet";
        findings.push_back({fmt::format("on {}, not running: {}", name, join(absent, ", ")),
                            "it was stopped, or has exited",
                            service ? "Run " + on_node(name, "sudo systemctl start " + absent.front()) + "."
                                    : "The kubelet starts it again. If it does not, `kci logs DIR` collects its log.",
                            true});
    }
    programs.emplace_back("kci-dra-driver");
    for (const auto& program : programs) {
        const auto state = vitals.process_states.find(program);
        if (state == vitals.process_states.end() || state->second != 'T') continue;
        findings.push_back({fmt::format("on {}, {} is suspended", name, program), "it was sent SIGSTOP",
                            "Run " + on_node(name, "sudo pkill -CONT -x " + program) + "."});
    }
    if (vitals.free_disk < little) {
        findings.push_back(
            {fmt::format("the disk of {} has only {} free", name, rounded_size_text(vitals.free_disk)), "",
             "Delete files or images there. " + on_node(name, "sudo du -xhd2 /") + " shows the largest."});
    }
    if (vitals.free_memory < little) {
        findings.push_back({fmt::format("{} has only {} of memory free", name, rounded_size_text(vitals.free_memory)),
                            "", "Run fewer pods, or raise KUBEVIRT_MEMORY_SIZE."});
    }
    if (const int cpus = guest.machine_of(node).cpus; vitals.load > bearable_load_per_cpu * cpus) {
        findings.push_back({fmt::format("{} has a load of {:.0f} on {} CPUs", name, vitals.load, cpus),
                            "many pods are starting, or the host is busy", "Wait, or start fewer pods at once."});
    }
    return findings;
}

Findings node_findings(const Json& node) {
    const std::string name = text_at(node, "/metadata/name"),
                      describe = fmt::format("`kci kubectl describe node {}` shows its events.", name);
    Findings findings;
    std::string kubelets_word;
    for (const auto& condition : dig(node, "/status/conditions")) {
        const std::string type = text_at(condition, "/type"), message = printable(text_at(condition, "/message"));
        if (type == "Ready") kubelets_word = message;
        if (type.ends_with("Pressure") && text_at(condition, "/status") == "True")
            findings.push_back({fmt::format("{} has {}, and may evict pods", name, type), message, describe});
    }
    if (const std::string gap = node_gap(node); !gap.empty()) findings.push_back({gap, kubelets_word, describe, true});
    return findings;
}

Findings pod_findings(const Json& pod) {
    const std::string space = text_at(pod, "/metadata/namespace"), name = text_at(pod, "/metadata/name");
    const std::string owner = text_at(pod, "/metadata/ownerReferences/0/kind");
    if ((space != "kube-system" && owner != "DaemonSet") || text_at(pod, "/spec/restartPolicy") != "Always" ||
        !dig(pod, "/metadata/deletionTimestamp").is_null())
        return {};
    const auto keeps_exiting = [&](const std::string& container, const Json& exit) -> Findings {
        return {{fmt::format("the pod {} keeps exiting", qualified_name(pod)),
                 fmt::format("its container {} ended with status {} ({})", container, text_at(exit, "/exitCode"),
                             text_at(exit, "/reason")),
                 fmt::format("Read `kci kubectl logs -n {} {} -c {}`.", space, name, container)}};
    };
    for (const auto& status : container_statuses(pod)) {
        if (is_between_crashes(status))
            return keeps_exiting(text_at(status, "/name"), dig(status, "/lastState/terminated"));
    }
    for (const auto& trouble : troubles_of(pod)) {
        if (trouble.cause == ContainerTrouble::Cause::starting) continue;
        if (trouble.cause == ContainerTrouble::Cause::exiting && !trouble.exit.is_null())
            return keeps_exiting(trouble.container, trouble.exit);
        return {{fmt::format("the pod {} is in {}", qualified_name(pod), trouble.waiting), printable(trouble.message),
                 fmt::format("`kci kubectl describe pod -n {} {}` shows its events.", space, name)}};
    }
    return {};
}

Findings examine(const ClusterView& cluster) {
    std::vector<Findings> by_node(cluster.record.node_numbers().back() + 1);
    Findings of_api;
    cluster.at_once({[&](const ClusterView& job) { of_api = examine_api(job); },
                     [&](const ClusterView& jobs) {
                         jobs.on_nodes(jobs.record.nodes_without_faults(), [&](const ClusterView& job, int node) {
                             by_node[node] = examine_node(job, node);
                         });
                     }});
    Findings findings;
    for (const auto& in_node : by_node) add(findings, in_node);
    for (Finding& finding : of_api) {
        const auto node =
            finding.what.starts_with("the API server") ? 1 : node_number(split(finding.what, ' ').front());
        if (node && *node < std::ssize(by_node)) blame(finding, by_node[*node]);
    }
    add(findings, of_api);
    return findings;
}

Strings slow_probes(const ClusterView& cluster) {
    if (cluster.spec.machine.accel != Accel::tcg) return {};
    constexpr std::chrono::seconds recent = 10min;
    const Strings signs{"timeout", "timed out", "deadline exceeded", "within"};
    Strings remarks;
    for (const auto& event : cluster.api().list("/api/v1/events?fieldSelector=reason%3DUnhealthy")) {
        const std::string message = lower(text_at(event, "/message"));
        if (text_at(event, "/lastTimestamp") < time_text(unix_time() - recent.count()) ||
            std::none_of(signs.begin(), signs.end(), [&](const std::string& sign) { return contains(message, sign); }))
            continue;
        const std::string pod = text_at(event, "/involvedObject/name");
        // kubeadm gives the control plane's probes more time already.
        if (text_at(event, "/involvedObject/namespace") == "kube-system" && node_number(split(pod, '-').back()))
            continue;
        const auto remark = fmt::format(
            "The {} probe of the pod {}/{} has timed out. Under emulation the default of 1 s is too short: give the "
            "probe "
            "`timeoutSeconds: 10`.",
            split(message, ' ').front(), text_at(event, "/involvedObject/namespace"), pod);
        if (!includes(remarks, remark)) remarks.push_back(remark);
    }
    return remarks;
}

void require_answering_api(const ClusterView& cluster) {
    try {
        (cluster.asked.timeout ? cluster : cluster.allowing(first_answer)).api().healthy("/livez/ping");
    } catch (const TimedOut&) {
        fail<SilentApi>("it has said nothing for {} s", cluster.asked.timeout.value_or(first_answer) / 1s);
    }
}

Finding explain_silent_api(const ClusterView& cluster, const SilentApi& error) {
    Finding finding = silence(error.what());
    if (const auto trouble = cluster.api_trouble()) {
        blame(finding, {{trouble->what, "", trouble->remedy}});
    } else if (!cluster.vm(1).trouble()) {
        blame(finding, examine_node(cluster, 1));
    }
    return finding;
}

}  // namespace kci
