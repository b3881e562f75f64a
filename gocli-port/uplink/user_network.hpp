#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <vector>

#include "base/files.hpp"

struct Slirp;

namespace kci {

/// libslirp, which turns a node's frames into the host's connections, and back. It judges nothing.
class UserNetwork {
  public:
    using FrameSink = std::function<void(std::string_view)>;
    /// The host's address, that of its name server and the node's, in a network of 256.
    struct Addresses {
        std::string gateway, resolver, node;
    };
    UserNetwork(Addresses addresses, FrameSink to_node);
    UserNetwork(const UserNetwork&) = delete;

    void take(std::string_view frame);
    /// Connections to the new Unix socket lead to that port of the node.
    void lead(const fs::path& socket, int guest_port);
    /// The node's connections to that address lead to the Unix socket.
    void offer(const fs::path& socket, const std::string& address, int port);
    /// Waits until it has work or one of `watched` is ready, and does its work.
    void poll(std::vector<pollfd>& watched);

  private:
    Addresses addresses_;
    FrameSink to_node_;
    std::unique_ptr<Slirp, void (*)(Slirp*)> slirp_;
};

}  // namespace kci
