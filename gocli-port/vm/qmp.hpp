#pragma once

#include <deque>

#include "base/files.hpp"
#include "qemu/monitor.hpp"

namespace kci {

/// A monitor on a Unix socket, whose path may be of any length.
class Qmp final : public Monitor {
  public:
    Qmp(fs::path socket, Duration patience);

    Json send(const std::string& command, const Json& arguments, int fd) override;
    Json next_event(Duration patience) override;

  private:
    /// Null if no whole message comes within `patience`.
    Json receive(Duration patience);

    fs::path path_;
    Duration patience_;  // for each answer
    Fd socket_;
    std::string unread_;
    std::deque<Json> events_;
    int last_id_ = 0;
};

}  // namespace kci
