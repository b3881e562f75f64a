#include "system/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <boost/version.hpp>
#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
namespace bp = boost::process;
#endif

#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "base/shell.hpp"

namespace kci {
namespace {

Fd memory_file() {
    Fd file(::memfd_create("kci", MFD_CLOEXEC));
    if (!file) fail_errno("create", "a memory file");
    return file;
}

std::string contents(const Fd& file) { return file ? read_file(fmt::format("/proc/self/fd/{}", file.get())) : ""; }

std::vector<char*> c_strings(const Strings& words) {
    std::vector<char*> pointers;
    for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

/// A zombie counts once its last thread has gone, because only then are its files closed.
bool has_ended(int pid) {
    std::string status;
    std::ifstream file(fmt::format("/proc/{}/status", pid));
    std::getline(file, status, '\0');
    return status.empty() || (contains(status, "\nState:\tZ") && contains(status, "\nThreads:\t1\n"));
}

/// Runs between fork and exec, so it makes system calls only.
struct ChildSetup : bp::extend::handler {
    int in, out, err, identity, stop_signal;
    const char* directory;
    char** argv;

    template <typename Executor>
    void on_exec_setup(Executor& executor) const {
        // Boost.Process strips quotes from arguments; ours must arrive as they are.
        executor.cmd_line = argv;
        ::setsid();
        ::dup2(in, STDIN_FILENO);
        ::dup2(out, STDOUT_FILENO);
        ::dup2(err, STDERR_FILENO);
        // A VM that kept the pipes of make or of a CI runner open would hang them.
        if (::syscall(SYS_close_range, 3, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
            for (int fd = 3; fd < 4096; ++fd) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
        }
        bool ready = *directory == '\0' || ::chdir(directory) == 0;
        if (identity >= 0) {
            struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
            ready = ready && ::fcntl(identity, F_SETFD, 0) == 0 && ::fcntl(identity, F_SETLK, &whole_file) == 0;
            ::umask(077);
        } else {
            ::signal(stop_signal, SIG_DFL);  // a shell cannot trap a signal that it inherits as ignored
            ::prctl(PR_SET_PDEATHSIG, stop_signal);
        }
        if (!ready) ::_exit(126);
    }
};

}  // namespace

LooseEnd waiting_for(const Command& command) {
    return loose_end(fmt::format("waiting for {} to end", fs::path(command.argv.front()).filename().string()));
}

Child::Child(const Command& command)
    : stop_signal_(command.stop_signal), most_output_(command.most_output), loose_end_(waiting_for(command)) {
    spawn(command, {});
}

Child::Child(const Command& command, const fs::path& identity) : detached_(true) { spawn(command, identity); }

void Child::spawn(const Command& command, const fs::path& identity) {
    const auto program = find_program(command.argv.front());
    if (!program) fail("{} is not installed, or not on PATH. `kci doctor` names the package.", command.argv.front());

    const Fd in = memory_file();
    write_all(in.get(), command.input, "standard input");
    ::lseek(in.get(), 0, SEEK_SET);
    Fd log;
    if (command.log.empty()) {
        out_ = memory_file();
        err_ = memory_file();
    } else {
        log = open_file(command.log, O_WRONLY | O_CREAT | O_APPEND);
    }
    const Fd identity_file = identity.empty() ? Fd() : open_file(identity, O_RDWR | O_CREAT);
    bp::environment environment = boost::this_process::environment();
    for (const auto& [name, value] : command.environment) environment[name] = value;
    if (detached_) environment.erase(family_variable);

    Strings words = command.argv;
    words.front() = program->string();
    auto argv = c_strings(words);
    const ChildSetup setup{{},
                           in.get(),
                           (log ? log : out_).get(),
                           (log ? log : err_).get(),
                           identity_file.get(),
                           command.stop_signal,
                           command.directory.c_str(),
                           argv.data()};
    try {
        bp::child child(bp::exe = program->string(), environment, setup);
        pid_ = child.id();
        child.detach();
    } catch (const bp::process_error& error) {
        fail("cannot run {}: {}", program->string(), error.code().message());
    }
    watch_.emplace(pid_);
}

Child::~Child() {
    if (wait_for(0ms) || detached_) return;
    // Gently first: mmdebstrap has a temporary tree to remove.
    ::kill(-pid_, stop_signal_);
    if (wait_for(time_to_clean_up)) return;
    ::kill(-pid_, SIGKILL);
    wait_for(5s);
}

std::optional<int> Child::wait_for(Duration patience) {
    int raw = 0;
    if (!status_ && watch_->ends_within(patience) && ::waitpid(pid_, &raw, 0) == pid_) {
        status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    }
    return status_;
}

Outcome Child::wait(const Tick& tick) {
    for (bool has_ended = false; !has_ended;) {
        has_ended = wait_for(100ms).has_value();
        if (most_output_ && static_cast<std::uint64_t>(::lseek(out_.get(), 0, SEEK_CUR)) > *most_output_)
            fail<TooLarge>("it makes more than {} of objects", size_text(*most_output_));
        if (!has_ended) tick();
    }
    return {*status_, contents(out_), contents(err_)};
}

Outcome run(const Command& command, const Tick& tick) { return Child(command).wait(tick); }

std::string run_checked(const Command& command, const Tick& tick) {
    Outcome outcome = run(command, tick);
    if (outcome.status == 0) return std::move(outcome.out);
    const std::string said = command.log.empty() ? outcome.out + outcome.err : read_file(command.log);
    fail("`{}` exited with status {}:\n{}", printable(shell_join(command.argv)), outcome.status,
         indent(last_lines(said, 15)));
}

std::optional<fs::path> find_program(const std::string& name) {
    const auto runnable = [](const fs::path& path) {
        return ::access(path.c_str(), X_OK) == 0 && !fs::is_directory(path);
    };
    if (contains(name, "/")) return runnable(name) ? std::optional(fs::absolute(name)) : std::nullopt;
    const char* path = std::getenv("PATH");
    for (const auto& folder : split(std::string(path != nullptr ? path : "/usr/bin:/bin") + ":/usr/sbin:/sbin", ':')) {
        if (runnable(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name);
    }
    return std::nullopt;
}

fs::path own_executable() {
    // The kernel adds this once a build or an upgrade has replaced the file.
    const std::string_view mark = " (deleted)";
    const std::string path = fs::read_symlink("/proc/self/exe");
    return path.substr(0, path.size() - (path.ends_with(mark) ? mark.size() : 0));
}

void allow_many_open_files() {
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &files);
    }
}

void become(const Strings& argv) {
    ::execv(argv.front().c_str(), c_strings(argv).data());
    fail_errno("run", argv.front());
}

ProcessWatch::ProcessWatch(int pid) : pid_(pid), handle_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {}

bool ProcessWatch::ends_within(Duration patience) const {
    if (handle_) {
        pollfd ended{.fd = handle_.get(), .events = POLLIN};
        return TEMP_FAILURE_RETRY(::poll(&ended, 1, static_cast<int>(patience.count()))) > 0;
    }
    for (const auto deadline = Clock::now() + patience; !has_ended(pid_); std::this_thread::sleep_for(5ms)) {
        if (Clock::now() >= deadline) return false;
    }
    return true;
}

}  // namespace kci
