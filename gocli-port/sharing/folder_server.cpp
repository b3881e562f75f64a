#include "sharing/folder_server.hpp"

#include <sys/socket.h>

#include "system/waiting.hpp"

namespace kci {
namespace {

constexpr std::uint32_t last_fragment = 1U << 31;

std::string receive_exactly(const Fd& connection, std::size_t size) {
    std::string data(size, '\0');
    if (::recv(connection.get(), data.data(), size, MSG_WAITALL) != std::ssize(data)) fail("the connection has ended");
    return data;
}

std::string receive_record(const Fd& connection) {
    std::string record;
    for (std::uint32_t mark = 0; (mark & last_fragment) == 0;) {
        mark = XdrReader(receive_exactly(connection, sizeof mark)).word();
        const std::size_t size = mark & ~last_fragment;
        if (record.size() + size > longest_nfs_message) fail("the call is too long");
        record += receive_exactly(connection, size);
    }
    return record;
}

}  // namespace

void FolderServer::share(const std::vector<Mount>& mounts) {
    const std::scoped_lock lock(guard_);
    NfsExports wanted;
    for (const auto& mount : mounts)
        wanted[mount.id] = exports_.contains(mount.id) ? exports_.at(mount.id) : std::make_shared<NfsExport>(mount);
    for (const auto& [id, was] : exports_) {
        if (!wanted.contains(id)) clients_.forget_mount(id);
    }
    exports_ = std::move(wanted);
}

std::string FolderServer::answer(std::string_view call) {
    constexpr std::uint32_t nfs_program = 100003, nfs_version = 4, compound = 1, reply = 1;
    constexpr std::uint32_t success = 0, no_such_program = 1, other_version = 2, no_such_procedure = 3;
    XdrReader in(call);
    XdrWriter out;
    out.word(in.word()).word(reply).word(0).word(0).bytes("");  // accepted, with an empty verifier
    in.wide();                                                  // "a call", and the version of RPC
    const std::uint32_t program = in.word(), version = in.word(), procedure = in.word();
    for (int credential = 0; credential < 2; ++credential) {
        in.word();
        in.bytes();
    }
    if (program != nfs_program) return out.word(no_such_program).message;
    if (version != nfs_version) return out.word(other_version).word(nfs_version).word(nfs_version).message;
    if (procedure != compound) return out.word(procedure == 0 ? success : no_such_procedure).message;
    const std::scoped_lock lock(guard_);
    return out.word(success).message + answer_nfs(in, exports_, clients_);
}

void FolderServer::serve(const Fd& connection) {
    breakage_of([&] {
        while (true) {
            const std::string reply = answer(receive_record(connection));
            write_all(connection.get(), XdrWriter().word(last_fragment | reply.size()).message + reply, "an answer");
        }
    });
}

}  // namespace kci
