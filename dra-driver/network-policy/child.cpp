#include "network-policy/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "vfio/posix.hpp"

namespace kci::driver::network_policy {
namespace {

using vfio::checked;

/// Unlike a pipe, it takes any amount with nobody reading.
Fd memory_file(std::string_view content) {
    Fd file(checked(::memfd_create("input", MFD_CLOEXEC), "cannot make a file in memory"));
    for (off_t done = 0; done < std::ssize(content);) {
        done += checked(::pwrite(file.get(), content.data() + done, content.size() - done, done), "cannot write input");
    }
    return file;
}

pid_t spawn(Strings& command, const Fd& input, const Fd& output) {
    std::vector<char*> arguments;
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const pid_t parent = ::getpid();
    const pid_t child = checked(::fork(), "cannot start " + command.front());
    if (child != 0) return child;

    // The parent may have died before the signal was asked for.
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent && ::dup2(input.get(), STDIN_FILENO) >= 0 &&
        ::dup2(output.get(), STDOUT_FILENO) >= 0 && ::dup2(output.get(), STDERR_FILENO) >= 0) {
        ::execvp(arguments.front(), arguments.data());
    }
    ::_exit(127);
}

void read_lines(const Fd& source, const LineSink& on_line) {
    std::string line;
    std::array<char, 16 * KiB> buffer;
    while (const auto size = checked(::read(source.get(), buffer.data(), buffer.size()), "cannot read output")) {
        std::string_view data(buffer.data(), size);
        for (auto end = data.find('\n'); end != data.npos; end = data.find('\n')) {
            on_line(std::exchange(line.append(data.substr(0, end)), {}));
            data.remove_prefix(end + 1);
        }
        line += data;
    }
    if (!line.empty()) on_line(line);
}

int reap(pid_t child) {
    int status = 0;
    checked(::waitpid(child, &status, 0), "cannot wait for a child");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int run_child(Strings command, std::string_view input, const LineSink& on_line, const std::stop_token& stop) {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    const Fd reading(ends[0]);
    Fd writing(ends[1]);
    const pid_t child = spawn(command, memory_file(input), writing);
    writing = Fd();

    const auto kill_child = [child] { ::kill(child, SIGKILL); };
    try {
        const std::stop_callback on_stop(stop, kill_child);
        read_lines(reading, on_line);
    } catch (...) {
        kill_child();
        reap(child);
        throw;
    }
    return reap(child);
}

}  // namespace kci::driver::network_policy
