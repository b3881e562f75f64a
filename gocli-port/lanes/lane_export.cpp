#include "lanes/lane_export.hpp"

#include <re2/re2.h>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/shell.hpp"
#include "devices/kinds.hpp"
#include "documents/embedded.hpp"
#include "documents/yaml.hpp"
#include "lanes/isolation.hpp"
#include "lanes/lane_pod.hpp"
#include "request/module_request.hpp"
#include "request/topology_request.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// The shared cache of a workflow that names none, which GitHub keeps between runs.
const std::string actions_cache = "/var/cache/kci-shared";

/// The file's name as a DNS label, with room for what Kubernetes appends.
std::string label_of(const fs::path& file) {
    std::string stem = lower(file.stem().string()).substr(0, 40);
    std::replace_if(
        stem.begin(), stem.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
    return join(split("kci-" + stem, '-'), "-");
}

/// The same for two lanes only if they use the same node image. The cache keeps what was first saved under a key.
std::string image_key(const Lane& lane) {
    const Settings settings = lane_settings(lane, {});
    std::string key = lane.provider() + "-" + settings.text("KUBEVIRTCI_NODE_RUNTIME"), sources;
    Machine machine;
    equip_for(chosen_topology(settings), machine);
    if (machine.vgpu_module) sources = "with the module";
    if (machine.identity_module) sources += machine.vgpu_models ? "with models' vGPUs" : "with models";
    if (settings.text("KUBEVIRTCI_SELINUX") != "off") sources += "with SELinux";
    if (asked_control_planes(settings) > 1) sources += "with keepalived";
    sources += digest_of(own_modules(settings));
    for (const TextSetting source :
         {TextSetting("KUBEVIRTCI_KUBERNETES_DIR"), TextSetting("KUBEVIRTCI_NODE_RUNTIME_DIR"),
          TextSetting("KUBEVIRTCI_PROVIDERS_DIR"), TextSetting("KUBEVIRTCI_KERNEL")}) {
        if (settings.is_set(source)) sources += source->id() + fs::proximate(settings.text(source)).string();
    }
    if (settings.is_given("KUBEVIRTCI_BINARY_SOURCE")) sources += settings.text("KUBEVIRTCI_BINARY_SOURCE");
    return sources.empty() ? key : key + "-" + short_digest(sources).substr(0, 8);
}

/// Prow uses a job's name as a label's value.
std::string within_a_label(const std::string& name) {
    constexpr std::size_t longest = 63, digits = 8;
    return name.size() <= longest ? name
                                  : name.substr(0, longest - digits - 1) + "-" + short_digest(name).substr(0, digits);
}

/// Of each cell, as `lane run` takes it.
Strings run_flags(const Lane& cell) {
    Strings flags = cell.shard_flag();
    if (cell.optional)
        flags.emplace_back("--strict");  // the engine is to see the failure, and to know that it does not count
    return flags;
}

Strings triggers_of(const Json& ci) { return ci.value("triggers", Strings{"pull-request", "manual"}); }

Json github_triggers(const Json& ci) {
    const Json filter = ci.contains("branches") ? Json{{"branches", ci.at("branches")}} : Json::object();
    const Strings triggers = triggers_of(ci);
    Json on;
    if (includes(triggers, "pull-request")) on["pull_request"] = filter;
    if (includes(triggers, "push")) on["push"] = filter;
    if (includes(triggers, "manual")) on["workflow_dispatch"] = Json::object();
    if (ci.contains("schedule")) on["schedule"].push_back({{"cron", ci.at("schedule")}});
    return on;
}

Json github_workflow(const LaneExport& source, const Lanes& cells) {
    if (cells.size() > max_lanes)
        refuse("the lanes and their shards make {} cells, and GitHub takes {}. Export fewer lanes to each workflow.",
               cells.size(), max_lanes);
    const Json& ci = cells.front().ci;
    Json matrix = Json::array();
    for (const auto& cell : cells)
        matrix.push_back({{"name", cell_name(cell)},
                          {"lane", cell.name},
                          {"flags", join(run_flags(cell), " ")},
                          {"provider", cell.provider()},
                          {"image", image_key(cell)},
                          {"settings", short_digest(Json(cell.settings).dump()).substr(0, 8)},
                          {"optional", cell.optional},
                          {"minutes", grant_of(cell).minutes}});
    const bool is_shared = !source.cache_from.empty();
    Json workflow = render_template("lanes/github.yaml", {{"name", label_of(source.file)},
                                                          {"triggers", github_triggers(ci)},
                                                          {"runner", ci.value("runner", Json("ubuntu-latest"))},
                                                          {"atOnce", ci.value("concurrency", cells.size())},
                                                          {"matrix", matrix},
                                                          {"file", source.file},
                                                          {"image", source.image},
                                                          {"cacheFrom", is_shared ? source.cache_from : actions_cache},
                                                          {"push", is_shared ? "" : " --push " + actions_cache},
                                                          {"actionsCache", actions_cache}})
                        .front();
    // An image that one run had built would fit no shared entry in any later run.
    std::erase_if(workflow["jobs"]["lane"]["steps"].get_ref<Json::array_t&>(), [&](const Json& step) {
        return is_shared && includes(Strings{"identify", "cache"}, text_at(step, "/id"));
    });
    return workflow;
}

/// Without a shared cache, a pod would save a warm entry that no other pod sees.
void fit_pod(Json& pod, const LaneExport& source) {
    const bool warm =
        !source.cache_from.empty() || std::any_of(source.lanes.begin(), source.lanes.end(), [](const Lane& lane) {
            return lane.retries > 0 || lane.settings.contains("KUBEVIRTCI_CACHE_FROM");
        });
    Json& variables = pod["containers"][0]["env"];
    variables.push_back({{"name", "KUBEVIRTCI_WARM"}, {"value", warm ? "true" : "false"}});
    if (!source.cache_from.empty())
        variables.push_back({{"name", "KUBEVIRTCI_CACHE_FROM"}, {"value", source.cache_from}});
}

Json prow_job(const LaneExport& source, const Lane& cell, const std::string& prefix) {
    Strings command{"kci", "lane", "run", source.file, cell.name};
    append(command, run_flags(cell));
    Json variables = grant_of(cell).variables();
    variables.update({{"name", within_a_label(fmt::format("{}-{}-{}", prefix, label_of(source.file), cell_name(cell)))},
                      {"image", source.image},
                      {"command", command}});
    Json job = render_template("lanes/prow.yaml", variables).front();
    fit_pod(job["spec"], source);
    if (cell.ci.contains("nodeSelector")) job["spec"]["nodeSelector"] = cell.ci.at("nodeSelector");
    if (cell.ci.contains("concurrency")) job["max_concurrency"] = cell.ci.at("concurrency");
    for (const std::string branch : dig(cell.ci, "/branches"))
        job["branches"].push_back("^" + RE2::QuoteMeta(branch) + "$");
    return job;
}

Json prow_jobs(const LaneExport& source, const Lanes& cells) {
    const Strings triggers = triggers_of(cells.front().ci);
    if (cells.front().ci.contains("schedule"))
        warn("Prow takes periodic jobs only from its central configuration, so `schedule` is left out.");
    Json jobs;
    for (const auto& cell : cells) {
        if (includes(triggers, "push")) jobs["postsubmits"].push_back(prow_job(source, cell, "post"));
        if (!includes(triggers, "pull-request") && !includes(triggers, "manual")) continue;
        Json& job = jobs["presubmits"].emplace_back(prow_job(source, cell, "pull"));
        job["always_run"] = includes(triggers, "pull-request");
        if (cell.optional) job["optional"] = true;
    }
    return jobs;
}

Json indexed_job(const LaneExport& source, const Lanes& cells) {
    // Every pod comes from one template, which must suit the largest lane.
    Grant most;
    Strings arguments;
    for (const auto& cell : cells) {
        const Grant own = grant_of(cell);
        most = {std::max(most.cpus, own.cpus), std::max(most.memory, own.memory), std::max(most.minutes, own.minutes)};
        arguments.push_back(trim(cell.name + " " + join(cell.shard_flag(), " ")));
    }
    // The pod's index picks one of the arguments, which the shell splits.
    const Strings command{"sh", "-ec", R"(shift "$JOB_COMPLETION_INDEX"; exec kci lane run "$0" $1)", source.file};
    const Json& ci = cells.front().ci;
    const Json variables{
        {"name", label_of(source.file)}, {"count", cells.size()}, {"atOnce", ci.value("concurrency", cells.size())}};
    Json job = render_template("lanes/job.yaml", variables).front();
    Json& pod = job["spec"]["template"]["spec"] = pod_spec(most, ci, source.image, command);
    pod["containers"][0]["args"] = arguments;
    fit_pod(pod, source);
    return job;
}

}  // namespace

std::string export_lanes(const std::string& format, const LaneExport& source) {
    const std::map<std::string, Json (*)(const LaneExport&, const Lanes&)> exporters{
        {"github", github_workflow}, {"prow", prow_jobs}, {"job", indexed_job}};
    if (!exporters.contains(format))
        refuse("--format=\"{}\" is not valid. Give github, prow or job.", printable(format));
    Strings command{"kci", "lane", "export", source.file};
    append(command, source.chosen);
    append(command, {"--format=" + format, "--image=" + source.image});
    if (!source.cache_from.empty()) command.push_back("--cache-from=" + source.cache_from);
    return fmt::format("# Generated by kci. Do not edit this file. Change the lane file, and run:\n#   {}\n{}",
                       printable(shell_join(command), SIZE_MAX),
                       to_yaml(exporters.at(format)(source, cells_of(source.lanes))));
}

}  // namespace kci
