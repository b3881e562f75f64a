#pragma once

#include <functional>
#include <stop_token>

#include "base/text.hpp"

namespace kci::driver::network_policy {

using LineSink = std::function<void(const std::string&)>;

/// Runs a program from PATH, passes on each line of its stdout and stderr, and returns its status as a shell would.
/// The program is killed by a stop request, by an exception from `on_line`, and by our own death.
int run_child(Strings command, std::string_view input, const LineSink& on_line, const std::stop_token& stop);

}  // namespace kci::driver::network_policy
