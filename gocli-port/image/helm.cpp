#include "image/helm.hpp"

#include "documents/objects.hpp"
#include "model/driver_source.hpp"
#include "system/skopeo.hpp"

namespace kci {
namespace {

const std::string helm_version = "4.2.0";

}  // namespace

void Helm::require_within_reach(const Releases& releases, const std::string& chart) {
    if (find_program("helm") || releases.may_have_program(helm_version, "helm")) return;
    refuse(
        "{} is a Helm chart, and helm is not on PATH. With KUBEVIRTCI_OFFLINE=true, kci cannot download it. Get it as "
        "https://helm.sh/docs/intro/install describes, or from conda-forge as kubernetes-helm.",
        chart);
}

Helm::Helm(const Releases& releases, std::string chart) : chart_(std::move(chart)) {
    require_within_reach(releases, chart_);
    const auto installed = find_program("helm");
    program_ = installed ? *installed : releases.program("helm", helm_version, "helm");
}

int Helm::major_version() const {
    return ask({"version", "--template={{.Version}}"}, "needs a Helm that runs").starts_with("v3") ? 3 : 4;
}

Outcome Helm::run(Command command, const Tick& tick) const {
    command.argv.insert(command.argv.begin(), program_);
    // These would win over the kubeconfig, and lead to another cluster.
    command.environment.insert({{"HELM_KUBECONTEXT", ""}, {"HELM_KUBEAPISERVER", ""}, {"HELM_KUBETOKEN", ""}});
    return kci::run(command, tick);
}

std::string Helm::ask(Strings words, const std::string& trouble) const {
    const Deadline deadline(10min);
    const Tick tick = deadline.tick({fmt::format("`helm {}` of {}", words.front(), chart_)});
    Outcome outcome;
    try {
        outcome = run({.argv = std::move(words), .most_output = max_manifests_size}, tick);
    } catch (const TooLarge& excess) {
        refuse("the chart {} is too large: {}. Check its values, or split it.", chart_, excess.what());
    }
    if (outcome.status != 0)
        refuse("the chart {} {}. Helm says:\n{}", chart_, trouble, indent(last_lines(outcome.err, 15)));
    return outcome.out;
}

fs::path Helm::pull(const fs::path& folder) const {
    const auto colon = contains(chart_, "@") ? chart_.npos : chart_.find(':', chart_.rfind('/'));
    Strings words{"pull", chart_.substr(0, colon), "--destination=" + folder.string()};
    if (colon != chart_.npos) words.push_back("--version=" + chart_.substr(colon + 1));
    if (is_on_loopback(chart_.substr(oci_scheme.size()))) words.emplace_back("--plain-http");
    std::ignore = ask(words, "cannot be pulled");
    return list_directory(folder).at(0);
}

}  // namespace kci
