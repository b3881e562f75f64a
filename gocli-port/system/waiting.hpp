#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/interrupt.hpp"

namespace kci {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Duration = std::chrono::milliseconds;

/// A tick that fails with "<what> took more than ..." once `limit` has passed.
Tick time_limit(Duration limit, std::string what);

std::int64_t unix_time();
double seconds_since(Clock::time_point start);

struct Awaited {
    std::string what;
    std::function<std::string()> hint;  // asked only on a timeout
    Duration interval = 250ms;
};

/// The time allowed has run out. Not an `Error`, because it does not say that anything is broken.
struct TimedOut : std::runtime_error {
    TimedOut(Duration allowed, std::string awaited);
    std::string state;  // kept apart, so that an enclosing wait can tell it after its own
};

/// When waiting must end: at a moment, or as soon as it is hopeless. It never changes, so copies may go anywhere.
class Deadline {
  public:
    explicit Deadline(Duration allowed) : allowed_(allowed), end_(Clock::now() + allowed) {}

    /// This deadline, with one more check that throws when no wait can succeed any more.
    [[nodiscard]] Deadline unless(Tick hopeless) const;
    /// This deadline, put off by as much as `lost` grows from now on, to at most `longest_stretch` times its length.
    [[nodiscard]] Deadline making_up_for(std::function<Duration()> lost) const;
    /// This deadline, which is not put off. Those that are renewed from it are.
    [[nodiscard]] Deadline strict() const;
    /// The same checks, with time that starts now.
    [[nodiscard]] Deadline renewed(Duration allowed) const;
    [[nodiscard]] bool expired() const;

    static constexpr int longest_stretch = 10;

    [[nodiscard]] Tick tick(Awaited awaited) const;
    /// Runs `step`, which has waits of its own. If time runs out in one of them, the error names `awaited` first.
    void on_behalf_of(const Awaited& awaited, const std::function<void()>& step) const;
    /// Polls until `done`. A `TransportError` counts as "not yet".
    void until(const Awaited& awaited, const std::function<bool()>& done) const;

  private:
    void check(const Awaited& awaited, const std::string& last_error) const;

    [[nodiscard]] Duration stretch() const;

    Duration allowed_;
    Clock::time_point end_;
    std::vector<Tick> hopeless_;
    std::function<Duration()> lost_;
    std::optional<Duration> lost_before_;  // nothing if it is strict
};

/// Runs the jobs at once. The first failure ends the waits of the others and is rethrown.
void in_parallel(const Deadline& deadline, const std::vector<std::function<void(const Deadline&)>>& jobs);
/// Likewise for the indices below `count`, in their order and up to `at_once` at a time. None starts after a failure.
void in_turns(const Deadline& deadline, std::size_t count, std::size_t at_once,
              const std::function<void(const Deadline&, std::size_t)>& job);

/// What is broken, if `work` fails. Being out of time or interrupted is no answer to that, and passes through.
std::optional<std::string> breakage_of(const std::function<void()>& work);
/// For reports, in which a part that is too slow is one more finding. Only an interruption passes through.
std::optional<std::string> failure_of(const std::function<void()>& work);

/// Whether a slow host alone may have caused the error. It then proves nothing, and more work would only add to it.
bool may_be_slowness(const std::exception& error);

}  // namespace kci
