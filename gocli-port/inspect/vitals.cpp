#include "inspect/vitals.hpp"

#include <sstream>

namespace kci {

Vitals Vitals::of(const Guest& guest, const Tick& tick) {
    return parse(
        guest
            .try_run("stat --file-system --format '%a %S' /; cat /proc/loadavg /proc/meminfo /proc/[0-9]*/stat", {},
                     tick)
            .out);
}

Vitals Vitals::parse(const std::string& said) {
    Vitals vitals;
    std::istringstream lines(said);
    std::uint64_t blocks = 0, block_size = 0;
    lines >> blocks >> block_size >> vitals.load;
    vitals.free_disk = blocks * block_size;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("MemAvailable:"))
            vitals.free_memory = to_integer(split(line, ' ').at(1)).value_or(0) * KiB;
        const auto open = line.find(" ("), close = line.rfind(") ");
        if (open == line.npos || close == line.npos || close < open || line[close + 2] == 'Z') continue;
        vitals.process_states[line.substr(open + 2, close - open - 2)] = line[close + 2];
    }
    return vitals;
}

}  // namespace kci
