#pragma once

#include "documents/yaml.hpp"

/// Fills the placeholders of drop-in files. Names that look like a misspelt setting are added to `warnings`.
namespace kci {

/// Past this many, more warnings help nobody, and looking for each one's hint takes time.
inline constexpr std::size_t most_warnings = 100;

/// Reads scalars as Kubernetes would, except where only text can be meant.
YamlDocument read_dropin_yaml(std::string_view text, const std::string& origin, YamlBudget* budget = nullptr);

/// Refuses a name that `variables` lacks, except in a container's command, where it may be the shell's.
Json fill_dropin_yaml(const YamlDocument& document, const Json& variables, Strings& warnings, YamlBudget& budget);

/// For boot.sh and files/, where other names stay. In a shell script, so do those that the script assigns itself.
std::string fill_dropin_file(const std::string& text, const std::string& origin, const Json& variables,
                             Strings& warnings, YamlBudget& budget);

}  // namespace kci
