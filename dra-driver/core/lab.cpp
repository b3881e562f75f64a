#include "core/lab.hpp"

#include <sys/stat.h>

#include <stdexcept>

#include "base/files.hpp"
#include "core/log.hpp"

namespace kci::driver {

bool Lab::is_asked_for(Defect defect) const {
    std::error_code ignored;
    return std::filesystem::exists(paths_.faults() / ("defect-" + name_of(defect)), ignored);
}

bool Lab::has_failed(const std::string& name) const {
    std::error_code ignored;
    return std::filesystem::exists(paths_.failed() / name, ignored) && !has(Defect::ignores_failure);
}

std::string Lab::broken_since(const std::string& name) const {
    struct stat status = {};
    return ::stat((paths_.failed() / (name + side_channel::broken_suffix)).c_str(), &status) == 0
               ? time_text(status.st_mtime)
               : "";
}

Json Lab::traits() const {
    const std::string text = read_file_or_empty(paths_.traits());
    return text.empty() ? Json() : Json::parse(text);
}

void Lab::suffer_fault(const std::string& call, const std::stop_token& stop,
                       const std::function<bool()>& given_up) const {
    const auto start = Clock::now();
    ChangeSignal::Listener listener(changes_);
    for (;;) {
        const auto [error, delay_seconds] = fault(call);
        if (error) throw std::runtime_error("injected fault: " + call + " error");
        const auto remaining = start + std::chrono::ceil<Clock::duration>(delay_seconds * 1s) - Clock::now();
        if (remaining <= 0s) return;
        listener.wait(stop, std::min<Clock::duration>(remaining, 1s));
        if (stop.stop_requested() || given_up()) throw std::runtime_error("injected fault: " + call + " delay");
    }
}

side_channel::Fault Lab::fault(const std::string& call) const {
    const auto file = paths_.faults() / call;
    if (const auto parsed = side_channel::parse_fault(read_file_or_empty(file))) return *parsed;
    log("ignoring {}: expected 'error' or 'delay <seconds>'", file.string());
    return {};
}

}  // namespace kci::driver
