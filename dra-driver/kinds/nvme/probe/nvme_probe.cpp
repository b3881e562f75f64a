// nvme-probe: proves from inside a container that its NVMe devices really work.

#include <csignal>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>

#include "kinds/nvme/controller.hpp"
#include "kinds/nvme/probe/options.hpp"
#include "probe/probe.hpp"

namespace kci::probe {
namespace {

using nvme::Controller;
using Controllers = std::vector<std::unique_ptr<Controller>>;

void print(const std::string& line) {
    std::puts(line.c_str());
    std::fflush(stdout);
}

void complain(const std::string& line) { std::fprintf(stderr, "nvme-probe: %s\n", line.c_str()); }

void write_and_compare(Controller& controller, std::uint64_t block, std::string data) {
    controller.write_block(block, data);
    data.resize(controller.block_size());
    if (controller.read_block(block) != data) {
        throw std::runtime_error("block " + std::to_string(block) + " does not read back as written");
    }
}

void check_write(Controller& controller) {
    const std::uint64_t last = controller.block_count() - 1;
    const std::string original = controller.read_block(last);
    // Differs from the original in every byte, so that a lost write cannot go unnoticed.
    std::string pattern = original;
    for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] ^= static_cast<char>(i % 255 + 1);
    write_and_compare(controller, last, pattern);
    write_and_compare(controller, last, original);
}

void exercise(Controller& controller, const Options& options) {
    if (options.text_to_write) write_and_compare(controller, options.block, *options.text_to_write);
    if (options.check_write) check_write(controller);
    // A watch does its own reading, and outlives errors.
    if (options.watch && !options.read) return;
    const std::string data = controller.read_block(options.block);
    if (options.read) print(controller.identity().serial + " data=" + data.substr(0, data.find('\0')));
}

/// Works through the selected devices. Leaves them open in `watched` for --watch.
bool probe_disks(const Options& options, Controllers& watched) {
    bool found = false;
    bool failed = false;
    for (const auto& function : vfio::discover(nvme::qemu_controller)) {
        std::string name = function.address;
        bool selected = !options.serial;
        try {
            auto controller = std::make_unique<Controller>(function, options.dma_bytes);
            const auto& identity = controller->identity();
            name = identity.serial;
            selected = selected || name == *options.serial;
            if (!selected) continue;
            found = true;
            print(name + " address=" + function.address + " size=" + std::to_string(identity.size_bytes) +
                  " model=" + identity.model);
            exercise(*controller, options);
            if (options.watch) watched.push_back(std::move(controller));
        } catch (const std::exception& error) {
            complain(name + ": " + error.what());
            failed = failed || selected;
        }
        if (options.serial && found) break;
    }
    if (!found && !failed) complain("no NVMe device " + (options.serial ? *options.serial + " " : "") + "in /dev/vfio");
    return found && !failed;
}

std::string state_of(Controller& controller, std::uint64_t block) {
    try {
        controller.read_block(block);
        return "ok";
    } catch (const std::exception& error) {
        return std::string("error: ") + error.what();
    }
}

void watch(const Controllers& controllers, std::uint64_t block, const sigset_t& stop_signals) {
    std::map<const Controller*, std::string> states;
    const timespec interval = {.tv_sec = 1};
    do {
        for (const auto& controller : controllers) {
            const std::string state = state_of(*controller, block);
            if (states[controller.get()] != state) print(controller->identity().serial + " " + state);
            states[controller.get()] = state;
        }
    } while (::sigtimedwait(&stop_signals, nullptr, &interval) < 0);
}

}  // namespace

int nvme_probe(const std::vector<std::string>& arguments) {
    Options options;
    try {
        options = parse_options(arguments);
    } catch (const std::invalid_argument& error) {
        complain(std::string(error.what()) + " (see --help)");
        return 2;
    }
    if (options.help) {
        std::fputs(usage, stdout);
        return 0;
    }

    sigset_t stop_signals;
    ::sigemptyset(&stop_signals);
    ::sigaddset(&stop_signals, SIGTERM);
    ::sigaddset(&stop_signals, SIGINT);
    if (options.watch) ::sigprocmask(SIG_BLOCK, &stop_signals, nullptr);

    Controllers watched;
    if (!probe_disks(options, watched)) return 1;
    if (options.watch) watch(watched, options.block, stop_signals);
    return 0;
}

}  // namespace kci::probe
