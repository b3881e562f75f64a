#pragma once
// One PCI function opened through VFIO: its registers, and memory that it can reach by DMA.

#include <cstdint>
#include <string>

#include "vfio/discovery.hpp"
#include "vfio/posix.hpp"

namespace kci::vfio {

std::string group_path(int iommu_group);

/// Whether a process has the group open. Asking does not touch the device.
bool group_in_use(int iommu_group);

class VfioDevice {
  public:
    static constexpr std::size_t whole_region = 0;

    /// Maps the first `register_bytes` of BAR 0.
    VfioDevice(const Location& function, std::size_t register_bytes, std::size_t dma_bytes);

    std::uint32_t read_register(std::size_t offset) const;
    void write_register(std::size_t offset, std::uint32_t value);
    /// A second view of the registers.
    Mapping map_again() const;
    std::size_t register_bytes() const { return registers_.size(); }

    /// An eventfd that counts the device's first MSI.
    Fd enable_msi();

    const Mapping& dma() const { return dma_; }
    /// The address at which the device sees byte `offset` of dma().
    static std::uint64_t bus_address(std::size_t offset);

  private:
    void map_dma();
    void enable_bus_mastering();

    // The device closes, and so stops its DMA, before the memory goes.
    Mapping dma_;
    Fd container_;
    Fd group_;
    Fd device_;
    Mapping registers_;
};

}  // namespace kci::vfio
