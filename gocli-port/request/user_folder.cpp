#include "request/user_folder.hpp"
#include "system/masking.hpp"

namespace kci {
namespace {

void list_below(const fs::path& root, const fs::path& relative, std::size_t depth, std::vector<fs::path>& files) {
    if (depth > max_user_folder_depth)
        refuse("{} is nested deeper than {} folders. Flatten it.", (root / relative).string(), max_user_folder_depth);
    for (const auto& entry : list_directory(root / relative)) {
        const std::string name = entry.filename();
        const bool for_guest = contains("/" + relative.string() + "/", "/files/");
        if ((name.starts_with('.') && !for_guest) || name.ends_with('~')) continue;
        if (fs::is_directory(entry)) {
            list_below(root, relative / name, depth + 1, files);
            continue;
        }
        if (!fs::is_regular_file(entry) || !is_utf8(name))
            refuse("{} is not an ordinary file with a UTF-8 name. Remove it.", entry.string());
        if (files.size() == max_user_files)
            refuse("{} holds more than {} files. Is it the right folder?", root.string(), max_user_files);
        files.push_back(relative / name);
    }
}

}  // namespace

FileTree read_folder(const fs::path& root, std::uint64_t largest_file) {
    std::vector<fs::path> files;
    list_below(root, {}, 0, files);
    std::uint64_t total = 0;
    for (const auto& file : files) {
        const std::uint64_t bytes = fs::file_size(root / file);
        if (bytes > largest_file)
            refuse("{} is larger than {}. Split it.", (root / file).string(), size_text(largest_file));
        total += bytes;
    }
    if (total > max_user_folder_size)
        refuse("{} holds more than {}. Is it the right folder?", root.string(), size_text(max_user_folder_size));
    FileTree tree;
    for (const auto& file : files) hide_secrets_in(tree[file] = read_file(root / file));
    return tree;
}

FileTree read_user_folder(const Settings& settings, TextSetting id) {
    if (!settings.is_set(id)) return {};
    if (!fs::is_directory(settings.text(id)))
        refuse("{} is not a folder. Name one that exists, or unset it.", settings.quote(id));
    return read_folder(settings.text(id), max_user_file_size);
}

}  // namespace kci
