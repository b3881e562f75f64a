#include <fstream>

#include "helpers.hpp"
#include "sharing/folder_server.hpp"

namespace kci {
namespace {

/// A node's side of NFS, with names that its kernel would never send.
struct NfsNode {
    // clang-format off
    enum Operation { getattr = 9, getfh, link, lock, unlock = 14, lookup, lookup_parent, open = 18, putfh = 22,
                     putrootfh = 24, read, remove = 28, rename, savefh = 32, setattr = 34, exchange_id = 42, sequence = 53 };
    // clang-format on
    static constexpr std::uint32_t stale = 70;

    explicit NfsNode(const std::vector<Mount>& mounts) {
        server.share(mounts);
        boot(1);
    }

    void boot(std::uint64_t number) {
        REQUIRE(send(1, XdrWriter().word(exchange_id).wide(number).bytes("node01")) == 0);
        rest.wide();
        client = rest.wide();
    }
    /// The status of the last operation that was done.
    std::uint32_t send(std::uint32_t count, const XdrWriter& operations) {
        XdrWriter header;
        header.word(1).word(0).word(2).word(100003).word(4).word(1).wide(0).wide(0).bytes("").word(1).word(count);
        reply = server.answer(header.message + operations.message).substr(24);
        rest = XdrReader(std::string_view(reply).substr(12));
        return XdrReader(reply).word();
    }
    /// `count` operations on a file. `rest` has the first one's result.
    std::uint32_t call(const std::string& file, const XdrWriter& operations, std::uint32_t count = 1) {
        XdrWriter all;
        all.word(sequence).wide(client).wide(0).word(++serial).wide(0).flag(true).word(putfh).bytes(file);
        all.message += operations.message;
        const std::uint32_t status = send(count + 2, all);
        for (int word = 0; word < 15 && (status == 0 || status == nfs_denied); ++word) rest.word();
        return status;
    }
    static XdrWriter op(Operation operation) { return XdrWriter().word(operation); }
    std::string handle_after(const std::string& file, XdrWriter operation) {
        REQUIRE(call(file, operation.word(getfh), 2) == 0);
        rest.wide();
        return std::string(rest.bytes());
    }
    std::string find(const std::string& folder, const std::string& name) {
        return handle_after(folder, op(lookup).bytes(name));
    }
    std::uint32_t try_stat(const std::string& file) { return call(file, op(getattr).word(0)); }
    std::uint32_t try_read(const std::string& file) { return call(file, op(read).wide(0).wide(0).wide(0).word(100)); }
    /// And cuts it to nothing.
    std::uint32_t try_create(const std::string& folder, const std::string& name) {
        XdrWriter for_writing = op(open).word(0).word(2).word(0).wide(0).bytes("owner");
        return call(folder, for_writing.word(1).word(0).word(1).word(1 << 4).word(8).wide(0).word(0).bytes(name));
    }
    std::uint32_t try_chmod(const std::string& file, int mode) {
        return call(file, op(setattr).wide(0).wide(0).word(2).word(0).word(1 << 1).word(4).word(mode));
    }
    std::uint32_t try_lock(const std::string& file, std::uint64_t start, std::uint64_t length) {
        XdrWriter range = op(lock).word(2).flag(false).wide(start).wide(length);
        return call(file, range.flag(true).word(0).wide(0).wide(0).word(0).wide(0).bytes("owner"));
    }

    FolderServer server;
    std::uint64_t client = 0;
    std::uint32_t serial = 0;
    std::string reply;
    XdrReader rest{""};
};

struct OneShare : ScratchFolder {
    Mount mount{.host = path / "shared", .id = "0123456789abcdef"};
    std::string root = nfs_handle(mount.id, {});
};

struct MountingNode : OneShare, NfsNode {
    MountingNode() : NfsNode({mount}) {
        write_file(path / "shared/deep/file", "inside");
        write_file(path / "secret", "outside", 0600);
    }
    /// As a new uplink, which knows no file's place.
    void share_anew() {
        server.share({});
        server.share({mount});
    }
};

}  // namespace

TEST_CASE_METHOD(MountingNode, "no name and no link leads out of a shared folder") {
    fs::create_symlink(path / "secret", path / "shared/to-file");
    fs::create_symlink(path, path / "shared/to-folder");
    CHECK(handle_after(root, op(lookup_parent)) == root);
    CHECK(call(root, op(lookup).bytes("..")) == EINVAL);
    CHECK(call(root, op(lookup).bytes("../secret")) == EINVAL);
    CHECK(try_create(root, "../made") == EINVAL);
    CHECK(call(find(root, "deep"), op(savefh).word(putfh).bytes(root).word(rename).bytes("file").bytes("../moved"),
               3) == EINVAL);

    const std::string to_file = find(root, "to-file"), to_folder = find(root, "to-folder");
    CHECK(try_read(to_file) == EINVAL);
    CHECK(try_lock(to_file, 0, 1) == EINVAL);
    CHECK(try_create(root, "to-file") == nfs_not_a_file);
    CHECK(try_chmod(to_file, 0777) == 0);
    CHECK(call(to_folder, op(lookup).bytes("secret")) == ENOTDIR);
    CHECK(try_create(to_folder, "made") == ENOTDIR);
    call(to_file, op(savefh).word(putfh).bytes(root).word(link).bytes("twin"), 3);
    CHECK(fs::hard_link_count(path / "secret") == 1);
    CHECK(fs::status(path / "secret").permissions() == fs::perms(0600));
    CHECK(read_file(path / "secret") == "outside");
    CHECK(list_directory(path).size() == 2);
}

TEST_CASE_METHOD(MountingNode, "a link in the place of the folder or of one above it is not followed") {
    fs::rename(path / "shared", path / "away");
    fs::create_symlink(path / "away", path / "shared");
    mount.host = path / GENERATE("shared", "shared/deep");
    share_anew();
    CHECK(try_stat(root) == stale);
}

TEST_CASE_METHOD(MountingNode, "a handle follows its file inside the folder, and no further") {
    const std::string deep = find(root, "deep"), file = find(deep, "file");
    SECTION("into another uplink") { share_anew(); }
    SECTION("when the host renames it") { fs::rename(path / "shared/deep/file", path / "shared/deep/other"); }
    SECTION("when the host moves its folder") { fs::rename(path / "shared/deep", path / "shared/moved"); }
    SECTION("when the host moves it while it is open") {
        REQUIRE(try_create(deep, "file") == 0);
        std::ofstream(path / "shared/deep/file") << "inside";
        fs::rename(path / "shared/deep/file", path / "shared/file");
        fs::remove(path / "shared/deep");
        CHECK(try_stat(file) == 0);
    }
    SECTION("when the name by which it was last found is removed") {
        fs::create_hard_link(path / "shared/deep/file", path / "shared/twin");
        CHECK(find(root, "twin") == file);
        fs::remove(path / "shared/twin");
        CHECK(try_stat(file) == 0);
    }
    CHECK(try_read(file) == 0);
    CHECK_THAT(reply, has_text("inside"));

    const fs::path inner = list_directory(path / "shared").front();
    fs::rename(inner, path / "away");
    fs::create_symlink(path / "away", inner);
    CHECK(try_read(file) == stale);
}

TEST_CASE_METHOD(MountingNode, "the server itself keeps a mount read-only, closed, and free of set-user-ID programs") {
    const std::string file = find(find(root, "deep"), "file");
    CHECK(try_chmod(file, 06755) == 0);
    CHECK(fs::status(path / "shared/deep/file").permissions() == fs::perms(0755));

    server.share({});
    CHECK(try_read(file) == stale);
    mount.read_only = true;
    server.share({mount});
    CHECK(try_read(file) == 0);
    CHECK(try_create(root, "made") == EROFS);
    CHECK(try_chmod(file, 0777) == EROFS);
}

TEST_CASE_METHOD(MountingNode, "the root shows only the NFS export, and a mount only to one who has its id") {
    const std::string top = handle_after(root, op(putrootfh));
    CHECK(top != root);
    CHECK(call(top, op(lookup).bytes("deep")) == ENOENT);
    CHECK(try_create(top, "made") == EACCES);
    CHECK(find(top, mount.id) == root);

    const Mount exported{.host = path / "shared/deep", .node = nfs_export_folder, .id = "fedcba9876543210"};
    server.share({mount, exported});
    const std::string export_root = handle_after(root, op(putrootfh));
    CHECK(try_read(find(export_root, "file")) == 0);
    CHECK(find(export_root, mount.id) == root);
    CHECK(call(root, op(savefh).word(putfh).bytes(export_root).word(rename).bytes("deep").bytes("moved"), 3) == EXDEV);
}

TEST_CASE_METHOD(MountingNode, "a lock holds against another node, for as long as its owner can use it") {
    const std::string file = find(find(root, "deep"), "file");
    REQUIRE(try_lock(file, 100, 10) == 0);
    const StateId held = StateId::read(rest);
    NfsNode other({mount});
    CHECK(other.try_lock(file, 0, 100) == 0);
    CHECK(other.try_lock(file, 109, UINT64_MAX) == nfs_denied);
    CHECK(other.rest.wide() == 100);

    SECTION("until it unlocks") {
        CHECK(call(file, op(unlock).wide(0).wide(0).wide(held.number).wide(0).wide(UINT64_MAX)) == 0);
    }
    SECTION("until it boots") { boot(2); }
    SECTION("until the folder is unmounted") { server.share({}); }
    CHECK(other.try_lock(file, 109, UINT64_MAX) == 0);
}

TEST_CASE_METHOD(MountingNode, "a request that is sent again is done once, and an unknown session is refused") {
    const std::string deep = find(root, "deep");
    CHECK(call(deep, op(remove).bytes("file")) == 0);
    --serial;
    CHECK(call(deep, op(remove).bytes("file")) == 0);
    CHECK(call(deep, op(remove).bytes("file")) == ENOENT);
    CHECK(try_stat("\1 a handle of another server") == stale);
    ++client;
    CHECK(try_stat(root) == nfs_bad_session);
}

}  // namespace kci
