#pragma once

#include "base/shell.hpp"
#include "system/one_thread.hpp"
#include "system/process.hpp"
#include "vm/vm.hpp"

namespace kci {

/// The streams of a command in a node. Its input is `input_text`, and then what one of the two others gives.
struct Streams {
    int input = -1;
    std::string_view input_text;
    std::function<std::string_view()> more_input;  // returns nothing at the end
    std::function<void(std::string_view)> out, err;
    bool terminal = false;
};

/// Runs commands in a node as root. It serves one thread, though a tick may run further commands.
class GuestShell {
  public:
    virtual ~GuestShell() = default;

    /// Returns the exit status. A lost connection is a `TransportError`.
    int stream(const std::string& command, const Streams& streams, const Tick& tick) {
        const auto alone = use_.claim();
        return exchange(command, streams, tick);
    }
    void disconnect() {
        const auto alone = use_.claim();
        drop_connection();
    }

  private:
    virtual int exchange(const std::string& command, const Streams& streams, const Tick& tick) = 0;
    virtual void drop_connection() = 0;

    OneThread use_{"a node's SSH session"};
};

/// One node, and the time that work on it may take.
struct Guest {
    int number;
    Vm& vm;
    GuestShell& shell;
    Deadline deadline;

    /// Whatever its exit status. `tick` takes the place of the deadline.
    Outcome try_run(const std::string& command, Streams streams = {}, const Tick& tick = {}) const;
    /// Returns standard output, or fails with the command and the end of what it printed.
    std::string run(const std::string& command, std::string_view input = {}) const;
    void upload(const std::string& path, std::string_view content) const;
    /// After a pause or a restore: sets the clock and reseeds the random generator.
    void wake() const;
    [[nodiscard]] std::string boot_id() const { return trim(run("cat /proc/sys/kernel/random/boot_id")); }
};

}  // namespace kci
