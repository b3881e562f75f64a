#pragma once

#include <csignal>
#include <map>
#include <optional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "system/waiting.hpp"

namespace kci {

/// How long a program that is told to stop may take before it is killed.
inline constexpr Duration time_to_clean_up = 20s;

/// Marks all that a `GuardedChild` has started, however far it has moved away. kci's own daemons drop it.
inline const std::string family_variable = "KCI_STAGE";

struct Command {
    Strings argv;
    fs::path directory;
    std::map<std::string, std::string> environment;  // added to ours
    std::string input;
    fs::path log;               // if set, both output streams are appended here
    int stop_signal = SIGTERM;  // on which the program cleans up after itself
    /// Of standard output. The program is ended once it has printed more, and that is `TooLarge`.
    std::optional<std::uint64_t> most_output;
};

/// Names the program if an interrupted kci has to wait for it.
[[nodiscard]] LooseEnd waiting_for(const Command& command);

struct Outcome {
    int status = 0;  // 128 + N after signal N
    std::string out, err;
};

/// Notices the end of any process. Where seccomp or an old kernel denies `pidfd_open`, it looks in /proc instead.
class ProcessWatch {
  public:
    explicit ProcessWatch(int pid);
    [[nodiscard]] bool ends_within(Duration patience) const;

  private:
    int pid_;
    Fd handle_;
};

/// A running program in a session of its own.
class Child {
  public:
    /// The program ends with this object, and with the calling thread if that is killed.
    explicit Child(const Command& command);
    /// The program outlives us, and holds a lock on `identity` for as long as it runs. See `Daemon`.
    Child(const Command& command, const fs::path& identity);
    Child(const Child&) = delete;
    ~Child();

    [[nodiscard]] int pid() const { return pid_; }
    /// The exit status, if the program ends within `patience`.
    std::optional<int> wait_for(Duration patience);
    Outcome wait(const Tick& tick);

  private:
    void spawn(const Command& command, const fs::path& identity);

    int pid_ = -1, stop_signal_ = SIGTERM;
    bool detached_ = false;
    std::optional<std::uint64_t> most_output_;
    std::optional<int> status_;
    std::optional<ProcessWatch> watch_;
    Fd out_, err_;
    LooseEnd loose_end_;
};

Outcome run(const Command& command, const Tick& tick = until_interrupted);
/// Returns standard output, or fails with the command and the end of what it printed.
std::string run_checked(const Command& command, const Tick& tick = until_interrupted);

/// Searches PATH, then the sbin folders that an unprivileged user's PATH lacks.
std::optional<fs::path> find_program(const std::string& name);
fs::path own_executable();
/// Raises this process's limit as far as it may.
void allow_many_open_files();
/// Replaces this process, so that streams, signals and the exit status pass through.
[[noreturn]] void become(const Strings& argv);

}  // namespace kci
