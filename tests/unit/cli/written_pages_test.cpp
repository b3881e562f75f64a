#include "vm/written_pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "helpers.hpp"

namespace kci {

TEST_CASE_METHOD(ScratchFolder, "a private mapping tells the pages that were written from those that were only read") {
    constexpr std::size_t page = 4 * KiB;
    for (const char* name : {"ram", "twin"}) write_file(path / name, std::string(4 * page, 'x'));
    CHECK_FALSE(written_pages(::getpid(), path / "ram"));

    void* const mapped =
        ::mmap(nullptr, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, open_file(path / "ram", O_RDONLY).get(), 0);
    auto* const memory = static_cast<volatile char*>(mapped);
    memory[page] = memory[0];
    memory[4 * page - 1] = 0;
    fs::create_hard_link(path / "ram", path / "link");
    fs::remove(path / "ram");
    CHECK(written_pages(::getpid(), path / "link") == PageSet{false, true, false, true});
    CHECK_FALSE(written_pages(::getpid(), path / "twin"));
    ::munmap(mapped, 4 * page);
}

}  // namespace kci
