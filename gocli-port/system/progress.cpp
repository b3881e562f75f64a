#include "system/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <condition_variable>

#include "base/text.hpp"
#include "system/masking.hpp"

namespace kci {
namespace {

std::mutex terminal;
std::string current_detail;
std::vector<Timing> timings;

bool is_terminal() {
    const char* kind = std::getenv("TERM");
    return ::isatty(STDERR_FILENO) == 1 && kind != nullptr && std::string_view(kind) != "dumb";
}

/// The caller holds `terminal`.
void show(const std::string& text) { std::fputs(((is_terminal() ? "\r\033[K" : "") + text).c_str(), stderr); }

std::size_t terminal_width() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 8 ? size.ws_col : 80;
}

void spin(const std::stop_token& stop, const std::string& title, Clock::time_point start) {
    constexpr std::array frames{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
    std::condition_variable_any pause;
    std::unique_lock lock(terminal);
    for (std::size_t frame = 0; !stop.stop_requested(); ++frame) {
        const auto text = fmt::format("{} ({:.0f} s) {}", title, seconds_since(start), current_detail);
        show(fmt::format(" {} {}", frames[frame % frames.size()], text.substr(0, terminal_width() - 4)));
        pause.wait_for(lock, stop, 100ms, [] { return false; });
    }
}

}  // namespace

void note(const std::string& text) {
    const std::string line = masked(text) + "\n";
    const std::scoped_lock lock(terminal);
    show(line);
}

void warn(const std::string& text) { note("warning: " + text); }

std::vector<Timing> phase_timings() {
    const std::scoped_lock lock(terminal);
    return timings;
}

Phase::Phase(std::string title) : title_(std::move(title)) {
    detail("");
    if (is_terminal()) spinner_ = std::jthread([this](const std::stop_token& stop) { spin(stop, title_, start_); });
}

Phase::~Phase() {
    spinner_ = {};
    const double seconds = seconds_since(start_);
    const std::scoped_lock lock(terminal);
    timings.push_back({title_, seconds});
    show(fmt::format(" {} {} ({:.1f} s)\n", mark_, title_, seconds));
}

void Phase::detail(const std::string& text) {
    const std::scoped_lock lock(terminal);
    current_detail = printable(masked(text));
}

void in_phase(const std::string& title, const std::function<void()>& work) {
    throw_if_interrupted();
    Phase phase(title);
    work();
    phase.finish();
}

}  // namespace kci
