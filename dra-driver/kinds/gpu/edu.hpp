#pragma once
// A user-space driver for QEMU's `edu` device.

#include "vfio/vfio_device.hpp"

namespace kci::gpu {

inline constexpr vfio::PciId qemu_edu{"0x1234", "0x11e8"};

class Edu {
  public:
    /// One less than its buffer has, since QEMU 7.2 aborts on a transfer that reaches the end.
    static constexpr std::size_t memory_bytes = 4095;

    explicit Edu(const Location& function);

    /// Both move `memory_bytes` by DMA, and wait for the interrupt that ends it.
    void write_memory(const std::string& data);
    std::string read_memory();
    int interrupts() const { return interrupts_; }

  private:
    void transfer(std::uint64_t from, std::uint64_t to, std::uint32_t direction);

    vfio::VfioDevice device_;
    Fd interrupt_;
    int interrupts_ = 0;
};

}  // namespace kci::gpu
