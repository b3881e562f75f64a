#include "vm/memory.hpp"

#include <sys/socket.h>

#include <array>

#include "qemu/qemu_command.hpp"
#include "system/zstd_file.hpp"
#include "vm/memory_split.hpp"

namespace kci {
namespace {

/// Gives QEMU one end of a socket pair, under the name "memory", and returns the other.
Fd open_channel(Monitor& monitor) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_errno("create", "a socket pair");
    Fd ours(ends[0]);
    const Fd theirs(ends[1]);
    const timeval patience{.tv_sec = 120};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        ::setsockopt(ours.get(), SOL_SOCKET, option, &patience, sizeof patience);
    const int room = 4 * MiB;
    ::setsockopt(theirs.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    monitor.send("getfd", {{"fdname", "memory"}}, theirs.get());
    return ours;
}

void await_migration(Monitor& monitor, const Deadline& deadline) {
    deadline.until({"QEMU to transfer the VM's memory", {}, 10ms}, [&] {
        const Json migration = monitor.execute("query-migrate");
        const std::string status = text_at(migration, "/status");
        if (status == "failed" || status == "cancelled")
            fail("QEMU could not transfer the VM's memory: {}", text_at(migration, "/error-desc"));
        return status == "completed";
    });
}

Fd begin_saving(Monitor& monitor) {
    monitor.execute("migrate-set-parameters", {{"max-bandwidth", 100 * GiB}});
    Fd channel = open_channel(monitor);
    monitor.execute("migrate", {{"uri", "fd:memory"}});
    return channel;
}

}  // namespace

void save_memory(Monitor& monitor, const fs::path& file, const Deadline& deadline) {
    const Fd channel = begin_saving(monitor);
    compress_stream(channel.get(), file);
    await_migration(monitor, deadline);
}

void save_mappable_memory(Monitor& monitor, const fs::path& file, const fs::path& ram_folder,
                          const std::map<fs::path, PageSet>& changes, const Deadline& deadline) {
    make_private_directory(ram_folder);
    const Fd channel = begin_saving(monitor);
    Compressor rest(file, Compressor::Effort::hardly);
    const auto place_of = [&](const std::string& block) -> BlockPlace {
        const fs::path ram = ram_folder / ram_file(block);
        if (changes.contains(ram)) return {.written = &changes.at(ram)};
        return {is_guest_ram(block) ? ram : fs::path()};
    };
    try {
        split_memory(channel.get(), place_of, [&](std::string_view data) { rest.add(data); });
    } catch (const TransportError&) {
        await_migration(monitor, deadline);  // QEMU knows why
        throw;
    }
    await_migration(monitor, deadline);
    rest.finish();
}

void load_memory(Monitor& monitor, const fs::path& file, const Deadline& deadline) {
    // What an earlier kci saved includes the state of QEMU's own user-mode network, which needs a place to go.
    const bool has_place = !breakage_of([&] {
        monitor.execute("netdev_add", {{"type", "user"}, {"id", "unconnected"}, {"restrict", true}});
    });
    const Fd channel = open_channel(monitor);
    monitor.execute("migrate-incoming", {{"uri", "fd:memory"}});
    decompress_stream(file, channel.get());
    await_migration(monitor, deadline);
    if (has_place) monitor.execute("netdev_del", {{"id", "unconnected"}});
}

void resume(const Vm& vm, const Deadline& deadline) {
    const auto monitor = vm.monitor(deadline);
    monitor->execute("migrate_cancel");
    deadline.until({vm.name() + " to resume", {}, 20ms}, [&] {
        const std::string migration = text_at(monitor->execute("query-migrate"), "/status");
        return includes(Strings{"", "none", "completed", "failed", "cancelled"}, migration);
    });
    monitor->execute("cont");
}

}  // namespace kci
