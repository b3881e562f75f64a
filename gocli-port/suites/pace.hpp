#pragma once

#include "base/files.hpp"
#include "system/waiting.hpp"

namespace kci {

/// Says when one more test may start. Most tests only wait, and some keep the nodes busy, so beyond `least` it looks
/// whether the host has had time to spare.
class Pace {
  public:
    Pace(int least, int most, fs::path statistics = "/proc/stat");
    /// Ask only when a test is ready to start.
    bool has_room(int running, Clock::time_point now = Clock::now());

  private:
    struct Sample {
        Clock::time_point at;
        std::int64_t idle = 0, total = 0;
    };
    [[nodiscard]] Sample sample(Clock::time_point now) const;

    int least_, most_;
    fs::path statistics_;
    Sample last_;
};

/// Guesses from the tests that have ended how long the others will take.
struct Estimate {
    int side_by_side = 0, serial = 0;  // tests that are left
    int ended = 0;
    double seconds_of_ended = 0, elapsed = 0;

    /// Such as "about 12 min left".
    [[nodiscard]] std::string text() const;
};

}  // namespace kci
