#include "install/helm_release.hpp"

#include "documents/yaml.hpp"

namespace kci {
namespace {

// kci's deadline ends it, not Helm's five minutes.
const std::string no_limit = "--timeout=24h";

/// Helm keeps each revision in a Secret. Returns the highest among those with the labels.
int newest_revision(const Cluster& cluster, const HelmRelease& release, const std::string& labels) {
    int newest = 0;
    for (const auto& secret :
         cluster.api().list(fmt::format("/api/v1/namespaces/{}/secrets?labelSelector={}", url_encode(release.space),
                                        url_encode("owner=helm,name=" + release.name + labels))))
        newest =
            std::max(newest, static_cast<int>(to_integer(text_at(secret, "/metadata/labels/version")).value_or(0)));
    return newest;
}

}  // namespace

std::string HelmRelease::run(const Cluster& cluster, Command command) const {
    const std::string title = fmt::format("`helm {}` of {}", command.argv.front(), name);
    Strings flags{"--kubeconfig=" + cluster.paths.kubeconfig().string(), "--namespace=" + space};
    if (command.argv.front() != "get") flags.push_back(no_limit);
    command.argv.insert(command.argv.begin() + 1, flags.begin(), flags.end());
    const Outcome outcome = helm(cluster).run(std::move(command), cluster.deadline.tick({title}));
    if (outcome.status != 0) fail("{} failed:\n{}", title, indent(last_lines(outcome.err, 15)));
    return outcome.out;
}

int HelmRelease::revision(const Cluster& cluster) const { return newest_revision(cluster, *this, ",status=deployed"); }

Json HelmRelease::objects(const Cluster& cluster) const {
    return objects_in(run(cluster, {{"get", "manifest", "--", name}}));
}

void HelmRelease::return_to(const Cluster& cluster, int earlier) const {
    if (newest_revision(cluster, *this, "") == earlier) return;
    // A hook may be the very thing that has failed.
    run(cluster, {earlier == 0 ? Strings{"uninstall", "--no-hooks", "--", name}
                               : Strings{"rollback", "--no-hooks", "--", name, std::to_string(earlier)}});
}

void HelmRelease::uninstall(const Cluster& cluster) const {
    if (newest_revision(cluster, *this, "") != 0) run(cluster, {{"uninstall", "--", name}});
}

Json HelmRelease::objects_in(const std::string& text) const {
    Json objects = Json::array();
    for (auto& object : parse_yaml_list(text, "what Helm makes of " + name)) {
        if (!dig(object, "/metadata").is_object()) continue;
        if (text_at(object, "/metadata/namespace").empty()) object["metadata"]["namespace"] = space;
        objects.push_back(std::move(object));
    }
    return objects;
}

}  // namespace kci
