#include "guest/bulk_input.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "model/host_links.hpp"

namespace kci {
namespace {

Outcome run_through_ssh(const Guest& guest, const std::string& command, const std::vector<fs::path>& files,
                        const Tick& tick) {
    std::string buffer(MiB, '\0');
    auto file = files.begin();
    Fd opened;
    const auto next = [&]() -> std::string_view {
        for (; file != files.end(); ++file, opened = Fd()) {
            if (!opened) opened = open_file(*file, O_RDONLY);
            if (const auto got = read_some(opened.get(), buffer.data(), buffer.size(), *file))
                return {buffer.data(), got};
        }
        return {};
    };
    return guest.try_run(command, {.more_input = next}, tick);
}

}  // namespace

Outcome run_on_files(const Guest& guest, const std::string& command, const std::vector<fs::path>& files,
                     const std::string& what) {
    const Tick tick = guest.deadline.tick({what});
    // A node that an earlier kci has started has no outbox.
    if (guest.vm.uplink_state() != Vm::UplinkState::running ||
        guest.vm.uplink(guest.deadline)->execute("open-outbox") != true)
        return run_through_ssh(guest, command, files, tick);
    const std::string token = random_hex(outbox_token_digits);
    const fs::path folder = guest.vm.folder() / outbox_folder(token);
    make_private_directory(folder);
    const std::shared_ptr<void> tidy(nullptr, [&](void*) {
        std::error_code goes_with_the_cluster;
        fs::remove_all(folder, goes_with_the_cluster);
    });
    for (std::size_t index = 0; index < files.size(); ++index)
        fs::create_symlink(fs::absolute(files[index]), folder / fmt::format("{:04}", index));
    return guest.try_run(fmt::format("exec <>/dev/tcp/{}/{} && printf {} >&0 || exit\n{}", folder_server_address,
                                     outbox_port, token, command),
                         {}, tick);
}

}  // namespace kci
