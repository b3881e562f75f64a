#pragma once

#include <map>

#include "base/text.hpp"

/// The flags of Kubernetes' components, and what each takes.
namespace kci {

struct GivenFlag {
    std::string component, name, value;
    std::string where;  // the file and the line
};

/// By flag, its type as a component's help names it. A switch is "bool".
using FlagTypes = std::map<std::string, std::string>;

FlagTypes parse_flag_help(const std::string& help);

/// Refuses a value that the component cannot read as `type`. Types that take any text pass.
void require_flag_value(const GivenFlag& flag, const std::string& type);
/// Also refuses a misspelt name. Any other unknown one passes, since help leaves deprecated flags out.
void check_flag(const GivenFlag& flag, const FlagTypes& known);

}  // namespace kci
