#include "inspect/pending.hpp"

#include "inspect/device_sources.hpp"
#include "inspect/pending_verdicts.hpp"

namespace kci {
namespace {

/// The API of the rules is newer than the rest, and is served only on request.
Json taint_rules(const ClusterView& cluster) {
    const Json group = cluster.api().get("/apis/resource.k8s.io");
    for (const auto& version : dig(group, "/versions")) {
        if (Json rules = cluster.api().list("/apis/" + text_at(version, "/groupVersion") + "/devicetaintrules");
            !rules.empty())
            return rules;
    }
    return {};
}

PendingFacts read_facts(const ClusterView& cluster, const Json& pod, const DeviceSources& sources) {
    const DraVersion version = cluster.spec.provider.dra_api;
    KubeApi api = cluster.api();
    return {.pod = pod,
            .claims = sources.claims,
            .templates = api.list(dra_path(version, "resourceclaimtemplates")),
            .classes = api.list(dra_path(version, "deviceclasses")),
            .nodes = api.list("/api/v1/nodes"),
            .taint_rules = taint_rules(cluster),
            .events = api.list(fmt::format("/api/v1/namespaces/{}/events?fieldSelector=involvedObject.uid%3D{}",
                                           text_at(pod, "/metadata/namespace"), text_at(pod, "/metadata/uid"))),
            .rows = device_rows(sources)};
}

Json encoded(const Verdict& verdict) {
    Json devices = Json::array();
    for (const auto& [row, cause, message] : verdict.devices) {
        const DeviceId& id = row->device.id;
        devices.push_back({{"node", row->device.node},
                           {"driver", id.driver},
                           {"pool", id.pool},
                           {"name", id.name},
                           {"cause", name_of(cause)},
                           {"message", message}});
    }
    return {{"claim", verdict.claim},
            {"request", verdict.request},
            {"cause", name_of(verdict.cause)},
            {"message", verdict.message},
            {"devices", devices}};
}

Strings lines_of(const Verdict& verdict) {
    constexpr std::size_t most_devices = 16;
    std::string subject = verdict.claim.empty() ? "" : "the claim " + verdict.claim;
    if (!verdict.request.empty()) subject = fmt::format("the request {} of {}", verdict.request, subject);
    Strings lines{verdict.message + (subject.empty() ? "" : " (" + subject + ")")};
    auto devices = verdict.cause == Cause::fits ? std::vector<DeviceVerdict>() : verdict.devices;
    if (verdict.cause != Cause::other_class)
        std::erase_if(devices, [](const DeviceVerdict& device) { return device.cause == Cause::other_class; });
    for (const auto& [row, cause, message] : devices) {
        if (lines.size() > most_devices) {
            lines.push_back(
                fmt::format("  `--output json` lists the other {} devices.", devices.size() - most_devices));
            break;
        }
        lines.push_back(fmt::format("  {} on {} {}.", row->serial,
                                    row->device.node.empty() ? "any node" : row->device.node, message));
    }
    return lines;
}

}  // namespace

PendingReport explain_pending(const ClusterView& cluster, const Json& pod, const DeviceSources& sources,
                              const SelectorJudge& judge) {
    PendingReport report{why_pending(pod, device_rows(sources))};
    if (report.text.empty() || dig(pod, "/spec/resourceClaims").empty() ||
        cluster.spec.provider.dra_api == DraVersion::v1alpha2)
        return report;
    const PendingFacts facts = read_facts(cluster, pod, sources);
    auto verdicts = pending_verdicts(facts, judge(selectors_to_judge(facts), offered_devices(sources.slices)));
    if (verdicts.empty() && !dig(pod, "/spec/nodeName").is_null()) return report;
    for (const auto& verdict : verdicts) report.verdicts.push_back(encoded(verdict));
    std::stable_partition(verdicts.begin(), verdicts.end(),
                          [](const Verdict& verdict) { return verdict.cause != Cause::fits; });
    Strings lines;
    if (verdicts.empty() || verdicts.front().cause == Cause::fits)
        lines.emplace_back("Nothing that kci checks keeps it from its devices.");
    for (const auto& verdict : verdicts) append(lines, lines_of(verdict));
    append(lines, schedulers_word(pod));
    report.text = join(lines, "\n");
    return report;
}

std::string explain_all_pending(const ClusterView& cluster, const SelectorJudge& judge) {
    constexpr int most_pods = 10;
    Json pods = cluster.api().list("/api/v1/pods?fieldSelector=status.phase%3DPending");
    std::erase_if(pods.get_ref<Json::array_t&>(), std::not_fn(asks_for_devices));
    if (pods.empty()) return {};
    const DeviceSources sources = read_device_sources(cluster);
    std::string text;
    int explained = 0;
    for (const auto& pod : pods) {
        const std::string reason = ++explained <= most_pods ? explain_pending(cluster, pod, sources, judge).text : "";
        text += fmt::format("{} is pending. {}\n", qualified_name(pod), reason);
    }
    return text;
}

}  // namespace kci
