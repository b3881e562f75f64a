#include "vm/memory_split.hpp"

#include <map>

#include <fcntl.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "system/sparse_file.hpp"

namespace kci {
namespace {

constexpr std::uint64_t guest_page = 4 * KiB;

/// One file for a RAM block. Pages come in order, so it writes each run of them at once.
class RamFile {
  public:
    RamFile(fs::path path, std::uint64_t bytes) : path_(std::move(path)) {
        create_sparse_file(path_, bytes);
        file_ = open_file(path_, O_WRONLY);
    }

    void put(std::uint64_t offset, std::string_view page) {
        if (offset != start_ + run_.size() || run_.size() >= MiB) {
            flush();
            start_ = offset;
        }
        run_ += page;
        end_ = std::max(end_, offset + guest_page);
    }

    /// It stays a hole, unless the page may have been sent before.
    void clear(std::uint64_t offset) {
        if (offset < end_) put(offset, std::string(guest_page, '\0'));
    }

    void flush() {
        write_at(file_, start_, run_, path_);
        run_.clear();
    }

  private:
    fs::path path_;
    Fd file_;
    std::string run_;
    std::uint64_t start_ = 0, end_ = 0;
};

class StreamSplitter {
  public:
    StreamSplitter(int stream, std::function<BlockPlace(const std::string&)> place_of,
                   std::function<void(std::string_view)> pass_on)
        : stream_(stream), place_of_(std::move(place_of)), pass_on_(std::move(pass_on)) {}

    void split() {
        if (keep(4) != "QEVM" || number(keep(4)) != 3) unknown("its header");
        while (section()) {
        }
        for (auto& file : files_) file.second.flush();
        // The devices follow the RAM.
        do {
            keep(unread_.size());
        } while (read_more());
        pass_on_(rest_);
    }

  private:
    enum Section { start = 1, part = 2, end = 3, configuration = 7, command = 8, footer = 0x7e };
    enum Record : std::uint64_t { zeros = 2, sizes = 4, page = 8, last = 0x10, same_block = 0x20 };

    [[noreturn]] static void unknown(const std::string& what) {
        fail("this QEMU saves memory in a form that kci does not know: {}", what);
    }

    static std::uint64_t number(std::string_view bytes) {
        std::uint64_t value = 0;
        for (const unsigned char byte : bytes) value = value << 8 | byte;
        return value;
    }

    bool read_more() {
        throw_if_interrupted();
        const std::size_t left = unread_.size();
        std::copy(unread_.begin(), unread_.end(), buffer_.begin());
        const std::size_t got = read_some(stream_, &buffer_[left], buffer_.size() - left, "the VM's memory");
        unread_ = {buffer_.data(), left + got};
        return got > 0;
    }

    /// Valid until the next call.
    std::string_view take(std::size_t size) {
        while (unread_.size() < size) {
            if (!read_more()) fail<TransportError>("QEMU stopped sending the VM's memory");
        }
        const std::string_view taken = unread_.substr(0, size);
        unread_.remove_prefix(size);
        return taken;
    }

    std::string_view keep(std::size_t size) {
        if (rest_.size() >= MiB / 4) {
            pass_on_(rest_);
            rest_.clear();
        }
        const std::string_view taken = take(size);
        rest_ += taken;
        return taken;
    }

    void keep_number(std::uint64_t value) {
        for (int shift = 56; shift >= 0; shift -= 8) rest_ += static_cast<char>(value >> shift);
    }

    /// False after the last section of RAM.
    bool section() {
        const std::uint64_t type = number(keep(1));
        if (type == configuration) {
            keep(number(keep(4)));
        } else if (type == command) {
            keep(2);
            keep(number(keep(2)));
        } else if (type == footer) {
            keep(4);
        } else if (type == start || type == part || type == end) {
            keep(4);
            if (type == start) {
                if (const auto name = keep(number(keep(1))); name != "ram") unknown("the section " + printable(name));
                keep(8);
            }
            while (record()) {
            }
        } else {
            unknown(fmt::format("a section of type {}", type));
        }
        return type != end;
    }

    /// False after the last of its section.
    bool record() {
        const std::uint64_t header = number(take(8)), flags = header % guest_page, offset = header - flags;
        const std::uint64_t kind = flags & ~same_block;
        if (kind == zeros || kind == page) {
            if (kind == flags) choose_block();
            move_page(offset, kind);
        } else if (kind == sizes || kind == last) {
            keep_number(header);
            if (kind == sizes) list_blocks(offset);
        } else {
            unknown(fmt::format("a page with the flags {:#x}", flags));
        }
        return kind != last;
    }

    void list_blocks(std::uint64_t total) {
        for (std::uint64_t listed = 0; listed < total;) {
            const std::string name(keep(number(keep(1))));
            const std::uint64_t bytes = number(keep(8));
            if (const fs::path path = place_of_(name).new_file; !path.empty()) files_.try_emplace(name, path, bytes);
            listed += bytes;
        }
    }

    void choose_block() {
        block_ = take(number(take(1)));
        file_ = files_.contains(block_) ? &files_.at(block_) : nullptr;
        written_ = place_of_(block_).written;
    }

    void move_page(std::uint64_t offset, std::uint64_t kind) {
        if (written_ != nullptr && !written_->at(offset / guest_page)) {
            take(kind == page ? guest_page : 1);
        } else if (file_ == nullptr) {
            // It names its block, since the page before it may be gone.
            keep_number(offset | kind);
            rest_ += static_cast<char>(block_.size()) + block_;
            keep(kind == page ? guest_page : 1);
        } else if (kind == page) {
            file_->put(offset, take(guest_page));
        } else {
            take(1);
            file_->clear(offset);
        }
    }

    int stream_;
    std::function<BlockPlace(const std::string&)> place_of_;
    std::function<void(std::string_view)> pass_on_;
    std::string buffer_ = std::string(MiB, '\0'), rest_, block_;
    std::string_view unread_;
    std::map<std::string, RamFile> files_;
    RamFile* file_ = nullptr;           // that of `block_`
    const PageSet* written_ = nullptr;  // likewise
};

}  // namespace

void split_memory(int stream, const std::function<BlockPlace(const std::string&)>& place_of,
                  const std::function<void(std::string_view)>& keep) {
    StreamSplitter(stream, place_of, keep).split();
}

}  // namespace kci
