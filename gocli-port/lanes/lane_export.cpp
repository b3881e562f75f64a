#include "lanes/lane_export.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "devices/kinds.hpp"
#include "documents/embedded.hpp"
#include "lanes/isolation.hpp"
#include "plan/machine.hpp"
#include "request/topology_request.hpp"

namespace kci {
namespace {

/// What an engine must grant a lane.
struct Grant {
    int cpus = 0;
    std::uint64_t memory = 0;
    std::int64_t minutes = 0;

    [[nodiscard]] Json variables() const {
        return {{"cpus", std::to_string(cpus)},
                {"memory", fmt::format("{}Mi", memory / MiB)},
                {"minutes", minutes},
                {"seconds", minutes * 60}};
    }
};

Grant grant_of(const Lane& lane) {
    // The engine's deadline is a last resort: it leaves time for an image build, `up`, the logs and `down`.
    constexpr std::chrono::minutes around_the_test = 1h;
    const Settings settings = lane_settings(lane, {});
    Strings notes;
    GuestSpec guest;
    plan_machines(settings, {.cpus = 2, .memory = 8 * TiB}, chosen_topology(settings), guest, notes);
    // A third on top, as kci gives nodes three quarters of a container's limit.
    const std::uint64_t memory = (guest.total(&Machine::memory) * 4 / 3 + GiB - 1) / GiB * GiB;
    return {guest.total(&Machine::cpus), memory,
            std::chrono::ceil<std::chrono::minutes>(
                lane.timeout * (lane.setup.empty() ? 1 : 2) * lane.shards * (1 + lane.retries) + around_the_test)
                .count()};
}

/// From every `env`, be it a map or a list.
void drop_variable(Json& tree, const std::string& name) {
    if (tree.is_object()) tree.erase(name);
    if (tree.is_array())
        std::erase_if(tree.get_ref<Json::array_t&>(), [&](const Json& item) { return dig(item, "/name") == name; });
    if (!tree.is_structured()) return;
    for (auto& member : tree) drop_variable(member, name);
}

Json render_for(const LaneExport& source, const std::string& name, Json variables) {
    // Without a shared cache, a job would save a warm entry that no other job sees.
    const bool warm =
        !source.cache_from.empty() || std::any_of(source.lanes.begin(), source.lanes.end(), [](const Lane& lane) {
            return lane.shards > 1 || lane.retries > 0 || lane.settings.contains("KUBEVIRTCI_CACHE_FROM");
        });
    variables.update({{"file", source.file},
                      {"image", source.image},
                      {"warm", warm ? "true" : "false"},
                      {"cacheFrom", source.cache_from}});
    Json rendered = render_template("lanes/" + name, variables).front();
    if (source.cache_from.empty()) drop_variable(rendered, "KUBEVIRTCI_CACHE_FROM");
    return rendered;
}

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
    for (const auto& kind : chosen_topology(settings).kinds) kind_called(kind).hot_plug()->equip(machine);
    if (machine.vgpu_module) sources = "with the module";
    for (const TextSetting source :
         {TextSetting("KUBEVIRTCI_KUBERNETES_DIR"), TextSetting("KUBEVIRTCI_NODE_RUNTIME_DIR"),
          TextSetting("KUBEVIRTCI_PROVIDERS_DIR")}) {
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

Json github_workflow(const LaneExport& source) {
    Json matrix = Json::array();
    for (const auto& lane : source.lanes)
        matrix.push_back({{"lane", lane.name},
                          {"provider", lane.provider()},
                          {"image", image_key(lane)},
                          {"minutes", grant_of(lane).minutes}});
    Json workflow = render_for(source, "github.yaml", {{"name", label_of(source.file)}, {"matrix", matrix}});
    Json& job = workflow["jobs"]["lane"];
    // An image that one run had built would fit no shared entry in any later run.
    std::erase_if(job["steps"].get_ref<Json::array_t&>(), [&](const Json& step) {
        return !source.cache_from.empty() &&
               includes(Strings{"Identify kci", "Cache the node image"}, text_at(step, "/name"));
    });
    if (std::none_of(source.lanes.begin(), source.lanes.end(), std::mem_fn(&Lane::optional))) return workflow;
    // The engine is to see the failure, and to know that it does not count.
    job["continue-on-error"] = "${{ matrix.optional }}";
    for (std::size_t index = 0; index < source.lanes.size(); ++index)
        job["strategy"]["matrix"]["include"][index]["optional"] = source.lanes[index].optional;
    for (Json& step : job["steps"]) {
        if (contains(text_at(step, "/run"), "kci lane run")) step["run"] = text_at(step, "/run") + " --strict";
    }
    return workflow;
}

Json prow_presubmits(const LaneExport& source) {
    Json jobs = Json::array();
    for (const auto& lane : source.lanes) {
        Json variables = grant_of(lane).variables();
        variables.update({{"name", label_of(source.file)}, {"lane", lane.name}});
        Json& job = jobs.emplace_back(render_for(source, "prow.yaml", variables));
        job["name"] = within_a_label(job["name"]);
        if (!lane.optional) continue;
        job["optional"] = true;
        job["spec"]["containers"][0]["command"].push_back("--strict");
    }
    return {{"presubmits", jobs}};
}

Json indexed_job(const LaneExport& source) {
    // Every pod comes from one template, which must suit the largest lane.
    Grant most;
    Strings names;
    for (const auto& lane : source.lanes) {
        const Grant own = grant_of(lane);
        most = {std::max(most.cpus, own.cpus), std::max(most.memory, own.memory), std::max(most.minutes, own.minutes)};
        names.push_back(lane.name);
    }
    Json variables = most.variables();
    variables.update({{"name", label_of(source.file)}, {"lanes", names}, {"count", names.size()}});
    return render_for(source, "job.yaml", variables);
}

}  // namespace

Json export_lanes(const std::string& format, const LaneExport& source) {
    if (format == "github") return github_workflow(source);
    if (format == "prow") return prow_presubmits(source);
    if (format == "job") return indexed_job(source);
    refuse("--format=\"{}\" is not valid. Give github, prow or job.", printable(format));
}

}  // namespace kci
