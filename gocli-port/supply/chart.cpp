#include "supply/chart.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <iostream>
#include "base/digest.hpp"
#include "documents/yaml.hpp"
#include "settings/shown_values.hpp"
#include "supply/addon_objects.hpp"
#include "supply/image_layout.hpp"
#include "supply/image_source.hpp"
#include "system/archive.hpp"
#include "system/progress.hpp"
#include "system/sparse_file.hpp"

namespace kci {
namespace {

bool is_image_archive(const fs::path& file) {
    return has_archive_suffix(file) && !breakage_of([&] { image_names_in(file); });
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

/// Helm reads the flag as a line of CSV.
std::string values_flag(const std::string& file) {
    return "--values=\"" + boost::replace_all_copy(file, "\"", "\"\"") + "\"";
}

/// An archive has one top folder, whose name differs from release to release. `path` is below that.
void unpack_chart(const fs::path& archive, const fs::path& path, const fs::path& folder) {
    constexpr std::uint64_t helms_own_limit = 100 * MiB;
    const auto destination = [&](const std::string& name) {
        const fs::path inside = fs::path(name.substr(name.find('/') + 1)).lexically_relative(path);
        return inside.empty() || inside.is_absolute() || *inside.begin() == ".." ? fs::path() : folder / inside;
    };
    unpack_files(archive, destination, helms_own_limit);
    if (!fs::exists(folder / "Chart.yaml"))
        refuse("the archive has no chart at \"{}\" below its top folder. Correct the chart's path.", path.string());
}

/// Returns the chart's folder or archive, which is `folder` if it has needed a copy.
fs::path bring_chart(const ChartSource& source, const Helm& helm, const fs::path& folder) {
    make_private_directory(folder);
    if (source.place.empty()) return helm.pull(folder);
    if (!source.inside.empty()) {
        unpack_chart(source.place, source.inside, folder);
        return folder;
    }
    auto files = fs::is_directory(source.place) ? list_directory(source.place) : std::vector<fs::path>();
    // Helm would store an image in the release, and refuses a file of more than 5 MiB.
    if (std::erase_if(files, is_image_archive) == 0) return source.place;
    for (const auto& file : files) fs::copy(file, folder / file.filename(), fs::copy_options::recursive);
    return folder;
}

bool asks_the_cluster(const fs::path& place) {
    if (fs::is_directory(place)) {
        const auto files = list_directory(place);
        return std::any_of(files.begin(), files.end(), asks_the_cluster);
    }
    if (!fs::is_regular_file(place) || place.extension() == ".md") return false;
    std::string text;
    Decompressor file(place);
    for (auto piece = file.next(); !piece.empty(); piece = file.next()) text += piece;
    return contains(text, "lookup ") || contains(text, ".APIVersions");
}

/// It follows links, as Helm does.
std::string checksums_under(const fs::path& place) {
    if (fs::is_regular_file(place)) return quick_checksum(place);
    std::string sums;
    for (const auto& file : fs::is_directory(place) ? list_directory(place) : std::vector<fs::path>())
        if (file.filename() != ".git") sums += fmt::format("{}/{}\n", file.filename().string(), checksums_under(file));
    return short_digest(sums);
}

/// Without a cluster, Helm knows groups but no kinds. These are the ones that charts ask for most.
Strings kinds_served(const Provider& provider) {
    Strings kinds{"apps/v1/DaemonSet", "apps/v1/Deployment", "apps/v1/StatefulSet",
                  "batch/v1/CronJob",  "batch/v1/Job",       "policy/v1/PodDisruptionBudget"};
    for (const char* kind : {"", "/DeviceClass", "/ResourceClaim", "/ResourceClaimTemplate", "/ResourceSlice"})
        kinds.push_back(fmt::format("resource.k8s.io/{}{}", name_of(provider.dra_api), kind));
    return kinds;
}

}  // namespace

Json HelmRelease::objects_in(const std::string& text) const {
    Json objects = Json::array();
    for (auto& object : parse_yaml_list(text, "what Helm makes of " + name)) {
        if (!dig(object, "/metadata").is_object()) continue;
        if (text_at(object, "/metadata/namespace").empty()) object["metadata"]["namespace"] = space;
        objects.push_back(std::move(object));
    }
    return objects;
}

Chart::Chart(const ChartSource& source, const Releases& releases)
    : helm_(releases, source.title),
      scratch_(std::make_shared<StagedDirectory>(fs::temp_directory_path() / ("kci-chart-" + random_hex(16)))),
      chart_(bring_chart(source, helm_, scratch_->path() / "chart")),
      source_(source),
      release_(source.release) {
    for (const auto& file : source.values_files) value_flags_.push_back(values_flag(file));
    if (!source.values.is_null()) {
        write_file(scratch_->path() / "values.json", source.values.dump(), 0600, Durability::cached);
        value_flags_.push_back(values_flag(scratch_->path() / "values.json"));
    }
    append(value_flags_, flags_for(source.set, scratch_->path()));
    if (release_.name.empty())
        release_.name = text_at(
            read_yaml(helm_.ask({"show", "chart", chart_}, "cannot be read"), source.title).at(0).tree, "/name");
    if (release_.space.empty()) release_.space = release_.name;
}

bool Chart::preview(const Provider& provider, Definitions definitions) {
    Strings words{"template", "--namespace=" + release_.space, "--kube-version=" + provider.kubernetes, "--skip-tests"};
    if (definitions == Definitions::included) words.emplace_back("--include-crds");
    for (const auto& kind : kinds_served(provider)) words.push_back("--api-versions=" + kind);
    append(words, value_flags_);
    append(words, {"--", release_.name, chart_});
    std::string text;
    try {
        text = helm_.ask(words, "does not render");
    } catch (const UsageError& error) {
        // A template has stopped itself, or has missed an object.
        if (!contains(error.what(), "execut") || !asks_the_cluster(chart_)) throw;
        note(fmt::format("Without a cluster {}\nIt asks the cluster, so Helm will try it there.", error.what()));
        return false;
    }
    expected = release_.objects_in(text);
    return true;
}

/// Helm hands the rendered objects to `kci post-render`, and installs what that prints.
void Chart::add_post_renderer(Command& command, int major_version) const {
    const fs::path job = scratch_->path() / "customisation.json";
    write_file(job, customisation.dump(), 0600, Durability::cached);
    if (major_version == 3) {
        command.argv.push_back("--post-renderer=" + own_executable().string());
    } else {
        // Helm 4 takes only a plugin. It would split the command at a blank, but not the value of a variable.
        const Json plugin{{"apiVersion", "v1"},
                          {"type", "postrenderer/v1"},
                          {"name", "kci"},
                          {"version", "1.0.0"},
                          {"runtime", "subprocess"},
                          {"runtimeConfig", {{"platformCommand", Json::array({{{"command", "${KCI_PROGRAM}"}}})}}}};
        write_file(scratch_->path() / "plugins/kci/plugin.yaml", plugin.dump(), 0600, Durability::cached);
        command.environment = {{"HELM_PLUGINS", scratch_->path() / "plugins"}, {"KCI_PROGRAM", own_executable()}};
        command.argv.emplace_back("--post-renderer=kci");
    }
    append(command.argv, {"--post-renderer-args=post-render", "--post-renderer-args=" + job.string()});
}

std::string Chart::digest() const {
    Strings parts{checksums_under(chart_), release_.name, release_.space, source_.values.dump()};
    for (const auto& file : source_.values_files) parts.push_back(quick_checksum(file));
    for (const auto& value : source_.set) parts.push_back(short_digest(value.reveal()));
    return short_digest(join(parts, "\n"));
}

Command Chart::install_command() const {
    // Without --reset-values, an upgrade that is given no values keeps the last ones.
    Command command{{"upgrade", "--install", "--reset-values"}};
    if (!customisation.empty()) add_post_renderer(command, helm_.major_version());
    if (adopts) command.argv.emplace_back("--take-ownership");
    append(command.argv, value_flags_);
    append(command.argv, {"--", release_.name, chart_});
    return command;
}

bool is_hook(const Json& object) { return !text_at(object, "/metadata/annotations/helm.sh~1hook").empty(); }

bool served_as_post_renderer(const Strings& words) {
    if (words.size() != 2 || words[0] != "post-render") return false;
    Json objects = parse_yaml_list(std::string(std::istreambuf_iterator<char>(std::cin), {}), "what Helm has rendered");
    std::erase_if(objects.get_ref<Json::array_t&>(), [](const Json& object) { return !object.contains("kind"); });
    const Json job = parse_json(read_file(words[1]), words[1]);
    write_all(STDOUT_FILENO, to_yaml_documents(customised(std::move(objects), job)), "standard output");
    return true;
}

}  // namespace kci
