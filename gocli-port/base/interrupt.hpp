#pragma once

#include <functional>
#include <memory>
#include <string>

namespace kci {

/// Turns SIGINT, SIGTERM and SIGHUP into an `Interrupted` exception at the next check, so that clean-up runs.
void catch_interrupts();
void throw_if_interrupted();
/// Sleeps until one of those signals has come, and returns its number.
int await_interrupt();

/// While one exists, a signal does not end the program before it has unwound.
using LooseEnd = std::shared_ptr<const std::string>;
/// `tidying` completes the sentence "kci is still ...".
[[nodiscard]] LooseEnd loose_end(std::string tidying);
/// Null if there is none.
LooseEnd newest_loose_end();

/// Called several times a second by whatever blocks. It throws to abandon the work.
using Tick = std::function<void()>;
inline const Tick until_interrupted = throw_if_interrupted;

/// While one exists, clean-up is not cut short by a further signal.
class Uninterruptible {
  public:
    explicit Uninterruptible(std::string tidying);
    Uninterruptible(const Uninterruptible&) = delete;
    ~Uninterruptible();

  private:
    LooseEnd loose_end_;
};

}  // namespace kci
