#pragma once

#include <memory>

#include "base/secret.hpp"
#include "guest/guest.hpp"

struct ssh_session_struct;

namespace kci {

/// In OpenSSH's text formats.
struct SshKey {
    Secret private_text;
    std::string public_line;
};

SshKey generate_ssh_key();
SshKey read_ssh_key(const fs::path& private_file);

struct SshTarget {
    std::string name;  // for messages
    int port = 0;      // on 127.0.0.1
    std::string user;
    SshKey client;
    std::string host_key;  // its public line; any other is refused
};

/// One connection. It serves one thread, though a tick may run further commands on it.
class Ssh {
  public:
    Ssh(const SshTarget& target, const Tick& tick);

    /// Runs a shell command, or a login shell for an empty one, and returns its exit status.
    int stream(const std::string& command, const Streams& streams, const Tick& tick);
    [[nodiscard]] bool connected() const;

  private:
    [[noreturn]] void fail_transport(std::string_view action) const;
    void finish(std::string_view action, const std::function<int()>& call, const Tick& tick) const;

    std::string name_;
    std::unique_ptr<ssh_session_struct, void (*)(ssh_session_struct*)> session_;
};

/// Keeps its connection, since making one takes an emulated guest longer than most commands do.
class SshShell final : public GuestShell {
  public:
    explicit SshShell(std::function<SshTarget()> target) : target_(std::move(target)) {}

  private:
    int exchange(const std::string& command, const Streams& streams, const Tick& tick) override;
    void drop_connection() override { kept_.reset(); }

    std::function<SshTarget()> target_;
    std::shared_ptr<Ssh> kept_;
};

}  // namespace kci
