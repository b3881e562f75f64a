#include "jobs/job_pod.hpp"

#include <fcntl.h>

#include <thread>

#include "jobs/parcel.hpp"
#include "system/process.hpp"

namespace kci {
namespace {

struct Forsaken {};

class JobPod {
  public:
    int serve(const Strings& arguments) const {
        const Tick while_wanted = [&] {
            throw_if_interrupted();
            if (fs::file_time_type::clock::now() - fs::last_write_time(heard_) > job_patience) throw Forsaken();
        };
        try {
            for (; !fs::exists(files_); while_wanted()) std::this_thread::sleep_for(100ms);
            const auto succeeds = [&](const std::function<void()>& work) {
                const auto problem = breakage_of(work);
                if (problem) write_all(open_file(log_, O_WRONLY | O_CREAT | O_APPEND).get(), *problem + "\n", log_);
                return !problem;
            };
            succeeds([&] { run_lane(arguments, while_wanted); });
            // The runner then reports the log's end. Another pod would run the lane again, and hide how it had ended.
            if (!succeeds([&] { pack_results(results_, result_, artifacts_); })) pack_results(results_, {}, {});
            for (;; while_wanted()) std::this_thread::sleep_for(500ms);
        } catch (const Forsaken&) {
            return 0;  // or Kubernetes would start another pod
        }
    }

    int put(std::uint64_t size) const {
        StagedFile staged(files_);
        // It does not wait for the end of the input, which not every runtime passes on.
        if (pour(STDIN_FILENO, open_file(staged.path(), O_WRONLY).get(), size) != size)
            fail("the archive is cut short");
        if (!fs::exists(files_)) staged.commit(0600);
        return step_is_done;
    }

    int follow(off_t from) const {
        const Fd log = open_file(log_, O_RDONLY | O_CREAT);
        ::lseek(log.get(), from, SEEK_SET);
        for (const Deadline enough(longest_following); !enough.expired(); throw_if_interrupted()) {
            const bool has_ended = fs::exists(results_);
            if (pour(log.get(), STDOUT_FILENO, MiB, false) > 0) continue;
            if (has_ended) return step_is_done;
            std::this_thread::sleep_for(200ms);
        }
        return more_to_follow;
    }

    int get() const {
        pour(open_file(results_, O_RDONLY).get(), STDOUT_FILENO, UINT64_MAX);
        return step_is_done;
    }

    void note_runner() const { write_file(heard_, "", 0600, Durability::cached); }

  private:
    /// A long transfer shows that the runner is there. Printing a log does not, since it may go nowhere.
    std::uint64_t pour(int from, int to, std::uint64_t most, bool is_transfer = true) const {
        std::string buffer(MiB, '\0');
        std::uint64_t poured = 0;
        for (Deadline next_note(10s); poured < most; throw_if_interrupted()) {
            const std::size_t got = read_some(from, buffer.data(), std::min(MiB, most - poured), "the input");
            if (got == 0) break;
            write_all(to, {buffer.data(), got}, "the output");
            poured += got;
            if (!is_transfer || !next_note.expired()) continue;
            note_runner();
            next_note = Deadline(10s);
        }
        return poured;
    }

    void run_lane(const Strings& arguments, const Tick& tick) const {
        unpack_files_here(files_);
        Command command{.argv = {own_executable(), "lane", "run", "--artifacts", artifacts_, "--result", result_},
                        .log = log_};
        append(command.argv, arguments);
        run(command, tick);
    }

    fs::path artifacts_ = process_environment().at("ARTIFACTS"), folder_ = artifacts_.parent_path();
    fs::path files_ = folder_ / "files.tar", results_ = folder_ / "results.tar", result_ = folder_ / "result.json";
    fs::path log_ = folder_ / "log", heard_ = folder_ / "heard";
};

}  // namespace

std::optional<int> served_in_job(const Strings& words) {
    if (words.size() < 2 || words[0] != job_command) return std::nullopt;
    catch_interrupts();
    const JobPod pod;
    pod.note_runner();
    if (words[1] == "run") return pod.serve({words.begin() + 2, words.end()});
    if (words[1] == "get") return pod.get();
    const std::int64_t number = to_integer(words.back()).value();
    return words[1] == "put" ? pod.put(number) : pod.follow(number);
}

}  // namespace kci
