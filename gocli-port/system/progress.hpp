#pragma once

#include <string>
#include <thread>
#include <vector>

#include "system/waiting.hpp"

namespace kci {

/// Progress and remarks go to standard error, so that standard output holds only results.
void note(const std::string& text);
void warn(const std::string& text);

struct Timing {
    std::string phase;
    double seconds;
};

/// The phases that this process has finished, in order.
std::vector<Timing> phase_timings();

/// One timed line, with a spinner on a terminal. It reads as failed unless it is finished or skipped.
class Phase {
  public:
    explicit Phase(std::string title);
    Phase(const Phase&) = delete;
    ~Phase();
    void finish() { mark_ = "✓"; }
    void skip() { mark_ = "-"; }
    /// Shown beside the spinner.
    static void detail(const std::string& text);

  private:
    std::string title_;
    Clock::time_point start_ = Clock::now();
    const char* mark_ = "✗";
    std::jthread spinner_;
};

void in_phase(const std::string& title, const std::function<void()>& work);

}  // namespace kci
