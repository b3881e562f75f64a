#include "request/user_folder.hpp"

namespace kci {
namespace {

void read_below(const fs::path& root, const fs::path& relative, std::size_t depth, std::uint64_t largest_file,
                FileTree& tree) {
    if (depth > max_user_folder_depth)
        refuse("{} is nested deeper than {} folders. Flatten it.", (root / relative).string(), max_user_folder_depth);
    for (const auto& entry : list_directory(root / relative)) {
        const std::string name = entry.filename();
        const bool for_guest = contains("/" + relative.string() + "/", "/files/");
        if ((name.starts_with('.') && !for_guest) || name.ends_with('~')) continue;
        if (fs::is_directory(entry)) {
            read_below(root, relative / name, depth + 1, largest_file, tree);
            continue;
        }
        if (!fs::is_regular_file(entry) || !is_utf8(name))
            refuse("{} is not an ordinary file with a UTF-8 name. Remove it.", entry.string());
        if (fs::file_size(entry) > largest_file)
            refuse("{} is larger than {}. Split it.", entry.string(), size_text(largest_file));
        if (tree.size() == max_user_files)
            refuse("{} holds more than {} files. Is it the right folder?", root.string(), max_user_files);
        tree[relative / name] = read_file(entry);
    }
}

}  // namespace

FileTree read_folder(const fs::path& root, std::uint64_t largest_file) {
    FileTree tree;
    read_below(root, {}, 0, largest_file, tree);
    return tree;
}

FileTree read_user_folder(const Settings& settings, TextSetting id) {
    if (!settings.is_set(id)) return {};
    if (!fs::is_directory(settings.text(id)))
        refuse("{} is not a folder. Name one that exists, or unset it.", settings.quote(id));
    return read_folder(settings.text(id), max_user_file_size);
}

}  // namespace kci
