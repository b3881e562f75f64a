#include "suites/pace.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace kci {

Pace::Pace(int least, int most, fs::path statistics)
    : least_(least), most_(most), statistics_(std::move(statistics)), last_(sample(Clock::now())) {}

Pace::Sample Pace::sample(Clock::time_point now) const {
    constexpr std::size_t idle_column = 4, last_column = 8;
    const std::string text = read_file(statistics_);
    const Strings columns = split(text.substr(0, text.find('\n')), ' ');
    Sample taken{now, to_integer(columns.at(idle_column)).value_or(0)};
    for (std::size_t column = 1; column <= last_column; ++column)
        taken.total += to_integer(columns.at(column)).value_or(0);
    return taken;
}

bool Pace::has_room(int running, Clock::time_point now) {
    // A test takes some seconds to show what it costs.
    constexpr auto period = 3s;
    if (running >= least_ && running < most_ && now - last_.at < period) return false;
    const Sample before = std::exchange(last_, sample(now));
    return running < most_ && (running < least_ || (last_.idle - before.idle) * 5 > last_.total - before.total);
}

std::string Estimate::text() const {
    const double seconds = (side_by_side * elapsed + serial * seconds_of_ended) / std::max(ended, 1);
    return fmt::format("about {} min left", std::lround(std::ceil(seconds / 60)));
}

}  // namespace kci
