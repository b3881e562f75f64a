#include "helpers.hpp"
#include "sharing/folder_server.hpp"

namespace kci {
namespace {

/// A node's side of NFS, with names that its kernel would never send.
struct NfsClient : ScratchFolder {
    enum Procedure { getattr = 1, setattr, lookup, read = 6, create = 8, rename = 14, link };
    static constexpr std::uint32_t stale = 70;

    NfsClient() {
        write_file(path / "shared/deep/file", "inside");
        write_file(path / "secret", "outside", 0600);
        server->share({mount});
    }

    /// The status. What follows it is in `rest`.
    std::uint32_t call(Procedure procedure, const XdrWriter& arguments) {
        XdrWriter header;
        header.word(1).word(0).word(2).word(100003).word(3).word(procedure).wide(0).wide(0);
        reply = server->answer(header.message + arguments.message).substr(24);
        return (rest = XdrReader(reply)).word();
    }
    static XdrWriter in(const std::string& folder, const std::string& name) {
        return XdrWriter().bytes(folder).bytes(name);
    }
    std::string find(const std::string& folder, const std::string& name) {
        REQUIRE(call(lookup, in(folder, name)) == 0);
        return std::string(rest.bytes());
    }
    std::uint32_t try_read(const std::string& file) { return call(read, XdrWriter().bytes(file).wide(0).word(100)); }
    std::uint32_t try_create(const std::string& folder, const std::string& name) {
        return call(create, in(folder, name).word(0).wide(0).word(0).word(1).wide(0).wide(0));  // and cut it to nothing
    }
    std::uint32_t try_chmod(const std::string& file, int mode) {
        return call(setattr, XdrWriter().bytes(file).word(1).word(mode).wide(0).word(0).wide(0).word(0));
    }

    Mount mount{.host = path / "shared", .id = "0123456789abcdef"};
    std::unique_ptr<FolderServer> server = std::make_unique<FolderServer>();
    std::string root = nfs_handle(mount, {}), reply;
    XdrReader rest{""};
};

}  // namespace

TEST_CASE_METHOD(NfsClient, "no name and no link leads out of a shared folder") {
    fs::create_symlink(path / "secret", path / "shared/to-file");
    fs::create_symlink(path, path / "shared/to-folder");
    CHECK(find(root, "..") == root);
    CHECK(call(lookup, in(root, "../secret")) == EINVAL);
    CHECK(try_create(root, "../made") == EINVAL);
    CHECK(call(rename, in(find(root, "deep"), "file").bytes(root).bytes("../moved")) == EINVAL);

    const std::string to_file = find(root, "to-file"), to_folder = find(root, "to-folder");
    CHECK(try_read(to_file) == EINVAL);
    CHECK(try_create(root, "to-file") == EINVAL);
    CHECK(try_chmod(to_file, 0777) == 0);
    CHECK(call(lookup, in(to_folder, "secret")) == ENOTDIR);
    CHECK(try_create(to_folder, "made") == ENOTDIR);
    call(link, XdrWriter().bytes(to_file).bytes(root).bytes("twin"));
    CHECK(fs::hard_link_count(path / "secret") == 1);
    CHECK(fs::status(path / "secret").permissions() == fs::perms(0600));
    CHECK(read_file(path / "secret") == "outside");
    CHECK(list_directory(path).size() == 2);
}

TEST_CASE_METHOD(NfsClient, "a link in the place of the folder or of one above it is not followed") {
    fs::rename(path / "shared", path / "away");
    fs::create_symlink(path / "away", path / "shared");
    mount.host = path / GENERATE("shared", "shared/deep");
    (server = std::make_unique<FolderServer>())->share({mount});
    CHECK(call(getattr, XdrWriter().bytes(root)) == stale);
}

TEST_CASE_METHOD(NfsClient, "a handle follows its file inside the folder, and no further") {
    const std::string deep = find(root, "deep"), file = find(deep, "file");
    SECTION("into another uplink") { (server = std::make_unique<FolderServer>())->share({mount}); }
    SECTION("when the host renames it") { fs::rename(path / "shared/deep/file", path / "shared/deep/other"); }
    SECTION("when the host moves its folder") { fs::rename(path / "shared/deep", path / "shared/moved"); }
    SECTION("when the name by which it was last found is removed") {
        fs::create_hard_link(path / "shared/deep/file", path / "shared/twin");
        CHECK(find(root, "twin") == file);
        fs::remove(path / "shared/twin");
        CHECK(call(getattr, XdrWriter().bytes(file)) == 0);
    }
    CHECK(try_read(file) == 0);
    CHECK_THAT(reply, has_text("inside"));

    const fs::path inner = list_directory(path / "shared").front();
    fs::rename(inner, path / "away");
    fs::create_symlink(path / "away", inner);
    CHECK(try_read(file) == stale);
}

TEST_CASE_METHOD(NfsClient, "the server itself keeps a mount read-only, closed, and free of set-user-ID programs") {
    const std::string file = find(find(root, "deep"), "file");
    CHECK(try_chmod(file, 06755) == 0);
    CHECK(fs::status(path / "shared/deep/file").permissions() == fs::perms(0755));

    server->share({});
    CHECK(try_read(file) == stale);
    mount.read_only = true;
    server->share({mount});
    CHECK(try_read(file) == 0);
    CHECK(try_create(root, "made") == EROFS);
    CHECK(try_chmod(file, 0777) == EROFS);
}

}  // namespace kci
