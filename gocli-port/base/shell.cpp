#include "base/shell.hpp"

#include <utility>

#include "base/error.hpp"

namespace kci {

std::string shell_quote(std::string_view word) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) || contains("_-./:,+@", std::string(1, c)); };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
    return quoted + "'";
}

std::string shell_join(const Strings& words) {
    Strings quoted;
    for (const auto& word : words) quoted.push_back(shell_quote(word));
    return join(quoted, " ");
}

std::string script_command(const std::string& script, const Strings& arguments) {
    // Root's shell is bash already, and starting another costs an emulated guest time.
    return fmt::format("set -- {}\n{}", shell_join(arguments), script);
}

Strings shell_split(std::string_view line, std::string_view origin) {
    Strings words;
    bool in_word = false;
    char quote = 0;
    const auto word = [&]() -> std::string& {
        if (!std::exchange(in_word, true)) words.emplace_back();
        return words.back();
    };
    for (std::size_t i = 0; i < line.size(); ++i) {
        const char c = line[i];
        if (c == '\\' && quote != '\'') {
            if (++i == line.size())
                refuse("{}=\"{}\" ends in a backslash. Remove or double it.", origin, printable(line));
            if (line[i] == '\n') continue;
            if (quote == '"' && !contains("$`\"\\", line.substr(i, 1))) word() += '\\';
            word() += line[i];
        } else if (quote != 0 && c == quote) {
            quote = 0;
        } else if (quote == 0 && (c == '\'' || c == '"')) {
            quote = c;
            word();
        } else if (quote == 0 && contains(" \t\r\n", line.substr(i, 1))) {
            in_word = false;
        } else {
            word() += c;
        }
    }
    if (quote != 0)
        refuse("{}=\"{}\" opens a {} quote and never closes it. Add the closing quote.", origin, printable(line),
               quote);
    return words;
}

}  // namespace kci
