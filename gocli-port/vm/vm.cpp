#include "vm/vm.hpp"

#include <fstream>

namespace kci {
namespace {

std::string last_words(const fs::path& folder) {
    const std::string said = last_lines(read_file_or_empty(folder / "qemu.log"), 8);
    return fmt::format("{}\nIts logs are in {}", said.empty() ? "." : ":\n" + indent(said), folder.string());
}

/// The run states from which a VM does not go on by itself.
std::optional<Trouble> fatal_state(const Vm& vm, const std::string& state) {
    if (state == "io-error") {
        constexpr std::uint64_t enough_to_go_on = 64 * MiB;
        const std::uint64_t free = free_space(vm.folder());
        const std::string folder = vm.folder().string(), amount = rounded_size_text(free);
        if (free >= enough_to_go_on) {
            return Trouble{fmt::format("{} was paused when a write to {} failed, and that disk now has {} free",
                                       vm.name(), folder, amount)};
        }
        return Trouble{
            fmt::format("{} is paused because there is no space left in {} ({} free)", vm.name(), folder, amount),
            space_remedy(vm.folder()) + ". Then run `kci start`."};
    }
    if (state == "internal-error") {
        return Trouble{vm.name() + " stopped with a KVM internal error",
                       "Run `kci stop`, and start again with KUBEVIRTCI_ACCEL=tcg."};
    }
    return std::nullopt;
}

std::optional<Trouble> lost_uplink(const Vm& vm) {
    if (vm.uplink_state() != Vm::UplinkState::ended) return std::nullopt;
    return Trouble{"the process that links " + vm.name() + " with the host has ended"};
}

}  // namespace

std::optional<Trouble> Vm::trouble() const {
    if (!running()) return Trouble{name() + " is not running"};
    try {
        const std::string state = run_state();
        if (state == "running") return lost_uplink(*this);
        return fatal_state(*this, state).value_or(Trouble{fmt::format("{} is {}", name(), state)});
    } catch (const TransportError& error) {
        return Trouble{error.what(),
                       "The host may be busy, so try again. If it lasts, run `kci stop` and `kci start`."};
    }
}

std::map<std::string, Duration> Vm::cpu_waits() const {
    std::map<std::string, Duration> waits;
    std::error_code ended;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", pid().value_or(0)), ended), none; thread != none;
         thread.increment(ended)) {
        std::int64_t ran = 0, waited = 0;
        if (std::ifstream(thread->path() / "schedstat") >> ran >> waited)
            waits[thread->path().filename()] = std::chrono::duration_cast<Duration>(std::chrono::nanoseconds(waited));
    }
    return waits;
}

std::unique_ptr<Monitor> Vm::monitor(const Deadline& deadline) const {
    std::unique_ptr<Monitor> connection;
    const auto hint = [&] {
        const bool silent = read_file_or_empty(console_file()).empty();
        return fmt::format("QEMU is alive{}{}", silent ? " and its console is empty" : "", last_words(folder_));
    };
    deadline.until({"the QEMU monitor of " + name(), hint, 10ms}, [&] { return (connection = connect()) != nullptr; });
    return connection;
}

void Vm::launch(const Strings& argv) {
    make_private_directory(folder_);
    const std::scoped_lock lock(guard_);
    start_process(argv);
    watched_ = true;
}

void Vm::kill() {
    set_watched(false);
    kill_process();
}

void Vm::set_watched(bool watched) {
    const std::scoped_lock lock(guard_);
    watched_ = watched;
}

void Vm::require_alive() {
    const std::scoped_lock lock(guard_);
    if (!watched_) return;
    if (!running()) {
        if (const auto status = exit_status())
            fail("QEMU of {} exited with status {}{}", name(), *status, last_words(folder_));
        fail("QEMU of {} has ended{}", name(), last_words(folder_));
    }
    if (Clock::now() - state_checked_ < 3s) return;
    if (const auto lost = lost_uplink(*this); lost && running()) throw Error(lost->text());
    try {
        if (const auto halted = fatal_state(*this, run_state())) throw Error(halted->text());
    } catch (const TransportError&) {
        // The hub has no such socket, and a node may not have opened it yet.
    }
    state_checked_ = Clock::now();
}

}  // namespace kci
