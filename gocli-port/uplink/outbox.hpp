#pragma once

#include "base/files.hpp"

namespace kci {

/// Reads a token from the node's connection, and sends the files that kci has left under it in the node's folder.
void send_from_outbox(const fs::path& node_folder, const Fd& connection);

}  // namespace kci
