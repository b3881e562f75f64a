#include "kinds/nvme/controller.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <thread>

namespace kci::nvme {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t page = 4096;
constexpr std::uint32_t queue_depth = 16;
constexpr std::uint32_t first_namespace = 1;
constexpr std::size_t completion_bytes = 16;
constexpr auto patience = 30s;

// Register offsets, opcodes and field positions are those of the NVM Express base specification.
namespace reg {
constexpr std::size_t capabilities_high = 0x04;
constexpr std::size_t interrupt_mask_set = 0x0c;
constexpr std::size_t configuration = 0x14;
constexpr std::size_t status = 0x1c;
constexpr std::size_t admin_queue_sizes = 0x24;
constexpr std::size_t admin_submissions = 0x28;
constexpr std::size_t admin_completions = 0x30;
constexpr std::size_t doorbells = 0x1000;
}  // namespace reg

namespace opcode {
constexpr std::uint8_t create_submission_queue = 0x01;
constexpr std::uint8_t create_completion_queue = 0x05;
constexpr std::uint8_t identify = 0x06;
constexpr std::uint8_t format = 0x80;
constexpr std::uint8_t flush = 0x00;
constexpr std::uint8_t write = 0x01;
constexpr std::uint8_t read = 0x02;
}  // namespace opcode

// DMA memory starts with a page for each ring, and ends with the data buffer.
constexpr std::size_t minimum_dma_bytes = 5 * page;
constexpr std::size_t submissions_offset(std::size_t queue) { return 2 * queue * page; }
constexpr std::size_t completions_offset(std::size_t queue) { return (2 * queue + 1) * page; }

template <typename Condition>
bool poll_until(Condition condition) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (auto pause = 50us; !condition(); pause = std::min<std::chrono::microseconds>(2 * pause, 10ms)) {
        if (std::chrono::steady_clock::now() > deadline) return condition();
        std::this_thread::sleep_for(pause);
    }
    return true;
}

template <typename Number>
Number field(const char* data, std::size_t offset) {
    Number number = 0;
    std::memcpy(&number, data + offset, sizeof(number));
    return number;
}

std::string text_field(const char* data, std::size_t offset, std::size_t length) {
    std::string text(data + offset, ::strnlen(data + offset, length));
    text.erase(text.find_last_not_of(' ') + 1);
    return text;
}

std::string describe_status(std::uint32_t status) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "NVMe status 0x%03x", status);
    const bool media_error = status >> 8 == 2;
    return std::string(media_error ? "I/O error, " : "") + text.data();
}

}  // namespace

struct Controller::Command {
    std::uint8_t opcode = 0;
    std::uint8_t flags = 0;
    std::uint16_t id = 0;
    std::uint32_t namespace_id = 0;
    std::array<std::uint64_t, 2> unused{};
    std::uint64_t data = 0;
    std::uint64_t second_data_page = 0;
    /// Command dwords 10 to 15.
    std::array<std::uint32_t, 6> arguments{};
};

Controller::Controller(const Location& function, std::size_t dma_bytes)
    : device_(function, reg::doorbells + page, std::max(dma_bytes / page * page, minimum_dma_bytes)) {
    enable();
    identify();
}

std::string Controller::read_block(std::uint64_t block) {
    // What the last write left in the buffer must not pass for what the disk holds.
    std::memset(buffer(), 0xff, block_size_);
    transfer(opcode::read, block, "reading block " + std::to_string(block));
    return {buffer(), block_size_};
}

void Controller::write_block(std::uint64_t block, const std::string& data) {
    if (data.size() > block_size_) {
        throw std::runtime_error("the data is longer than a block of " + std::to_string(block_size_) + " bytes");
    }
    std::memset(buffer(), 0, block_size_);
    data.copy(buffer(), data.size());
    transfer(opcode::write, block, "writing block " + std::to_string(block));
    execute(io_, {.opcode = opcode::flush, .namespace_id = first_namespace}, "flushing");
}

void Controller::erase() {
    // One command whatever the size. Unlike Deallocate, which is only a hint, it must drop the data.
    constexpr std::uint32_t erase_user_data = 1 << 9;
    execute(admin_,
            {.opcode = opcode::format, .namespace_id = first_namespace, .arguments = {block_format_ | erase_user_data}},
            "erasing");
}

void Controller::enable() {
    doorbell_stride_ = std::size_t{4} << (device_.read_register(reg::capabilities_high) & 0xf);
    device_.write_register(reg::configuration, 0);
    wait_until_ready(false);

    const auto write_address = [this](std::size_t target, std::size_t offset) {
        const std::uint64_t address = VfioDevice::bus_address(offset);
        device_.write_register(target, static_cast<std::uint32_t>(address));
        device_.write_register(target + 4, static_cast<std::uint32_t>(address >> 32));
    };
    device_.write_register(reg::admin_queue_sizes, (queue_depth - 1) << 16 | (queue_depth - 1));
    write_address(reg::admin_submissions, submissions_offset(admin_.id));
    write_address(reg::admin_completions, completions_offset(admin_.id));

    constexpr std::uint32_t enabled = 1;
    constexpr std::uint32_t entry_sizes = 6 << 16 | 4 << 20;  // 2^6-byte commands, 2^4-byte completions
    device_.write_register(reg::configuration, entry_sizes | enabled);
    wait_until_ready(true);
    // Nobody handles this device's interrupts, and its line may be shared.
    device_.write_register(reg::interrupt_mask_set, ~0U);
}

void Controller::wait_until_ready(bool ready) {
    const bool reached = poll_until([&] {
        const std::uint32_t status = device_.read_register(reg::status);
        if (status == ~0U) throw std::runtime_error("the controller is gone");
        if (ready && (status & 2) != 0) throw std::runtime_error("the controller reports a fatal error");
        return ((status & 1) != 0) == ready;
    });
    if (!reached) throw std::runtime_error(ready ? "the controller does not start" : "the controller does not stop");
}

void Controller::identify() {
    constexpr std::uint32_t about_namespace = 0;
    constexpr std::uint32_t about_controller = 1;
    const std::uint64_t data = VfioDevice::bus_address(buffer_offset());

    execute(admin_, {.opcode = opcode::identify, .data = data, .arguments = {about_controller}}, "Identify");
    identity_.serial = text_field(buffer(), 4, 20);
    identity_.model = text_field(buffer(), 24, 40);

    execute(admin_,
            {.opcode = opcode::identify, .namespace_id = first_namespace, .data = data, .arguments = {about_namespace}},
            "Identify");
    const auto blocks = field<std::uint64_t>(buffer(), 0);
    block_format_ = field<std::uint8_t>(buffer(), 26) & 0xfU;
    const auto size_exponent = field<std::uint8_t>(buffer(), 128 + 4 * block_format_ + 2);
    if (blocks == 0) throw std::runtime_error("the controller has no namespace 1");
    if (size_exponent < 9 || size_exponent > 12) throw std::runtime_error("blocks are not of 512 to 4096 bytes");
    block_size_ = std::size_t{1} << size_exponent;
    identity_.size_bytes = blocks * block_size_;
}

void Controller::create_io_queues() {
    constexpr std::uint32_t contiguous = 1;
    const std::uint32_t size_and_id = (queue_depth - 1) << 16 | io_.id;
    execute(admin_,
            {.opcode = opcode::create_completion_queue,
             .data = VfioDevice::bus_address(completions_offset(io_.id)),
             .arguments = {size_and_id, contiguous}},
            "creating the completion queue");
    execute(admin_,
            {.opcode = opcode::create_submission_queue,
             .data = VfioDevice::bus_address(submissions_offset(io_.id)),
             .arguments = {size_and_id, io_.id << 16 | contiguous}},
            "creating the submission queue");
    has_io_queues_ = true;
}

void Controller::transfer(std::uint8_t opcode, std::uint64_t block, const std::string& action) {
    if (block >= block_count()) {
        throw std::runtime_error(action + ": the last block is " + std::to_string(block_count() - 1));
    }
    if (!has_io_queues_) create_io_queues();
    execute(io_,
            {.opcode = opcode,
             .namespace_id = first_namespace,
             .data = VfioDevice::bus_address(buffer_offset()),
             .arguments = {static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(block >> 32)}},
            action);
}

void Controller::execute(QueuePair& queues, const Command& command, const std::string& action) {
    static_assert(sizeof(Command) == 64);
    // A late completion would be taken for this command's.
    if (timed_out_) throw std::runtime_error(action + ": the controller stopped answering");

    char* memory = device_.dma().data();
    std::memcpy(memory + submissions_offset(queues.id) + queues.slot * sizeof(Command), &command, sizeof(Command));
    const auto* outcome = reinterpret_cast<volatile std::uint16_t*>(memory + completions_offset(queues.id) +
                                                                    queues.slot * completion_bytes + 14);
    const std::size_t submission_doorbell = reg::doorbells + 2 * doorbell_stride_ * queues.id;
    queues.slot = (queues.slot + 1) % queue_depth;

    std::atomic_thread_fence(std::memory_order_seq_cst);
    device_.write_register(submission_doorbell, queues.slot);
    timed_out_ = !poll_until([&] { return ((*outcome & 1) != 0) == queues.phase; });
    if (timed_out_) throw std::runtime_error(action + ": the controller stopped answering");
    std::atomic_thread_fence(std::memory_order_seq_cst);

    const std::uint32_t status = (*outcome >> 1) & 0x7ff;
    if (queues.slot == 0) queues.phase = !queues.phase;
    device_.write_register(submission_doorbell + doorbell_stride_, queues.slot);
    if (status != 0) throw std::runtime_error(action + ": " + describe_status(status));
}

// The last page, so that a transfer proves that the whole mapping took effect.
std::size_t Controller::buffer_offset() const { return device_.dma().size() - page; }

char* Controller::buffer() const { return device_.dma().data() + buffer_offset(); }

}  // namespace kci::nvme
