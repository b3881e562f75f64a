#pragma once

#include <mutex>

#include "sharing/nfs.hpp"

namespace kci {

/// Serves the host's folders to one node, with the RPC of RFC 5531.
class FolderServer {
  public:
    /// Those that it no longer names are closed at once, also for files that are open.
    void share(const std::vector<Mount>& mounts);
    /// The answer to one call.
    std::string answer(std::string_view call);
    /// Answers a connection's calls, until it ends or sends nonsense. Each connection may have a thread.
    void serve(const Fd& connection);

  private:
    std::mutex guard_;
    NfsExports exports_;
    NfsClients clients_;
};

}  // namespace kci
