#include "install/helm.hpp"

#include "base/digest.hpp"
#include "documents/objects.hpp"
#include "system/archive.hpp"
#include "system/lock.hpp"
#include "system/process.hpp"

namespace kci {
namespace {

const std::string helm_version = "4.2.0";

/// An archive has one top folder, whose name differs from release to release. `path` is below that.
void unpack_chart(const fs::path& archive, const fs::path& path, const fs::path& folder) {
    unpack_files(archive, [&](const std::string& name) {
        const fs::path inside = fs::path(name.substr(name.find('/') + 1)).lexically_relative(path);
        return inside.empty() || inside.is_absolute() || *inside.begin() == ".." ? fs::path() : folder / inside;
    });
    if (!fs::exists(folder / "Chart.yaml"))
        refuse("the archive has no chart at \"{}\" below its top folder. Correct the chart's path.", path.string());
}

}  // namespace

Json render_chart(const fs::path& archive, const Json& chart, const std::string& kubernetes, const Releases& releases) {
    // In the cache, since programs may not run from /tmp. It is never committed, and `image prune` finds a leftover.
    const fs::path entry = releases.cache / ("chart-" + random_hex(16));
    const Lock lock(lock_of(entry), "the chart");
    const StagedDirectory scratch(entry);
    const std::string name = chart.at("name"), space = chart.value("namespace", "default");
    unpack_chart(archive, chart.value("path", "."), scratch.path() / "chart");

    const auto installed = find_program("helm");
    if (!installed) releases.from_makers("helm", helm_version, {"helm"}, scratch.path());
    Json objects =
        read_manifests(run_checked({.argv = {installed.value_or(scratch.path() / "helm"), "template",
                                             "--namespace=" + space, "--kube-version=" + kubernetes, "--include-crds",
                                             "--skip-tests", "--values=-", "--", name, "./chart"},
                                    .directory = scratch.path(),
                                    .input = chart.value("values", Json::object()).dump()}),
                       "the chart " + name);
    for (auto& object : objects) {
        if (text_at(object, "/metadata/namespace").empty()) object["metadata"]["namespace"] = space;
    }
    return objects;
}

}  // namespace kci
