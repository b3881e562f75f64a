#include "request/module_request.hpp"

#include "base/digest.hpp"
#include "request/user_folder.hpp"

namespace kci {
namespace {

constexpr std::uint64_t largest_source_file = 16 * MiB;

bool is_built(const std::string& path) {
    return std::ranges::any_of(Strings{".o", ".ko", ".mod", ".mod.c", "modules.order", "Module.symvers"},
                               [&](const std::string& ending) { return path.ends_with(ending); });
}

}  // namespace

Strings module_folders(const Settings& settings) {
    Strings folders;
    if (!settings.is_set("KUBEVIRTCI_MODULES")) return folders;
    for (const std::string given : settings["KUBEVIRTCI_MODULES"]) folders.push_back(fs::absolute(given));
    return folders;
}

std::vector<ModuleSource> own_modules(const Settings& settings) {
    std::vector<ModuleSource> modules;
    for (const auto& folder : module_folders(settings)) {
        FileTree files = fs::is_directory(folder) ? read_folder(folder, largest_source_file) : FileTree();
        if (!files.contains("Kbuild") && !files.contains("Makefile")) {
            refuse("{}: {} is not a folder with a Kbuild or a Makefile. Give it one, such as `obj-m := mine.o`.",
                   settings.quote("KUBEVIRTCI_MODULES"), printable(folder));
        }
        std::erase_if(files, [](const auto& file) { return is_built(file.first); });
        for (auto& [path, content] : files) {
            if (is_utf8(content)) content = unix_text(content);
        }
        if (std::ranges::find(modules, files, &ModuleSource::files) != modules.end())
            refuse("{}: {} has the same files as a folder before it. Name each once.",
                   settings.quote("KUBEVIRTCI_MODULES"), printable(folder));
        modules.push_back({.title = "the modules in " + folder, .files = std::move(files), .is_own = true});
    }
    return modules;
}

std::string digest_of(const std::vector<ModuleSource>& modules) {
    std::string digest;
    for (const auto& source : modules) digest = short_digest(digest + digest_of_files(source.files));
    return digest;
}

}  // namespace kci
