#include "install/driver_chart.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/digest.hpp"
#include "documents/yaml.hpp"
#include "install/image_layout.hpp"
#include "install/image_load.hpp"
#include "settings/shown_values.hpp"
#include "system/skopeo.hpp"

namespace kci {
namespace {

std::string complaint(const Outcome& outcome) { return indent(last_lines(outcome.err, 15)); }

void helm_on(const Cluster& cluster, const HelmRelease& release, Strings words) {
    const std::string title = fmt::format("`helm {}` of {}", words.front(), release.name);
    words.insert(words.begin(), "helm");
    // kci's deadline ends it, not Helm's five minutes.
    append(words,
           {"--kubeconfig=" + cluster.paths.kubeconfig().string(), "--namespace=" + release.space, "--timeout=24h"});
    // These would win over the kubeconfig, and lead to another cluster.
    const Outcome outcome = run(
        {.argv = words, .environment = {{"HELM_KUBECONTEXT", ""}, {"HELM_KUBEAPISERVER", ""}, {"HELM_KUBETOKEN", ""}}},
        cluster.deadline.tick({title}));
    if (outcome.status != 0) fail("{} failed:\n{}", title, complaint(outcome));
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

bool is_image_archive(const fs::path& file) {
    return has_archive_suffix(file) && !breakage_of([&] { image_names_in(file); });
}

const fs::path& new_scratch(std::shared_ptr<StagedDirectory>& owner) {
    owner = std::make_shared<StagedDirectory>(fs::temp_directory_path() / ("kci-chart-" + random_hex(16)));
    return owner->path();
}

/// Whether `--set` takes the value as text, as `--set-file` does.
bool is_plain_text(const std::string& value) {
    const bool is_number = to_integer(value.substr(value.starts_with('+') ? 1 : 0)).has_value();
    return !value.empty() && !value.starts_with('{') && !is_number &&
           !includes(Strings{"true", "false", "null"}, lower(value));
}

std::string unescaped(const std::string& value) {
    std::string text;
    for (std::size_t at = 0; at < value.size(); ++at)
        text += value[value[at] == '\\' && at + 1 < value.size() ? ++at : at];
    return text;
}

/// Every user of the host can read a command line, so texts go to Helm in files.
Strings flags_for(const std::vector<Secret>& given, const fs::path& folder) {
    std::vector<Assignment> all;
    for (const auto& text : given) {
        for (const auto& assignment : split_assignments(text)) {
            if (assignment.key.empty()) refuse("a single value for the chart has no key. Write it as key=value.");
            // Helm reads all of one flag before the other, whatever their order.
            std::erase_if(all, [&](const Assignment& earlier) { return earlier.key == assignment.key; });
            all.push_back(assignment);
        }
    }
    Strings flags;
    for (const auto& [key, value] : all) {
        const fs::path file = folder / std::to_string(flags.size());
        if (is_plain_text(value.reveal())) {
            write_file(file, unescaped(value.reveal()), 0600, Durability::cached);
            flags.push_back(fmt::format("--set-file={}={}", key, boost::replace_all_copy(file.string(), ",", "\\,")));
        } else {
            flags.push_back(fmt::format("--set={}={}", key, value.reveal()));
        }
    }
    return flags;
}

}  // namespace

void require_helm(const std::string& chart) {
    if (find_program("helm")) return;
    refuse(
        "{} is a Helm chart, and helm is not on PATH. Get it from https://get.helm.sh as "
        "https://helm.sh/docs/intro/install "
        "describes, or from conda-forge as kubernetes-helm.",
        chart);
}

int HelmRelease::revision(const Cluster& cluster) const { return newest_revision(cluster, *this, ",status=deployed"); }

void HelmRelease::return_to(const Cluster& cluster, int earlier) const {
    if (newest_revision(cluster, *this, "") == earlier) return;
    // A hook may be the very thing that has failed.
    helm_on(cluster, *this,
            earlier == 0 ? Strings{"uninstall", name, "--no-hooks"}
                         : Strings{"rollback", name, std::to_string(earlier), "--no-hooks"});
}

DriverChart::DriverChart(DriverSource source, const fs::path& place) : source_(std::move(source)), chart_(place) {
    if (place.empty()) {
        const std::string& reference = source_.path;
        const auto colon = contains(reference, "@") ? reference.npos : reference.find(':', reference.rfind('/'));
        Strings words{"pull", reference.substr(0, colon), "--destination=" + scratch().string()};
        if (colon != reference.npos) words.push_back("--version=" + reference.substr(colon + 1));
        if (is_on_loopback(reference.substr(oci_scheme.size()))) words.emplace_back("--plain-http");
        std::ignore = ask_helm(words, "cannot be pulled");
        chart_ = list_directory(scratch()).at(0);
    } else if (auto files = fs::is_directory(place) ? list_directory(place) : std::vector<fs::path>();
               std::erase_if(files, is_image_archive) > 0) {
        // Helm would store an image in the release, and refuses a file of more than 5 MiB.
        chart_ = scratch();
        for (const auto& file : files) fs::copy(file, chart_ / file.filename(), fs::copy_options::recursive);
    }
    if (!source_.set.empty()) set_flags_ = flags_for(source_.set, new_scratch(values_));
    const Json description = read_yaml(ask_helm({"show", "chart", chart_}, "cannot be read"), source_.path).at(0).tree;
    release_.name = text_at(description, "/name");
    release_.space = source_.space.empty() ? release_.name : source_.space;
}

const fs::path& DriverChart::scratch() { return scratch_ ? scratch_->path() : new_scratch(scratch_); }

std::string DriverChart::ask_helm(Strings words, const std::string& trouble) const {
    words.insert(words.begin(), "helm");
    const Outcome outcome = run({.argv = words});
    if (outcome.status != 0) refuse("the chart {} {}. Helm says:\n{}", source_.path, trouble, complaint(outcome));
    return outcome.out;
}

Strings DriverChart::arguments() const {
    Strings words{release_.name, chart_};
    // Helm reads the flag as a line of CSV.
    for (const auto& file : source_.values)
        words.push_back("--values=\"" + boost::replace_all_copy(file, "\"", "\"\"") + "\"");
    append(words, set_flags_);
    return words;
}

Json DriverChart::render(const Provider& provider) const {
    Strings words{"template", "--namespace=" + release_.space, "--kube-version=" + provider.kubernetes, "--skip-tests"};
    for (const char* kind : {"", "/DeviceClass", "/ResourceClaim", "/ResourceClaimTemplate", "/ResourceSlice"})
        words.push_back(fmt::format("--api-versions=resource.k8s.io/{}{}", name_of(provider.dra_api), kind));
    append(words, arguments());
    Json objects = Json::array();
    for (auto& object : parse_yaml_list(ask_helm(words, "does not render"), "what Helm makes of " + source_.path)) {
        if (!dig(object, "/metadata").is_object()) continue;
        if (text_at(object, "/metadata/namespace").empty()) object["metadata"]["namespace"] = release_.space;
        objects.push_back(std::move(object));
    }
    return objects;
}

void DriverChart::install(const Cluster& cluster) const {
    // Without --reset-values, an upgrade that is given no values keeps the last ones.
    Strings words{"upgrade", "--install", "--reset-values"};
    append(words, arguments());
    helm_on(cluster, release_, words);
}

}  // namespace kci
