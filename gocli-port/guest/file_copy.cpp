#include "guest/file_copy.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <sstream>

#include "base/error.hpp"
#include "base/shell.hpp"

namespace kci {
namespace {

/// One word for the node's shell, in which only a leading ~ and the characters in `special` mean anything.
std::string path_word(const std::string& path, std::string_view special = "") {
    const std::string first = path.substr(0, path.find('/'));
    const bool home = first.starts_with('~') && std::all_of(first.begin() + 1, first.end(), [](unsigned char c) {
                          return std::isalnum(c) != 0 || c == '-' || c == '_';
                      });
    // ./ keeps a name that starts with a dash from being an option.
    std::string word = home ? first : path.starts_with('/') ? "" : "./";
    for (const char c : path.substr(home ? first.size() : 0)) {
        const bool bare =
            std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("/.-", {&c, 1}) || contains(special, {&c, 1});
        word += bare ? std::string(1, c) : shell_quote(std::string(1, c));
    }
    return word;
}

std::string last_name(const fs::path& path) {
    return path.has_filename() ? path.filename() : path.parent_path().filename();
}

int mode_of(const fs::path& path) { return static_cast<int>(fs::status(path).permissions() & fs::perms::all); }

void send(const NodeCommand& node, const fs::path& from, const fs::path& to) {
    const std::string set_target = "to=" + shell_quote(to.string());
    if (fs::is_directory(from)) {
        node(set_target + R"(; [ -d "$to" ] || mkdir -- "$to")", {});
        return;
    }
    const bool stream = from == "-";
    const Fd file = stream ? Fd(::dup(STDIN_FILENO)) : open_file(from, O_RDONLY);
    const int mode = stream || !fs::is_regular_file(from) ? 0666 : mode_of(from);
    // A program stays runnable even where it replaces a file that was not.
    node(
        fmt::format(
            R"({}; [ -e "$to" ] || new=1; cat >"$to" && {{ [ -z "$new" ] || chmod $(printf %o $((0{:o} & ~$(umask)))) -- "$to"; }})",
            set_target, mode) +
            ((mode & S_IXUSR) != 0 ? R"( && { [ -x "$to" ] || chmod +x -- "$to"; })" : ""),
        {.input = file.get()});
}

struct NodeEntry {
    bool is_folder;
    int mode;
    fs::path source, below;  // what the user's path matched, and the way down from there

    [[nodiscard]] std::string path() const { return below.empty() ? source : source / below; }
};

std::vector<NodeEntry> list_on_node(const NodeCommand& node, const std::string& path, bool recursive) {
    std::string listing;
    // A file whose very name has a wildcard in it wins.
    node(fmt::format(R"(set -- {}; [ -e "$1" ] || set -- {}; find -L "$@" {} -printf '%y\0%m\0%H\0%P\0')",
                     path_word(path), path_word(path, "*?[]!"), recursive ? "" : "-maxdepth 0"),
         {.out = [&](std::string_view data) { listing += data; }});
    std::vector<NodeEntry> entries;
    std::istringstream fields(listing);
    const auto read = [&](std::string& field) { return static_cast<bool>(std::getline(fields, field, '\0')); };
    for (std::string type, mode, source, below; read(type) && read(mode) && read(source) && read(below);) {
        const NodeEntry& entry =
            entries.emplace_back(NodeEntry{type == "d", std::stoi(mode, nullptr, 8) & 0777, source, below});
        if (entry.below.is_absolute() || std::count(entry.below.begin(), entry.below.end(), "..") > 0)
            fail("the node lists {}, which is outside {}", printable(below), printable(source));
    }
    return entries;
}

int less_umask(int mode) {
    const mode_t mask = ::umask(0);
    ::umask(mask);
    return mode & ~static_cast<int>(mask);
}

void receive(const NodeCommand& node, const NodeEntry& entry, const fs::path& to) {
    if (entry.is_folder) {
        if (!fs::is_directory(to) && ::mkdir(to.c_str(), entry.mode | S_IRWXU) != 0) fail_errno("create", to);
        return;
    }
    const auto fill = [&](int fd) {
        node("cat -- " + shell_quote(entry.path()), {.out = [&](std::string_view data) { write_all(fd, data, to); }});
    };
    if (to == "-") return fill(STDOUT_FILENO);
    if (fs::exists(to) && !fs::is_regular_file(to)) return fill(open_file(to, O_WRONLY).get());  // such as /dev/null
    StagedFile staged(fs::weakly_canonical(to));
    fill(open_file(staged.path(), O_WRONLY).get());
    staged.commit(fs::exists(to) ? mode_of(to) : less_umask(entry.mode));
}

}  // namespace

void copy_to_node(const NodeCommand& node, const fs::path& from, const std::string& to, CopyOptions options) {
    const bool folder = from != "-" && fs::is_directory(from);
    const bool needs_folder = options.into_folder || (to.ends_with('/') && !folder);
    std::string target;
    node(
        fmt::format(
            R"(to={}; if [ -d "$to" ]; then to=$to/{}; elif {}; then echo "$to is not a folder" >&2; exit 1; fi; printf %s "$to")",
            path_word(to), shell_quote(last_name(from)), needs_folder),
        {.out = [&](std::string_view data) { target += data; }});
    send(node, from, target);
    if (!folder) return;
    for (const auto& entry : fs::recursive_directory_iterator(from, fs::directory_options::follow_directory_symlink)) {
        if (!entry.is_directory() && !entry.is_regular_file())
            fail("{} is not an ordinary file", entry.path().string());
        send(node, entry, target / entry.path().lexically_relative(from));
    }
}

void copy_from_node(const NodeCommand& node, const std::string& from, const fs::path& to, CopyOptions options) {
    const auto entries = list_on_node(node, from, options.recursive);
    const bool stream = to == "-", into = !stream && fs::is_directory(to);
    int sources = 0;
    for (const auto& entry : entries) {
        if (entry.is_folder && (stream || !options.recursive))
            fail("{} is a folder. Copy it into a folder, with -r.", entry.path());
        sources += entry.below.empty() ? 1 : 0;
    }
    const bool needs_folder =
        options.into_folder || sources > 1 || (!to.has_filename() && sources == 1 && !entries.front().is_folder);
    if (needs_folder && !into && !stream) fail("{} is not a folder. Make it first.", to.string());
    for (const auto& entry : entries) {
        const std::string name = last_name(entry.source);
        const fs::path top = into && name != ".." ? to / name : to;
        receive(node, entry, entry.below.empty() ? top : top / entry.below);
    }
}

}  // namespace kci
