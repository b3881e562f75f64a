#pragma once

#include "guest/guest.hpp"

namespace kci {

/// Runs a command whose input is these files, one after the other. They bypass SSH, because an emulated node decrypts
/// slowly. A broken transfer ends the input early, so the command must notice that. `what` is awaited.
Outcome run_on_files(const Guest& guest, const std::string& command, const std::vector<fs::path>& files,
                     const std::string& what);

}  // namespace kci
