#include "base/digest.hpp"
#include "cli/command.hpp"
#include "documents/embedded.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// In the form of sha256sum. It tells the files that kci wrote, and may replace, from the user's.
const std::string vendor_manifest = ".kci-vendored";

bool occupied(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

/// The files that an earlier `vendor` wrote and nobody has changed since.
Strings untouched_files(const fs::path& folder) {
    Strings names;
    for (const auto& line : split(read_file_or_empty(folder / vendor_manifest), '\n')) {
        const Strings words = split(line, ' ');
        if (words.size() != 2 || words[1].starts_with('/') || contains(words[1], "..")) continue;
        const fs::path file = folder / words[1];
        if (fs::is_regular_file(fs::symlink_status(file)) && sha256_of_file(file) == words[0])
            names.push_back(words[1]);
    }
    return names;
}

/// The user's files that stand where one of ours, or one of its folders, belongs.
Strings files_in_the_way(const fs::path& folder, const FileTree& scripts, const Strings& untouched) {
    Strings names;
    for (const auto& [name, content] : scripts) {
        const fs::path file = folder / name;
        const bool ours =
            includes(untouched, name) || (fs::is_regular_file(fs::symlink_status(file)) && read_file(file) == content);
        if (occupied(file) && !ours) names.push_back(name);
        for (fs::path above = fs::path(name).parent_path(); !above.empty(); above = above.parent_path()) {
            if (occupied(folder / above) && !fs::is_directory(folder / above) && !includes(names, above))
                names.push_back(above);
        }
    }
    return names;
}

void set_aside(const fs::path& file) {
    fs::path kept = file.string() + ".orig";
    for (int number = 2; occupied(kept); ++number) kept = fmt::format("{}.orig{}", file.string(), number);
    fs::rename(file, kept);
    note(fmt::format("Kept {} as {}", file.string(), kept.filename().string()));
}

int vendor(Invocation& call) {
    if (call.operand(0).empty()) refuse("the folder's name is empty. Name the root of your repository.");
    fs::path folder = fs::weakly_canonical(fs::absolute(call.operand(0)));
    if (!folder.has_filename()) folder = folder.parent_path();  // a trailing slash
    if (folder.filename() != "cluster-up") {
        // KubeVirt reads the scripts from there, and would silently go on with its old ones.
        if (fs::is_directory(folder / "kubevirtci/cluster-up")) folder /= "kubevirtci";
        folder /= "cluster-up";
    }
    for (const auto& place : {folder.parent_path(), folder}) {
        if (occupied(place) && !fs::is_directory(place))
            refuse("{} is not a folder. Name the root of your repository.", place.string());
    }

    const FileTree scripts = embedded_tree("cluster-up");
    const Strings untouched = untouched_files(folder), in_the_way = files_in_the_way(folder, scripts, untouched);
    if (!call.arguments.flag("force") && !in_the_way.empty()) {
        refuse(
            "{} holds files that kci did not write, or that were changed since:\n{}\nNothing was changed. With "
            "--force, each is kept as NAME.orig.",
            folder.string(), indent(join(in_the_way, "\n")));
    }
    for (const auto& name : in_the_way) set_aside(folder / name);
    std::string manifest;
    for (const auto& [name, content] : scripts) {
        write_file(folder / name, content, content.starts_with("#!") ? 0755 : 0644);
        manifest += fmt::format("{}  {}\n", sha256(content), name);
    }
    for (const auto& name : untouched) {
        if (scripts.contains(name)) continue;
        fs::remove(folder / name);
        // Consumers take a folder under cluster/ for a provider.
        std::error_code not_empty;
        fs::remove((folder / name).parent_path(), not_empty);
    }
    write_file(folder / vendor_manifest, manifest, 0644);
    if (const fs::path sync = folder.parent_path().parent_path() / "hack/sync-kubevirtci.sh"; fs::exists(sync)) {
        warn(
            fmt::format("`make generate` runs {}, which puts kubevirtci's scripts back. Remove that call, or run "
                        "`kci vendor --force` again after it.",
                        sync.string()));
    }
    print(folder.string() + "\n");
    return 0;
}

}  // namespace

Subcommands vendor_commands() {
    return {{"vendor",
             "DIR",
             "Write kubevirtci's scripts to DIR/cluster-up, or to DIR/kubevirtci/cluster-up if that exists.",
             vendor,
             {{"force", "", "Replace files that kci did not write, and keep each as NAME.orig."}}}};
}

}  // namespace kci
