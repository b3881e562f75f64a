#include <random>

#include "kinds/gpu/edu.hpp"
#include "probe/probe.hpp"

namespace kci::probe {
namespace {

std::string drive_gpu(const Location& function) {
    gpu::Edu device(function);
    const bool clean = device.read_memory() == std::string(gpu::Edu::memory_bytes, '\0');
    // New each time, so that what an earlier probe left cannot pass for it.
    std::string pattern(gpu::Edu::memory_bytes, '\0');
    std::minstd_rand random(std::random_device{}());
    for (char& byte : pattern) byte = static_cast<char>(random());
    device.write_memory(pattern);
    if (device.read_memory() != pattern) throw std::runtime_error("its DMA does not read back what it wrote");
    return "dma=ok interrupts=" + std::to_string(device.interrupts()) + " memory=" + (clean ? "clean" : "used");
}

}  // namespace

std::vector<Held> held_gpus() {
    std::vector<Held> held;
    for (const Location& function : vfio::discover(gpu::qemu_edu))
        held.push_back({"gpu", function.address, [=](const Wishes&, std::string&) { return drive_gpu(function); }});
    return held;
}

}  // namespace kci::probe
