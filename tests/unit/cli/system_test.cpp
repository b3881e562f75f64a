#include <archive.h>
#include <archive_entry.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "base/digest.hpp"
#include "helpers.hpp"
#include "system/archive.hpp"
#include "system/daemon.hpp"
#include "system/download.hpp"
#include "system/guarded_child.hpp"

namespace kci {
namespace {

bool deny_pidfd_open() {
    std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{rules.size(), rules.data()};
    return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 && ::syscall(SYS_pidfd_open, ::getpid(), 0) < 0;
}

/// Runs `check` in a process of its own, because a seccomp filter cannot be lifted.
bool holds_without_pidfd(const std::function<bool()>& check) {
    const int pid = ::fork();
    if (pid == 0) {
        std::signal(SIGALRM, SIG_DFL);
        ::alarm(20);
        try {
            ::_exit(deny_pidfd_open() && check() ? 0 : 1);
        } catch (...) {
            ::_exit(2);
        }
    }
    int status = -1;
    ::waitpid(pid, &status, 0);
    return status == 0;
}

void write_compressed(const fs::path& file, int filter, const std::string& content) {
    const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_write_add_filter(writer.get(), filter);
    archive_write_set_format_raw(writer.get());
    archive_write_open_filename(writer.get(), file.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_write_header(writer.get(), entry.get());
    archive_write_data(writer.get(), content.data(), content.size());
    REQUIRE(archive_write_close(writer.get()) == ARCHIVE_OK);
}

std::string decompressed(const fs::path& file) {
    Decompressor input(file);
    std::string content;
    for (auto piece = input.next(); !piece.empty(); piece = input.next()) content += piece;
    return content;
}

}  // namespace

TEST_CASE_METHOD(ScratchFolder, "writing a file leaves the user's file of a similar name alone") {
    write_file(path / "disk.partial", "the user's");
    write_file(path / "disk", "ours");
    { const StagedFile abandoned(path / "disk"); }
    CHECK(list_directory(path) == std::vector{path / "disk", path / "disk.partial"});
    CHECK(read_file_or_empty(path / "disk.partial") == "the user's");
}

TEST_CASE_METHOD(ScratchFolder, "two writers of one file each replace it whole") {
    StagedFile slow(path / "config");
    write_file(slow.path(), "slow");
    write_file(path / "config", "quick");
    CHECK(read_file(path / "config") == "quick");
    slow.commit(0600);
    CHECK(read_file(path / "config") == "slow");
}

TEST_CASE_METHOD(ScratchFolder, "a file with the longest possible name can be written") {
    const fs::path file = path / std::string(255, 'n');
    write_file(file, "content");
    CHECK(read_file(file) == "content");
}

TEST_CASE_METHOD(ScratchFolder, "a download appears only if its checksum matches") {
    write_file(path / "source", "content");
    const std::string url = "file://" + (path / "source").string();
    CHECK_THROWS_WITH(download(url, sha256("other"), path / "copy", MiB), has_text("wrong checksum"));
    CHECK(list_directory(path) == std::vector{path / "source"});
    download(url, sha256("content"), path / "copy", MiB);
    CHECK(read_file(path / "copy") == "content");
}

TEST_CASE("a child's end is seen where pidfd_open is denied") {
    CHECK(holds_without_pidfd([] {
        Child running({.argv = {"sleep", "30"}});
        return !running.wait_for(20ms) && run({.argv = {"sh", "-c", "exit 7"}}).status == 7;
    }));
}

TEST_CASE_METHOD(ScratchFolder, "a daemon is killed where pidfd_open is denied") {
    const Daemon daemon(path / "identity");
    const Child process({.argv = {"sleep", "30"}}, path / "identity");
    REQUIRE(daemon.running());
    CHECK(holds_without_pidfd([&] {
        daemon.kill();
        return !daemon.running();
    }));
}

TEST_CASE("a guarded program ends with its owner where pidfd_open is denied") {
    Child owner({.argv = {"sleep", "0.3"}}), guarded({.argv = {"sleep", "30"}});
    CHECK(holds_without_pidfd([&] {
        return served_as_watcher(
            {"watch-over", std::to_string(owner.pid()), std::to_string(guarded.pid()), random_hex(16)});
    }));
    CHECK(guarded.wait_for(10s) == 128 + SIGTERM);
}

TEST_CASE_METHOD(ScratchFolder, "a file is read the same whatever its compression") {
    const int filter = GENERATE(ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ,
                                ARCHIVE_FILTER_ZSTD);
    const std::string content = random_hex(4096) + std::string(MiB, 'x');
    write_compressed(path / "file", filter, content);
    CHECK(sha256(decompressed(path / "file")) == sha256(content));
    if (filter == ARCHIVE_FILTER_NONE) return;
    fs::resize_file(path / "file", fs::file_size(path / "file") / 2);
    CHECK_THROWS_WITH(decompressed(path / "file"), has_text("cannot unpack"));
}

TEST_CASE_METHOD(ScratchFolder, "an empty file decompresses to nothing") {
    write_file(path / "file", "");
    CHECK(decompressed(path / "file").empty());
}

}  // namespace kci
