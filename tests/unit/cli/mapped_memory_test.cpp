#include <fcntl.h>

#include <set>

#include "helpers.hpp"
#include "store/packed_folder.hpp"
#include "system/sparse_file.hpp"
#include "vm/memory.hpp"
#include "vm/qemu_vm.hpp"

using namespace kci;

TEST_CASE_METHOD(ScratchFolder, "the real QEMU maps the memory that it has saved, and never writes to that file") {
    const Deadline deadline(120s);
    const auto start = [&](QemuVm& vm, const Strings& more) {
        Strings argv =
            split("qemu-system-x86_64 -nodefaults -display none -accel tcg -machine q35 -m 64M -S -qmp", ' ');
        argv.push_back(fmt::format("unix:{}/qmp.sock,server=on,wait=off", vm.name()));
        append(argv, more);
        vm.launch(argv);
        return vm.monitor(deadline);
    };
    const auto word_at = [](Monitor& monitor, const char* address) {
        return split(scalar_text(monitor.execute("human-monitor-command",
                                                 {{"command-line", fmt::format("xp /1wx {}", address)}})),
                     ' ')
            .back();
    };
    QemuVm saved(path / "saved"), restored(path / "restored"), copy(path / "copy");
    const std::shared_ptr<void> end_both(nullptr, [&](void*) {
        saved.kill();
        restored.kill();
        copy.kill();
    });
    const auto before = start(saved, {"-device", "loader,addr=0x2000004,data=0xfeedface,data-len=4"});
    save_mappable_memory(*before, path / "rest.zst", path, {}, deadline);
    CHECK(fs::file_size(path / "pc.ram.map") == 64 * MiB);
    CHECK(disk_usage(path / "pc.ram.map") < MiB);
    const std::string checksum = quick_checksum(path / "pc.ram.map");

    const Strings mapping{"-object",   "memory-backend-file,id=pc.ram,size=64M,share=off,mem-path=pc.ram.map",
                          "-machine",  "memory-backend=pc.ram",
                          "-incoming", "defer"};
    const auto after = start(restored, mapping);
    load_memory(*after, path / "rest.zst", deadline);
    CHECK(word_at(*after, "0x2000004") == "0xfeedface");
    after->execute("cont");
    deadline.until({"the firmware's first interrupt vector"}, [&] { return word_at(*after, "0") != "0x00000000"; });

    // A second save holds only what the firmware has written.
    after->execute("stop");
    const PageSet written = written_pages(restored.pid().value(), path / "pc.ram.map").value();
    CHECK((written.front() && !written.at(0x2000)));
    save_mappable_memory(*after, path / "changes.zst", path, {{path / "pc.ram.map", written}}, deadline);
    const auto third = start(copy, mapping);
    load_memory(*third, path / "changes.zst", deadline);
    const auto whole_memory = [&](Monitor& monitor) {
        monitor.execute("pmemsave", {{"val", 0}, {"size", 64 * MiB}, {"filename", "dump"}});
        return quick_checksum(path / "dump");
    };
    CHECK(whole_memory(*third) == whole_memory(*after));
    CHECK(quick_checksum(path / "pc.ram.map") == checksum);
}

TEST_CASE_METHOD(ScratchFolder,
                 "a checksum sees every byte and its place, and no difference between zeros and a hole") {
    const auto checksum = [&](std::uint64_t at, const std::string& data) {
        create_sparse_file(path / "file", MiB + 5);
        write_at(open_file(path / "file", O_WRONLY), at, data, "file");
        return quick_checksum(path / "file");
    };
    const std::set sums{checksum(0, ""), checksum(0, "a"), checksum(0, "b"), checksum(4096, "a"),
                        checksum(MiB + 4, "a")};
    CHECK(sums.size() == 5);
    CHECK(checksum(0, std::string(MiB, '\0') + "a") == checksum(MiB, "a"));
}

TEST_CASE_METHOD(ScratchFolder, "a packed folder comes back with its bytes, holes and modes") {
    const fs::path source = path / "source", target = path / "target";
    write_file(source / "deep/program", "text", 0755);
    write_file(source / "empty", "");
    for (const char* name : {"holes", "sparse"}) create_sparse_file(source / name, 64 * MiB);
    for (const std::uint64_t at : {4096, 5'000'000})
        write_at(open_file(source / "sparse", O_WRONLY), at, "data", "sparse");
    fs::create_directory(path / "packed");
    pack_folder(source, path / "packed", {{"id", "7"}});
    unpack_folder(path / "packed", target);
    REQUIRE(files_under(target) == files_under(source));
    for (const auto& name : files_under(source)) CHECK(quick_checksum(target / name) == quick_checksum(source / name));
    CHECK(disk_usage(target) < MiB);
    CHECK(::access((target / "deep/program").c_str(), X_OK) == 0);
    CHECK(packed_notes(read_packed_manifest(path / "packed")).at("id") == "7");
}
