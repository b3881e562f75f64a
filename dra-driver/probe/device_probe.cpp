// device-probe: proves from inside a container that each of its devices really works.

#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <map>
#include <stdexcept>

#include "probe/probe.hpp"

namespace kci::probe {
namespace {

constexpr const char* device_probe_usage = R"(Usage: device-probe [OPTION]...
Drives every device that this container holds, and prints a line for each. Exits with 1 if one fails or there is none.

  --peer             each NIC must also exchange frames with another probe that has this option
  --timeout SECONDS  how long a NIC waits for its link and its peer (default 120)
  --hold             afterwards, keep running until SIGTERM
)";

/// The names of the devices that kci's driver has given the container, by address.
std::map<std::string, std::string> promised_devices() {
    std::map<std::string, std::string> names;
    for (char** variable = environ; *variable != nullptr; ++variable) {
        const std::string text = *variable;
        const auto name = text.find('=') + 1, space = text.find(' ');
        if (text.starts_with("KCI_DEVICE_")) names[text.substr(space + 1)] = text.substr(name, space - name);
    }
    return names;
}

void report(const std::string& name, const std::string& address, const std::string& result) {
    std::printf("%s address=%s %s\n", name.c_str(), address.c_str(), result.c_str());
    std::fflush(stdout);
}

bool drive_all(const Wishes& wishes) {
    auto promised = promised_devices();
    int driven = 0, failed = 0;
    for (const auto find : {held_disks, held_gpus, held_nics, held_vgpus}) {
        for (const Held& device : find()) {
            const auto promise = promised.extract(device.address);
            std::string name = promise ? promise.mapped() : device.kind, result;
            try {
                result = device.drive(wishes, name);
                ++driven;
            } catch (const std::exception& error) {
                result = std::string("FAILED: ") + error.what();
                ++failed;
            }
            report(name, device.address, result);
        }
    }
    for (const auto& [address, name] : promised) report(name, address, "FAILED: the container cannot reach it");
    if (driven + failed + promised.size() == 0) std::fputs("device-probe: this container holds no device\n", stderr);
    return driven > 0 && failed == 0 && promised.empty();
}

std::chrono::seconds seconds_in(const std::string& text) {
    int seconds = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), seconds);
    if (parsed.ptr != text.data() + text.size() || seconds < 1)
        throw std::invalid_argument("--timeout needs a whole number of seconds, not '" + text + "'");
    return std::chrono::seconds(seconds);
}

}  // namespace

int device_probe(const std::vector<std::string>& arguments) try {
    Wishes wishes;
    bool hold = false;
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        if (*word == "--help" || *word == "-h") return std::fputs(device_probe_usage, stdout) < 0 ? 1 : 0;
        if (*word == "--peer") {
            wishes.peer = true;
        } else if (*word == "--hold") {
            hold = true;
        } else if (*word == "--timeout") {
            wishes.timeout = seconds_in(++word == arguments.end() ? "" : *word);
        } else {
            throw std::invalid_argument("unknown option '" + *word + "'");
        }
    }
    // As the first process of a container, it would otherwise ignore these.
    for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, [](int) { ::_exit(1); });
    if (!drive_all(wishes)) return 1;
    for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, [](int) { ::_exit(0); });
    if (hold) ::pause();
    return 0;
} catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "device-probe: %s (see --help)\n", error.what());
    return 2;
}

}  // namespace kci::probe
