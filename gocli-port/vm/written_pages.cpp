#include "vm/written_pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "system/waiting.hpp"

namespace kci {
namespace {

constexpr std::uint64_t page_size = 4 * KiB;

struct Mapping {
    std::uint64_t start = 0, end = 0, offset = 0;
    std::string rights, file;  // the file as its device and its inode
};

std::vector<Mapping> mappings_of(const std::string& process) {
    std::vector<Mapping> mappings;
    for (const auto& line : split(read_file("/proc/" + process + "/maps"), '\n')) {
        const Strings fields = split(line, ' '), range = split(fields.at(0), '-');
        const auto hex = [](const std::string& digits) { return std::stoull(digits, nullptr, 16); };
        mappings.push_back(
            {hex(range.at(0)), hex(range.at(1)), hex(fields.at(2)), fields.at(1), fields.at(3) + " " + fields.at(4)});
    }
    return mappings;
}

/// On btrfs and overlayfs, `stat` gives other numbers than the list of mappings does.
std::string name_among_mappings(const fs::path& file) {
    void* const address = ::mmap(nullptr, page_size, PROT_NONE, MAP_PRIVATE, open_file(file, O_RDONLY).get(), 0);
    if (address == MAP_FAILED) fail_errno("map", file);
    const std::shared_ptr<void> unmap(address, [](void* mapped) { ::munmap(mapped, page_size); });
    for (const auto& mapping : mappings_of("self")) {
        if (mapping.start == reinterpret_cast<std::uintptr_t>(address)) return mapping.file;
    }
    fail("the host does not list a mapping of {}", file.string());
}

void note_written(const Fd& pagemap, const Mapping& mapping, PageSet& written) {
    constexpr std::uint64_t present = 1ULL << 63, swapped = 1ULL << 62, the_files_own = 1ULL << 61;
    std::vector<std::uint64_t> entries(64 * KiB);
    for (std::uint64_t done = 0, pages = (mapping.end - mapping.start) / page_size; done < pages;
         done += entries.size()) {
        entries.resize(std::min<std::uint64_t>(entries.size(), pages - done));
        const auto bytes = static_cast<ssize_t>(entries.size() * sizeof entries[0]);
        const auto place = static_cast<off_t>((mapping.start / page_size + done) * sizeof entries[0]);
        if (::pread(pagemap.get(), entries.data(), bytes, place) != bytes) fail("the map of pages is cut short");
        for (std::size_t index = 0; index < entries.size(); ++index) {
            const std::uint64_t entry = entries[index];
            written.push_back((entry & swapped) != 0 || (entry & (present | the_files_own)) == present);
        }
    }
}

}  // namespace

std::optional<PageSet> written_pages(int pid, const fs::path& file) {
    PageSet written;
    const auto doubt = breakage_of([&] {
        const std::string name = name_among_mappings(file);
        const Fd pagemap = open_file(fmt::format("/proc/{}/pagemap", pid), O_RDONLY);
        for (const auto& mapping : mappings_of(std::to_string(pid))) {
            if (mapping.file != name) continue;
            if (!mapping.rights.ends_with('p') || mapping.offset != written.size() * page_size)
                fail("it is mapped in another way");
            note_written(pagemap, mapping, written);
        }
        // With larger pages, the count would be wrong.
        if (::sysconf(_SC_PAGESIZE) != page_size || written.size() * page_size != fs::file_size(file))
            fail("it is not mapped whole");
    });
    return doubt ? std::nullopt : std::optional(std::move(written));
}

}  // namespace kci
