#include "system/waiting.hpp"

#include <thread>

#include "base/error.hpp"

namespace kci {
namespace {

/// Unwinds a job whose sibling has failed. Never the error that is reported.
struct Abandoned {};

std::string state_of(const Awaited& awaited, const std::string& last_error) {
    const std::string hint = awaited.hint ? awaited.hint() : "";
    return fmt::format("{}.{}{}", awaited.what, last_error.empty() ? "" : "\nThe last error was: " + last_error,
                       hint.empty() ? "" : "\n" + hint);
}

}  // namespace

Tick time_limit(Duration limit, std::string what) {
    return [deadline = Clock::now() + limit, limit, what = std::move(what)] {
        throw_if_interrupted();
        if (Clock::now() > deadline) fail<TransportError>("{} took more than {} s", what, limit / 1s);
    };
}

std::int64_t unix_time() { return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()); }

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

TimedOut::TimedOut(Duration allowed, std::string awaited)
    : std::runtime_error(fmt::format("timed out after {} s waiting for {}\nKUBEVIRTCI_TIMEOUT allows more seconds.",
                                     allowed / 1s, awaited)),
      state(std::move(awaited)) {}

Deadline Deadline::unless(Tick hopeless) const {
    Deadline stricter = *this;
    stricter.hopeless_.push_back(std::move(hopeless));
    return stricter;
}

Deadline Deadline::renewed(Duration allowed) const {
    Deadline later(allowed);
    later.hopeless_ = hopeless_;
    return lost_ ? later.making_up_for(lost_) : later;
}

Deadline Deadline::making_up_for(std::function<Duration()> lost) const {
    Deadline patient = *this;
    patient.lost_before_ = lost();
    patient.lost_ = std::move(lost);
    return patient;
}

Deadline Deadline::strict() const {
    Deadline fixed = *this;
    fixed.lost_before_.reset();
    return fixed;
}

Duration Deadline::stretch() const {
    return lost_before_ ? std::min(lost_() - *lost_before_, allowed_ * (longest_stretch - 1)) : 0ms;
}

bool Deadline::expired() const { return Clock::now() >= end_ + stretch(); }

void Deadline::check(const Awaited& awaited, const std::string& last_error) const {
    throw_if_interrupted();
    for (const auto& hopeless : hopeless_) hopeless();
    if (expired()) throw TimedOut(allowed_ + stretch(), state_of(awaited, last_error));
}

Tick Deadline::tick(Awaited awaited) const {
    return [deadline = *this, awaited = std::move(awaited)] { deadline.check(awaited, ""); };
}

void Deadline::on_behalf_of(const Awaited& awaited, const std::function<void()>& step) const {
    try {
        step();
    } catch (const TimedOut& inner) {
        throw TimedOut(allowed_ + stretch(),
                       state_of(awaited, "") + "\nThe step under way was waiting for " + inner.state);
    }
}

void Deadline::until(const Awaited& awaited, const std::function<bool()>& done) const {
    std::string last_error;
    while (true) {
        try {
            bool finished = false;
            on_behalf_of(awaited, [&] { finished = done(); });
            if (finished) return;
            last_error.clear();
        } catch (const TransportError& error) {
            last_error = error.what();
        }
        check(awaited, last_error);
        std::this_thread::sleep_for(awaited.interval);
    }
}

void in_parallel(const Deadline& deadline, const std::vector<std::function<void(const Deadline&)>>& jobs) {
    std::exception_ptr first_failure;
    std::atomic<bool> failed = false;
    const Deadline shared = deadline.unless([&] {
        if (failed) throw Abandoned{};
    });
    {
        std::vector<std::jthread> threads;
        threads.reserve(jobs.size());
        for (const auto& job : jobs) {
            threads.emplace_back([&] {
                try {
                    job(shared);
                } catch (...) {
                    if (!failed.exchange(true)) first_failure = std::current_exception();
                }
            });
        }
    }
    if (first_failure) std::rethrow_exception(first_failure);
}

void in_turns(const Deadline& deadline, std::size_t count, std::size_t at_once,
              const std::function<void(const Deadline&, std::size_t)>& job) {
    std::atomic<std::size_t> next = 0;
    const auto take_turns = [&](const Deadline& shared) {
        for (std::size_t index = 0; (index = next++) < count;) {
            if (index >= at_once) shared.tick({"the jobs before it"})();
            job(shared, index);
        }
    };
    in_parallel(deadline, {std::min(count, at_once), take_turns});
}

std::optional<std::string> breakage_of(const std::function<void()>& work) {
    try {
        work();
        return std::nullopt;
    } catch (const Interrupted&) {
        throw;
    } catch (const TimedOut&) {
        throw;
    } catch (const std::exception& error) {
        return error.what();
    }
}

std::optional<std::string> failure_of(const std::function<void()>& work) {
    try {
        return breakage_of(work);
    } catch (const TimedOut& error) {
        return error.what();
    }
}

bool may_be_slowness(const std::exception& error) {
    if (dynamic_cast<const Rebuff*>(&error) != nullptr) return false;
    return dynamic_cast<const TimedOut*>(&error) != nullptr || dynamic_cast<const TransportError*>(&error) != nullptr;
}

}  // namespace kci
