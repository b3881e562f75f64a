#include "plan/foreign_file.hpp"

#include <regex>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kci {
namespace {

struct ForeignKind {
    const char* first_line;  // a pattern
    const char* title;
    const char* folder;
};

/// The first that fits counts.
constexpr ForeignKind foreign_kinds[] = {
    {R"(\[(Unit|Service|Install|Socket|Timer|Mount)\].*)", "a systemd file", "etc/systemd/system/kubelet.service.d"},
    {R"(\[(Manager|Journal)\].*)", "a systemd file", "etc/systemd/system.conf.d"},
    {R"(\[crio[\w.]*\].*)", "a file of CRI-O", "etc/crio/crio.conf.d"},
    {R"(\[\[?[A-Za-z][^\s:,]*\]|version *= *\d)", "a TOML or INI file", "etc/containerd"},
    {R"(-?(net|vm|kernel|fs|user|dev)[./][\w./*-]+ *=.*)", "a file of sysctls", "etc/sysctl.d"},
    {R"((options|blacklist|softdep|install|alias) +[\w-]+( [^:]*|( .*)?(pre|post|ids=).*)?)", "a file for modprobe",
     "etc/modprobe.d"},
    {R"((export +)?[A-Z][A-Z0-9_]*=.*)", "a file of environment variables", "etc/default"}};

}  // namespace

void require_not_foreign(const std::string& text, const std::string& origin) {
    constexpr std::size_t enough_of_a_line = 200;
    const std::string content = unix_text(text);
    for (const auto& line : split(content, '\n')) {
        if (line.starts_with('#') || line.starts_with(';')) continue;
        if (line.starts_with("apiVersion:")) return;
        for (const auto& kind : foreign_kinds) {
            if (!std::regex_match(line.substr(0, enough_of_a_line), std::regex(kind.first_line))) continue;
            const auto number = std::count(content.data(), content.data() + content.find(line), '\n') + 1;
            refuse("{}:{}: this is {}, and not a KubeletConfiguration. It belongs under files/, as in files/{}/.",
                   origin, number, kind.title, kind.folder);
        }
        return;
    }
}

}  // namespace kci
