#pragma once

#include "sharing/nfs_clients.hpp"

/// Version 4.1 of NFS, as RFC 8881 has it, and 4.2 without its options. It grants no delegations, so it never calls a
/// client back.
namespace kci {

/// The encoded results of a request's operations.
std::string answer_nfs(XdrReader request, const NfsExports& exports, NfsClients& clients);

}  // namespace kci
