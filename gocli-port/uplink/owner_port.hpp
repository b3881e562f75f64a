#pragma once

#include <map>

#include "base/files.hpp"
#include "system/sockets.hpp"
#include "system/waiting.hpp"

namespace kci {

/// A port on the host's loopback that serves only the cluster's owner.
class OwnerPort {
  public:
    /// Port 0 asks for any free one. Fails if the port cannot be had.
    OwnerPort(int port, const std::string& protocol);

    [[nodiscard]] int number() const { return ntohs(address_.sin_port); }
    [[nodiscard]] int descriptor() const { return socket_.get(); }

    /// Takes a waiting connection. The owner's is relayed to the Unix socket `target`, and any other is reset.
    void relay_caller(const fs::path& target) const;

    struct Datagram {
        int caller_port;
        std::string data;
    };
    /// Takes a waiting datagram. Nothing unless it is the owner's.
    std::optional<Datagram> receive();
    /// False unless the owner has just sent something from that port.
    [[nodiscard]] bool answer(int caller_port, std::string_view data) const;

  private:
    struct Caller {
        sockaddr_in address;
        Clock::time_point forgotten;
    };

    Fd socket_;
    sockaddr_in address_;
    std::map<int, Caller> callers_;  // by port
};

}  // namespace kci
