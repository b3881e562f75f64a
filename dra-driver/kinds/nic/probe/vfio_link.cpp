// A user-space driver for a virtual function of Intel's 82576: polled, with one ring in each direction.

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <thread>

#include "kinds/nic/probe/link.hpp"
#include "vfio/vfio_device.hpp"

namespace kci::probe {
namespace {

using namespace std::chrono_literals;
using MacAddress = std::array<std::uint8_t, ETH_ALEN>;

namespace igbvf {

constexpr std::size_t register_bytes = 0x4000, control = 0x0, status = 0x8, mailbox = 0xc40, message = 0x800;
constexpr std::uint32_t reset = 1U << 26, link_up = 2;
constexpr std::uint32_t request = 1, acknowledge = 2, owned = 4, has_reply = 0x10;
constexpr std::uint32_t reset_message = 1, reset_granted = 0x80000001;

/// The registers of each ring are at these offsets from its first.
constexpr std::size_t receiving = 0x2800, sending = 0x3800;
constexpr std::size_t base_high = 0x4, length = 0x8, buffer_shape = 0xc, head = 0x10, tail = 0x18, switches = 0x28;
constexpr std::uint32_t ring_enabled = 1U << 25, one_buffer_of_2k_or_drop = 0x82000002;
constexpr std::uint32_t whole_frame_with_report = 0x2b300000, done = 1;

constexpr std::uint32_t ring_entries = 64;
constexpr std::size_t buffer_bytes = 2048;

struct Descriptor {
    std::uint64_t address;
    std::uint32_t first, second;
};

struct Memory {
    std::array<Descriptor, ring_entries> receiving, sending;
    std::array<char, buffer_bytes> sent;
    std::array<std::array<char, buffer_bytes>, ring_entries> received;
};

}  // namespace igbvf

template <typename Header>
std::string bytes_of(const Header& header) {
    return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

/// From the address 0.0.0.0, which a kernel takes on any interface.
std::string broadcast_frame(const MacAddress& source, const std::string& text) {
    ether_header ethernet{.ether_type = htons(ETHERTYPE_IP)};
    std::memset(ethernet.ether_dhost, 0xff, ETH_ALEN);
    std::memcpy(ethernet.ether_shost, source.data(), ETH_ALEN);
    udphdr udp{};
    udp.source = udp.dest = htons(udp_port);
    udp.len = htons(sizeof(udp) + text.size());
    iphdr ip{.ihl = sizeof(iphdr) / 4,
             .version = 4,
             .tot_len = htons(sizeof(iphdr) + sizeof(udp) + text.size()),
             .ttl = 1,
             .protocol = IPPROTO_UDP,
             .daddr = INADDR_BROADCAST};
    std::uint32_t sum = 0;
    for (const std::uint16_t word : std::bit_cast<std::array<std::uint16_t, sizeof(ip) / 2>>(ip)) sum += word;
    ip.check = static_cast<std::uint16_t>(0xffff - sum % 0xffff);
    return bytes_of(ethernet) + bytes_of(ip) + bytes_of(udp) + text;
}

class VfioLink final : public Link {
  public:
    VfioLink(const Location& function, Instant deadline)
        : device_(function, igbvf::register_bytes, sizeof(igbvf::Memory)),
          memory_(*reinterpret_cast<igbvf::Memory*>(device_.dma().data())) {
        while (!reset()) {
            if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("its card does not answer");
        }
        for (std::uint32_t entry = 0; entry < igbvf::ring_entries; ++entry) offer_buffer(entry);
        device_.write_register(igbvf::receiving + igbvf::buffer_shape, igbvf::one_buffer_of_2k_or_drop);
        start_ring(igbvf::receiving, &memory_.receiving, igbvf::ring_entries - 1);
        start_ring(igbvf::sending, &memory_.sending, 0);
    }
    VfioLink(const VfioLink&) = delete;
    /// A ring that stayed enabled would have the card write to memory that is gone.
    ~VfioLink() override { device_.write_register(igbvf::control, igbvf::reset); }

    std::string mac() const override {
        std::array<char, 18> text{};
        std::snprintf(text.data(), text.size(), "%02x:%02x:%02x:%02x:%02x:%02x", mac_[0], mac_[1], mac_[2], mac_[3],
                      mac_[4], mac_[5]);
        return text.data();
    }

    bool is_up() const override { return (device_.read_register(igbvf::status) & igbvf::link_up) != 0; }

    void broadcast(const std::string& text) override {
        const auto size =
            static_cast<std::uint32_t>(broadcast_frame(mac_, text).copy(memory_.sent.data(), memory_.sent.size()));
        igbvf::Descriptor& descriptor = memory_.sending.at(next_sent_);
        descriptor = {on_bus(&memory_.sent), igbvf::whole_frame_with_report | size, size << 14};
        next_sent_ = (next_sent_ + 1) % igbvf::ring_entries;
        std::atomic_thread_fence(std::memory_order_seq_cst);
        device_.write_register(igbvf::sending + igbvf::tail, next_sent_);
        if (!soon([&] { return is_done(descriptor.second); })) throw std::runtime_error("it does not send");
    }

    std::string receive() override {
        igbvf::Descriptor& descriptor = memory_.receiving.at(next_received_);
        if (!is_done(descriptor.first)) return {};
        std::string frame(memory_.received.at(next_received_).data(),
                          std::min<std::size_t>(descriptor.second & 0xffff, igbvf::buffer_bytes));
        offer_buffer(next_received_);
        device_.write_register(igbvf::receiving + igbvf::tail, next_received_);
        next_received_ = (next_received_ + 1) % igbvf::ring_entries;
        return frame;
    }

  private:
    static bool is_done(std::uint32_t& status) { return (std::atomic_ref(status).load() & igbvf::done) != 0; }

    template <typename Condition>
    static bool soon(Condition holds) {
        for (const auto end = std::chrono::steady_clock::now() + 3s; !holds(); std::this_thread::sleep_for(5ms)) {
            if (std::chrono::steady_clock::now() > end) return false;
        }
        return true;
    }

    std::uint64_t on_bus(const void* part) const {
        return vfio::VfioDevice::bus_address(static_cast<const char*>(part) - device_.dma().data());
    }

    bool take_mailbox() {
        return soon([&] {
            device_.write_register(igbvf::mailbox, igbvf::owned);
            return (device_.read_register(igbvf::mailbox) & igbvf::owned) != 0;
        });
    }

    /// The card's own driver answers with the function's MAC address, and lets it send and receive.
    bool reset() {
        device_.write_register(igbvf::control, igbvf::reset);
        if (!take_mailbox()) return false;
        device_.write_register(igbvf::message, igbvf::reset_message);
        device_.write_register(igbvf::mailbox, igbvf::request);
        const auto replied = [&] { return (device_.read_register(igbvf::mailbox) & igbvf::has_reply) != 0; };
        if (!soon(replied) || !take_mailbox()) return false;
        const std::array reply{device_.read_register(igbvf::message), device_.read_register(igbvf::message + 4),
                               device_.read_register(igbvf::message + 8)};
        device_.write_register(igbvf::mailbox, igbvf::acknowledge);
        std::memcpy(mac_.data(), reply.data() + 1, mac_.size());
        return reply[0] == igbvf::reset_granted;
    }

    void offer_buffer(std::uint32_t entry) {
        memory_.receiving.at(entry) = {on_bus(&memory_.received.at(entry)), 0, 0};
        std::atomic_thread_fence(std::memory_order_seq_cst);
    }

    void start_ring(std::size_t ring, const void* descriptors, std::uint32_t tail) {
        device_.write_register(ring, static_cast<std::uint32_t>(on_bus(descriptors)));
        device_.write_register(ring + igbvf::base_high, 0);
        device_.write_register(ring + igbvf::length, igbvf::ring_entries * sizeof(igbvf::Descriptor));
        device_.write_register(ring + igbvf::head, 0);
        device_.write_register(ring + igbvf::tail, 0);
        device_.write_register(ring + igbvf::switches, igbvf::ring_enabled);
        device_.write_register(ring + igbvf::tail, tail);
    }

    vfio::VfioDevice device_;
    igbvf::Memory& memory_;
    MacAddress mac_{};
    std::uint32_t next_sent_ = 0, next_received_ = 0;
};

}  // namespace

std::unique_ptr<Link> vfio_link(const Location& function, Instant deadline) {
    return std::make_unique<VfioLink>(function, deadline);
}

}  // namespace kci::probe
