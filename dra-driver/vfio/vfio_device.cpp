#include "vfio/vfio_device.hpp"

#include <fcntl.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <array>
#include <stdexcept>

namespace kci::vfio {
namespace {

// Not zero, which some devices refuse as a queue address.
constexpr std::uint64_t first_bus_address = 2 << 20;

int open_node(const std::string& path) {
    return checked(::open(path.c_str(), O_RDWR | O_CLOEXEC), "cannot open " + path);
}

int open_device(const Fd& container, const Fd& group, const std::string& address) {
    vfio_group_status status = {.argsz = sizeof(status)};
    checked(::ioctl(group.get(), VFIO_GROUP_GET_STATUS, &status), "cannot query the IOMMU group");
    if ((status.flags & VFIO_GROUP_FLAGS_VIABLE) == 0) {
        throw std::runtime_error("another device of the IOMMU group is bound to a kernel driver");
    }
    const int container_descriptor = container.get();
    checked(::ioctl(group.get(), VFIO_GROUP_SET_CONTAINER, &container_descriptor), "cannot attach the IOMMU group");
    checked(::ioctl(container.get(), VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU), "cannot enable the IOMMU");
    return checked(::ioctl(group.get(), VFIO_GROUP_GET_DEVICE_FD, address.c_str()), "cannot open the device");
}

vfio_region_info region_of(const Fd& device, std::uint32_t index) {
    vfio_region_info region = {.argsz = sizeof(region), .index = index};
    checked(::ioctl(device.get(), VFIO_DEVICE_GET_REGION_INFO, &region), "cannot query a device region");
    return region;
}

off_t region_offset(const Fd& device, std::uint32_t index) {
    return static_cast<off_t>(region_of(device, index).offset);
}

std::size_t whole_pages(std::size_t bytes) {
    constexpr std::size_t page = 4096;
    return (bytes + page - 1) / page * page;
}

}  // namespace

std::string group_path(int iommu_group) { return "/dev/vfio/" + std::to_string(iommu_group); }

bool group_in_use(int iommu_group) {
    const int descriptor = ::open(group_path(iommu_group).c_str(), O_RDWR | O_CLOEXEC);
    if (descriptor < 0) return errno == EBUSY;
    ::close(descriptor);
    return false;
}

VfioDevice::VfioDevice(const Location& function, std::size_t register_bytes, std::size_t dma_bytes)
    : dma_(whole_pages(dma_bytes)),
      container_(open_node("/dev/vfio/vfio")),
      group_(open_node(group_path(function.iommu_group))),
      device_(open_device(container_, group_, function.address)),
      registers_(register_bytes == whole_region ? region_of(device_, VFIO_PCI_BAR0_REGION_INDEX).size : register_bytes,
                 device_, region_offset(device_, VFIO_PCI_BAR0_REGION_INDEX)) {
    map_dma();
    enable_bus_mastering();
}

std::uint32_t VfioDevice::read_register(std::size_t offset) const {
    return *reinterpret_cast<volatile std::uint32_t*>(registers_.data() + offset);
}

void VfioDevice::write_register(std::size_t offset, std::uint32_t value) {
    *reinterpret_cast<volatile std::uint32_t*>(registers_.data() + offset) = value;
}

Mapping VfioDevice::map_again() const {
    return {registers_.size(), device_, region_offset(device_, VFIO_PCI_BAR0_REGION_INDEX)};
}

Fd VfioDevice::enable_msi() {
    Fd counter(checked(::eventfd(0, EFD_CLOEXEC), "cannot make an eventfd"));
    // A vfio_irq_set, whose last member has no size, and one descriptor.
    const std::array<std::uint32_t, 6> request{sizeof(request),
                                               VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
                                               VFIO_PCI_MSI_IRQ_INDEX,
                                               0,
                                               1,
                                               static_cast<std::uint32_t>(counter.get())};
    checked(::ioctl(device_.get(), VFIO_DEVICE_SET_IRQS, request.data()), "cannot enable its interrupt");
    return counter;
}

std::uint64_t VfioDevice::bus_address(std::size_t offset) { return first_bus_address + offset; }

void VfioDevice::map_dma() {
    // Huge pages are far quicker to pin. The advice may be refused.
    ::madvise(dma_.data(), dma_.size(), MADV_HUGEPAGE);
    vfio_iommu_type1_dma_map request = {.argsz = sizeof(request),
                                        .flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
                                        .vaddr = reinterpret_cast<std::uintptr_t>(dma_.data()),
                                        .iova = first_bus_address,
                                        .size = dma_.size()};
    const auto action = "cannot pin " + std::to_string(dma_.size() >> 10) + " KiB for DMA (see `ulimit -l`)";
    checked(::ioctl(container_.get(), VFIO_IOMMU_MAP_DMA, &request), action);
}

void VfioDevice::enable_bus_mastering() {
    const off_t offset = region_offset(device_, VFIO_PCI_CONFIG_REGION_INDEX) + PCI_COMMAND;
    std::uint16_t command = 0;
    checked(::pread(device_.get(), &command, sizeof(command), offset), "cannot read the PCI command register");
    command |= PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER;
    checked(::pwrite(device_.get(), &command, sizeof(command), offset), "cannot enable bus mastering");
}

}  // namespace kci::vfio
