#include "kinds/gpu/edu.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <cstring>
#include <stdexcept>

namespace kci::gpu {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t identification = 0x00, interrupt_status = 0x24, interrupt_acknowledge = 0x64;
constexpr std::size_t dma_source = 0x80, dma_target = 0x88, dma_count = 0x90, dma_command = 0x98;
constexpr std::uint32_t dma_start = 1, dma_to_host = 2, dma_interrupt = 4;
constexpr std::uint64_t own_memory = 0x40000;

}  // namespace

Edu::Edu(const Location& function) : device_(function, page_bytes, 2 * page_bytes), interrupt_(device_.enable_msi()) {
    if ((device_.read_register(identification) & 0xff) != 0xed) throw std::runtime_error("its registers do not answer");
}

void Edu::write_memory(const std::string& data) {
    std::memset(device_.dma().data(), 0, page_bytes);
    data.copy(device_.dma().data(), memory_bytes);
    transfer(vfio::VfioDevice::bus_address(0), own_memory, 0);
}

std::string Edu::read_memory() {
    transfer(own_memory, vfio::VfioDevice::bus_address(page_bytes), dma_to_host);
    return {device_.dma().data() + page_bytes, memory_bytes};
}

void Edu::transfer(std::uint64_t from, std::uint64_t to, std::uint32_t direction) {
    constexpr int patience_ms = 30'000;
    device_.write_register(dma_source, static_cast<std::uint32_t>(from));
    device_.write_register(dma_target, static_cast<std::uint32_t>(to));
    device_.write_register(dma_count, memory_bytes);
    device_.write_register(dma_command, dma_start | direction | dma_interrupt);
    pollfd awaited{interrupt_.get(), POLLIN, 0};
    eventfd_t raised = 0;
    if (::poll(&awaited, 1, patience_ms) != 1 || ::eventfd_read(interrupt_.get(), &raised) != 0)
        throw std::runtime_error("no interrupt ended its DMA");
    interrupts_ += static_cast<int>(raised);
    device_.write_register(interrupt_acknowledge, device_.read_register(interrupt_status));
}

}  // namespace kci::gpu
