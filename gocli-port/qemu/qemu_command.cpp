#include "qemu/qemu_command.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "model/addressing.hpp"
#include "model/ports.hpp"
#include "qemu/pcie_tree.hpp"

namespace kci {
namespace {

constexpr int functions_per_slot = 8;

std::string accel_option(Accel accel) { return accel == Accel::kvm ? "kvm" : "tcg,thread=multi"; }

const char* virtio_notification(const Machine& machine) { return machine.avoids_mmio ? ",modern-pio-notify=on" : ""; }

}  // namespace

Strings QemuCommand::build(const std::function<void()>& add_devices) {
    add_board();
    add_numa_nodes(*this, machine_);
    add_boot();
    add_network();
    add_devices();
    if (machine_.display) add("-device", "VGA,bus=pcie.0,addr={:x}", slot_of("vga", 1));
    if (launch_.serves_display) add("-vnc", "unix:{}/{}", node_name(node()), port_socket(display_port.name));
    if (launch_.restoring) add("-incoming", "defer");
    append(words_, machine_.qemu_arguments);
    return std::move(words_);
}

PciPlace QemuCommand::place(const std::string& name, const PciPlace& usual) {
    if (layout_.contains(name)) return layout_.at(name);
    for (const auto& [other, taken] : layout_) {
        if (taken.bus == usual.bus && taken.slot == usual.slot && taken.function == usual.function)
            fail("{} and {} both need the PCI slot {:x} of {}", other, name, usual.slot, usual.bus);
    }
    return layout_[name] = usual;
}

void QemuCommand::add_root_port(const std::string& name, int slot, int index) {
    const int numa_nodes = machine_.numa_nodes;
    const PciPlace port = place(name, {slot, index / numa_nodes, slot * functions_per_slot + index,
                                       numa_nodes == 1 ? "pcie.0" : fmt::format("numa{}", index % numa_nodes)});
    add("-device", "pcie-root-port,id={},bus={},addr={:x}.{},multifunction=on,chassis={},slot={},io-reserve=0", name,
        port.bus, port.slot, port.function, port.slot, port.number);
}

void QemuCommand::add_ram(const std::string& block, std::uint64_t bytes) {
    if (!launch_.mapped) return add("-object", "memory-backend-ram,id={},size={}M", block, bytes / MiB);
    add("-object", "memory-backend-file,id={},size={}M,share=off,mem-path={}/{}", block, bytes / MiB, node_name(node()),
        ram_file(block));
}

void QemuCommand::add_raw_disk(const std::string& name, const fs::path& file, std::string_view more) {
    add("-blockdev", "driver=raw,node-name={},discard=unmap,file.driver=file,file.filename={}{}", name, file.string(),
        more);
}

void QemuCommand::add_board() {
    append(words_, {"-nodefaults", "-no-user-config", "-display", "none", "-S"});
    add("-name", "kci-{}-{}", launch_.cluster_name, node_name(node()));
    add("-qmp", "unix:{}/qmp.sock,server=on,wait=off", node_name(node()));
    add("-qmp", "unix:{}/status.sock,server=on,wait=off", node_name(node()));  // answers while the first is in use
    add("-machine", "{},kernel-irqchip=split,sata=off,smbus=off,smm=off,vmport=off", machine_.type);
    add("-accel", "{}", accel_option(machine_.accel));
    add("-cpu", "{}{}", machine_.cpu_model, machine_.avoids_mmio ? ",+x2apic" : "");
    add("-smp", "{},sockets={},cores={},threads=1", machine_.cpus, machine_.numa_nodes,
        machine_.cpus / machine_.numa_nodes);
    add("-m", "{}M", machine_.memory / MiB);
    if (launch_.mapped && !machine_.has_numa_nodes()) {
        add_ram("pc.ram", machine_.memory);  // the name that QEMU gives it otherwise
        add("-machine", "memory-backend=pc.ram");
    }
    // PCIe's own hot-plug also works behind NUMA expanders, which ACPI's does not.
    add("-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off");
    add("-device", "intel-iommu,intremap=on,caching-mode=on{}{}", machine_.avoids_mmio ? ",eim=on" : "",
        machine_.iommu_address_bits == 0 ? "" : fmt::format(",aw-bits={}", machine_.iommu_address_bits));
    add("-device", "vmgenid");
    add("-device", "virtio-rng-pci,addr={:x}", slot_of("rng", 5));
    add("-device", "intel-hda,addr={:x}", slot_of("hda", 6));
    add("-device", "ich9-intel-hda,addr={:x}", slot_of("ich9-hda", 7));
    if (!machine_.ac97) return;
    add("-audiodev", "none,id=silence");
    add("-device", "AC97,audiodev=silence,addr={:x}", slot_of("ac97", 0xf));
}

void QemuCommand::add_boot() {
    add("-kernel", "{}/vmlinuz", launch_.image);
    add("-initrd", "{}", launch_.initrd);
    add("-append", "{}", join(machine_.kernel_arguments, " "));
    // systemd takes this as a line of tmpfiles.d.
    if (!launch_.added_key.empty())
        add("-smbios", "type=11,value=io.systemd.credential.binary:tmpfiles.extra={}",
            base64_encode("f+ /etc/ssh/authorized_keys 0644 - - - " + launch_.added_key));
    add("-chardev", "file,id=console,path={}/console.log,append=on", node_name(node()));
    add("-serial", "chardev:console");
    add("-blockdev", "driver=qcow2,node-name=root,discard=unmap,file.driver=file,file.filename={}/root.qcow2",
        node_name(node()));
    add("-device", "virtio-blk-pci,drive=root,bus=pcie.0,addr={:x}{}", slot_of("root", 2),
        virtio_notification(machine_));
}

void QemuCommand::add_network() {
    for (int segment = 0; segment <= machine_.secondary_nics; ++segment) {
        std::string where = fmt::format("bus=pcie.0,addr={:x}{}", slot_of("eth0", 3), virtio_notification(machine_));
        if (segment > 0) {
            where = fmt::format("bus=nic-port{}", segment);
            add_root_port(fmt::format("nic-port{}", segment), 9, segment - 1);
        }
        add("-netdev", "stream,id=eth{},server=off,addr.type=unix,addr.path={}", segment,
            hub_socket(launch_.node, segment));
        add("-device", "virtio-net-pci,netdev=eth{},mac={},romfile=,{}", segment,
            nic_mac(launch_.node, segment, machine_.secondary_nics), where);
    }
    if (machine_.card_network) {
        add("-netdev", "stream,id=cards,server=off,addr.type=unix,addr.path={}",
            hub_socket(launch_.node, Machine::card_segment));
        add("-netdev", "hubport,id=cards-link,hubid=0,netdev=cards");
        add("-netdev", "hubport,id=cards-sink,hubid=0");  // or frames would queue while no card takes them
    }
    add("-netdev", "stream,id=uplink,server=on,addr.type=unix,addr.path={}/{}", node_name(node()), uplink_frame_socket);
    add("-device", "virtio-net-pci,netdev=uplink,mac={},romfile=,bus=pcie.0,addr={:x}{}", uplink_mac(launch_.node),
        slot_of("uplink", 4), virtio_notification(machine_));
}

Strings hub_arguments(const std::string& cluster_name) {
    return {"-nodefaults", "-no-user-config",
            "-display",    "none",
            "-machine",    "none",
            "-name",       fmt::format("kci-{}-hub", cluster_name),
            "-qmp",        "unix:hub/qmp.sock,server=on,wait=off"};
}

Strings provisioning_arguments(const HostFacts& host, const Strings& disks) {
    const std::string kernel_arguments =
        "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check init_on_alloc=0 "
        "systemd.unit=kci-provision.service";
    Strings words{"-nodefaults", "-no-user-config", "-display", "none", "-no-reboot", "-name", "kci-image-build"};
    append(words, {"-machine", "q35", "-accel", accel_option(host.accel), "-cpu", cpu_model_for(host, false)});
    append(words, {"-smp", "2", "-m", "2G", "-device", "virtio-rng-pci", "-serial", "file:console.log"});
    append(words, {"-kernel", "vmlinuz-cloud", "-initrd", "initrd-cloud", "-append", kernel_arguments});
    for (const auto& disk : disks) {
        append(words, {"-drive", fmt::format("if=virtio,cache=unsafe,discard=unmap,format={},file={}",
                                             disk.ends_with(".qcow2") ? "qcow2" : "raw", disk)});
    }
    return words;
}

std::string hub_socket(int node, int segment) {
    return fmt::format("{}/{}-eth{}.sock", hub_name, node_name(node), segment);
}

}  // namespace kci
