#include "image/build_guest.hpp"

#include "base/error.hpp"
#include "qemu/qemu_command.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"
#include "vm/emulator_fault.hpp"

namespace kci {

void run_build_guest(const fs::path& folder, const HostFacts& host, const Strings& disks,
                     const std::function<void()>& make_root_disk) {
    Strings all_disks{"provider.qcow2"};
    append(all_disks, disks);
    Command command{.argv = {host.qemu}, .directory = folder};
    append(command.argv, provisioning_arguments(host, all_disks));
    const auto console = [&] { return read_file_or_empty(folder / "console.log"); };
    boot_despite_emulator_faults("the image build's guest", [&] {
        for (const char* stale : {"provider.qcow2", "console.log"}) fs::remove(folder / stale);
        make_root_disk();
        const Tick limit = time_limit(30min, "the image build's guest");
        run_checked(command, [&] {
            limit();
            require_no_emulator_fault(host.accel, console());
            Phase::detail(last_lines(console(), 1));
        });
        require_no_emulator_fault(host.accel, console());
        if (!contains(console(), "kci: provisioned"))
            fail("the guest did not finish the node image. Its console ends:\n{}", indent(last_lines(console(), 15)));
    });
}

}  // namespace kci
