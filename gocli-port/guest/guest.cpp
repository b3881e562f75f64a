#include "guest/guest.hpp"

#include "base/digest.hpp"
#include "base/shell.hpp"

namespace kci {

Outcome Guest::try_run(const std::string& command, Streams streams, const Tick& tick) const {
    const auto hint = [&] { return fmt::format("It was asked to run `{}`.", printable(command.substr(0, 60))); };
    const Tick patience = tick ? tick : deadline.tick({vm.name() + " to answer", hint});
    // Once its QEMU is gone, a node's port may be anyone's.
    if (!vm.running()) {
        patience();
        fail("{} is not running. `kci start` starts it.", vm.name());
    }
    Outcome outcome;
    streams.out = [&](std::string_view data) { outcome.out += data; };
    streams.err = [&](std::string_view data) { outcome.err += data; };
    outcome.status = shell.stream(command, streams, patience);
    return outcome;
}

std::string Guest::run(const std::string& command, std::string_view input) const {
    Outcome outcome = try_run(command, {.input_text = input});
    if (outcome.status == 0) return std::move(outcome.out);
    fail("`{}` on {} exited with status {}:\n{}", printable(command), vm.name(), outcome.status,
         indent(last_lines(outcome.out + outcome.err, 15)));
}

void Guest::upload(const std::string& path, std::string_view content) const {
    run(fmt::format("install -D -m 600 /dev/stdin {}", shell_quote(path)), content);
}

void Guest::wake() const {
    // A first command can take seconds under emulation, so the time is read only once the connection is open.
    try_run(":", {}, deadline.tick({vm.name() + " to wake up"}));
    const double now = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    // vmgenid has made the kernel reseed already; this adds the host's randomness.
    run(fmt::format("date --set @{:.3f} >/dev/null && echo {} >/dev/urandom", now, random_hex(64)));
}

}  // namespace kci
