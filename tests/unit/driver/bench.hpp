#pragma once
// A node in a temporary folder, with pretend devices.

#include <atomic>
#include <cstdlib>
#include <set>
#include <thread>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "catch.hpp"
#include "core/node.hpp"
#include "kinds/kinds.hpp"
#include "kube/slice.hpp"

namespace kci::driver::test {

template <typename Condition>
bool eventually(Condition condition) {
    for (const auto deadline = Clock::now() + 20s; !condition(); std::this_thread::sleep_for(5ms)) {
        if (Clock::now() > deadline) return false;
    }
    return true;
}

inline Json read_json(const fs::path& file) { return fs::exists(file) ? Json::parse(read_file(file)) : Json(); }

inline Json first_slice(const Config& config, const Devices& devices) {
    return pool_specs(config, driver_name, devices, 1).begin()->second;
}

/// The real NVMe profile, but for the calls that touch a device.
class FakeHardware final : public NvmeProfile {
  public:
    void plug(const std::string& serial, int bus, int group, int numa_node) {
        const std::lock_guard lock(mutex_);
        const std::string address = "0000:0" + std::to_string(bus) + ":00.0";
        slots_[address] = {{address, group, numa_node, "pci0000:00", ++plugs_}, serial};
    }
    void unplug(const std::string& serial) {
        const std::lock_guard lock(mutex_);
        std::erase_if(slots_, [&](const auto& slot) { return slot.second.serial == serial; });
    }
    void set_open(const std::string& serial, bool open) {
        const std::lock_guard lock(mutex_);
        open_[serial] = open;
    }
    Strings erased() {
        const std::lock_guard lock(mutex_);
        return erased_;
    }

    std::vector<Location> discover() override {
        const std::lock_guard lock(mutex_);
        std::vector<Location> functions;
        for (const auto& slot : slots_) functions.push_back(slot.second.function);
        return functions;
    }
    bool in_use(const Device& device) override {
        const std::lock_guard lock(mutex_);
        return open_[device.name];
    }
    Json identify(const Location& location) override {
        const std::lock_guard lock(mutex_);
        const std::string serial = slots_.at(location.address).serial;
        if (open_[serial]) throw std::runtime_error("busy");
        return {{"serial", serial}, {"model", "QEMU NVMe Ctrl"}, {"sizeBytes", 500 << 20}};
    }
    void scrub(const Device& device) override {
        if (erase_fails) throw std::runtime_error("erasing: I/O error");
        ++erases_begun;
        eventually([this] { return !erase_hangs; });
        const std::lock_guard lock(mutex_);
        erased_.push_back(device.name);
    }

    bool erase_fails = false;
    std::atomic<bool> erase_hangs = false;
    std::atomic<int> erases_begun = 0;

  private:
    struct Slot {
        Location function;
        std::string serial;
    };
    std::mutex mutex_;
    std::map<std::string, Slot> slots_;
    std::map<std::string, bool> open_;
    Strings erased_;
    std::uint64_t plugs_ = 0;
};

/// Starts with nvme-0 at 0000:01:00.0 in group 10, and nvme-1 at 0000:02:00.0 in group 11.
struct Bench {
    Bench() {
        // Not under TMPDIR, which may be too long for the path of a socket.
        std::string folder = "/tmp/kci-XXXXXX";
        REQUIRE(::mkdtemp(folder.data()) != nullptr);
        config = {.node_name = "node01", .paths = {folder}};
        write_file(paths().boot_id(), "first-boot\n");
        plug("nvme-0", 1, 10);
        plug("nvme-1", 2, 11);
    }
    Bench(const Bench&) = delete;
    Bench& operator=(const Bench&) = delete;
    ~Bench() { fs::remove_all(paths().root); }

    const Paths& paths() const { return config.paths; }

    void plug(const std::string& serial, int bus, int group, int numa_node = 0) {
        hardware.plug(serial, bus, group, numa_node);
        write_file(paths().vfio() / serial, std::to_string(group));
    }
    void unplug(const std::string& serial) {
        hardware.unplug(serial);
        fs::remove(paths().vfio() / serial);
    }
    void reboot() const {
        write_file(paths().boot_id(), "second-boot\n");
        fs::remove_all(paths().cdi());
    }

    void set_lab(const std::string& name, const std::string& text = "") const {
        write_file(paths().root / "var/lib/kci/lab" / name, text);
    }
    void clear_lab(const std::string& name) const { fs::remove(paths().root / "var/lib/kci/lab" / name); }

    side_channel::DevicesReport report() const {
        return side_channel::decode_devices(read_json(paths().devices_report()), "the report");
    }
    Json reported_devices() const { return read_json(paths().devices_report())["devices"]; }
    Json history() const { return read_json(paths().history_report())["entries"]; }

    /// What a container runtime would find for a CDI name: its edits, or null.
    Json cdi_edits(const std::string& name) const {
        if (!fs::exists(paths().cdi())) return nullptr;
        for (const auto& file : fs::directory_iterator(paths().cdi())) {
            if (file.path().extension() != ".json") continue;
            const Json spec = read_json(file.path());
            for (const Json& device : dig(spec, "/devices")) {
                if (text_at(spec, "/kind") + "=" + text_at(device, "/name") == name) {
                    return device.at("containerEdits");
                }
            }
        }
        return nullptr;
    }

    Config config;
    Profiles profiles = {std::make_shared<FakeHardware>()};
    FakeHardware& hardware = static_cast<FakeHardware&>(*profiles.front());
};

}  // namespace kci::driver::test
