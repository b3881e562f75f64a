#include "lanes/executor.hpp"

#include <thread>
#include "base/error.hpp"

namespace kci {

std::vector<LaneResult> run_lanes(const Lanes& lanes, LaneExecutor& executor) {
    std::size_t started = 0;
    try {
        while (started < lanes.size()) {
            const bool fits = executor.fits(started);
            throw_if_interrupted();
            if (fits) {
                executor.start(started++);
            } else {
                std::this_thread::sleep_for(std::chrono::milliseconds(50));
            }
        }
    } catch (const Interrupted&) {
        // Each running lane sees the signal too.
    }
    std::vector<LaneResult> results;
    for (std::size_t index = 0; index < lanes.size(); ++index) {
        results.push_back(index < started ? executor.result(index)
                                          : LaneResult{.name = lanes[index].name, .optional = lanes[index].optional});
    }
    return results;
}

}  // namespace kci
