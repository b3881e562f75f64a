#pragma once

#include "base/text.hpp"

namespace kci {

inline const std::string cluster_name_hint = " A cluster is named with --prefix.";

struct Option {
    std::string names;  // "long" or "s,long"
    std::string value;  // the value's name in help; empty for a switch, which also takes =false
    std::string help;
};

struct Arguments {
    std::vector<std::pair<std::string, std::string>> options;  // by long name, in the order given
    Strings operands;

    /// The last value given.
    [[nodiscard]] std::optional<std::string> value(std::string_view option) const;
    [[nodiscard]] bool flag(std::string_view option) const;
};

/// Refuses an unknown option with the nearest match. `origin` names where the words came from.
Arguments parse_arguments(const Strings& words, const std::vector<Option>& options, std::string_view origin);
std::string options_help(const std::vector<Option>& options);

}  // namespace kci
