#include "vm/qemu_vm.hpp"

#include "model/ports.hpp"
#include "vm/disk.hpp"
#include "vm/qmp.hpp"

namespace kci {

std::string QemuVm::run_state() const {
    return text_at(Qmp(folder() / "status.sock", 5s).execute("query-status"), "/status");
}

std::unique_ptr<Monitor> QemuVm::connect() const { return std::make_unique<Qmp>(folder() / "qmp.sock", 30s); }

std::unique_ptr<Monitor> QemuVm::uplink(const Deadline& deadline) {
    const fs::path control = folder() / uplink_control_socket, log = folder() / "uplink.log";
    if (!Daemon(uplink_identity_).running()) {
        fs::remove(control);
        uplink_child_.emplace(
            Command{
                .argv = {own_executable(), uplink_command, name()}, .directory = folder().parent_path(), .log = log},
            uplink_identity_);
    }
    std::unique_ptr<Monitor> connection;
    deadline.until({"the uplink of " + name(), {}, 5ms}, [&] {
        if (!Daemon(uplink_identity_).running() && running())
            fail("the uplink of {} has ended:\n{}", name(), indent(last_lines(read_file_or_empty(log), 4)));
        return (connection = std::make_unique<Qmp>(control, 30s)) != nullptr;
    });
    return connection;
}

Vm::UplinkState QemuVm::uplink_state() const {
    if (!fs::exists(folder() / uplink_frame_socket)) return UplinkState::none;
    if (!fs::exists(folder() / uplink_control_socket)) return UplinkState::awaited;
    return Daemon(uplink_identity_).running() ? UplinkState::running : UplinkState::ended;
}

void QemuVm::create_overlay(const std::string& disk, const std::string& backing) const {
    kci::create_overlay(folder() / disk, backing);
}

void QemuVm::start_process(const Strings& argv) {
    Daemon(uplink_identity_).kill();
    for (const char* stale : {"qmp.sock", "status.sock", uplink_frame_socket, uplink_control_socket})
        fs::remove(folder() / stale);
    Command qemu{.argv = argv, .directory = folder().parent_path(), .log = folder() / "qemu.log"};
    // An emulator looks its translations up in a large table all the time, which is faster in huge pages.
    if (std::getenv("GLIBC_TUNABLES") == nullptr) qemu.environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1";
    child_.emplace(std::move(qemu), identity_);
}

void QemuVm::kill_process() {
    // The uplink would end by itself, but its ports must be free when this returns.
    Daemon(uplink_identity_).kill();
    Daemon(identity_).kill();
}

}  // namespace kci
