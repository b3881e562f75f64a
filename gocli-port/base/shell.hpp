#pragma once

#include "base/text.hpp"

namespace kci {

/// Makes any text one word of a POSIX shell.
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);
/// The command that runs the text of a bash script in a node, with these arguments.
std::string script_command(const std::string& script, const Strings& arguments);

/// Splits by the shell's quoting rules. Nothing is expanded or run. `origin` names the text in errors.
Strings shell_split(std::string_view line, std::string_view origin);

}  // namespace kci
