#include "probe/probe.hpp"

int main(int argc, char** argv) {
    const bool any_kind = std::string_view(argv[0]).ends_with("device-probe");
    return (any_kind ? kci::probe::device_probe : kci::probe::nvme_probe)({argv + 1, argv + argc});
}
