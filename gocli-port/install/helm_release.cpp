#include "install/helm_release.hpp"
#include "install/workloads.hpp"

namespace kci {
namespace {

std::string run_helm(const Cluster& cluster, const HelmRelease& release, Command command) {
    const std::string title = fmt::format("`helm {}` of {}", command.argv.front(), release.name);
    Strings flags{"--kubeconfig=" + cluster.paths.kubeconfig().string(), "--namespace=" + release.space};
    // kci's deadline ends it, not Helm's five minutes.
    if (command.argv.front() != "get") flags.emplace_back("--timeout=24h");
    const Helm helm({cluster.asked.downloads}, release.name);
    // As under Helm 3, the chart wins over a change by hand. A release of Helm 3 takes the second only with the first.
    if (includes(Strings{"upgrade", "rollback"}, command.argv.front()) && helm.major_version() > 3)
        append(flags, {"--server-side=true", "--force-conflicts"});
    command.argv.insert(command.argv.begin() + 1, flags.begin(), flags.end());
    const Outcome outcome = helm.run(std::move(command), cluster.deadline.tick({title}));
    if (outcome.status != 0) fail_as_the_server_did(title, outcome);
    return outcome.out;
}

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

Json install_chart(const Cluster& cluster, const Chart& chart) {
    const HelmRelease& release = chart.release();
    // Helm refuses to go on from an operation that was killed.
    if (newest_revision(cluster, release, ",status in (pending-install,pending-upgrade,pending-rollback)") >
        deployed_revision(cluster, release))
        return_to_revision(cluster, release, deployed_revision(cluster, release));
    run_helm(cluster, release, chart.install_command());
    return release.objects_in(run_helm(cluster, release, {{"get", "manifest", "--", release.name}}));
}

int deployed_revision(const Cluster& cluster, const HelmRelease& release) {
    return newest_revision(cluster, release, ",status=deployed");
}

void return_to_revision(const Cluster& cluster, const HelmRelease& release, int earlier) {
    if (newest_revision(cluster, release, "") == earlier) return;
    // A hook may be the very thing that has failed.
    run_helm(cluster, release,
             {earlier == 0 ? Strings{"uninstall", "--no-hooks", "--", release.name}
                           : Strings{"rollback", "--no-hooks", "--", release.name, std::to_string(earlier)}});
}

void uninstall(const Cluster& cluster, const HelmRelease& release) {
    if (newest_revision(cluster, release, "") != 0) run_helm(cluster, release, {{"uninstall", "--", release.name}});
}

}  // namespace kci
