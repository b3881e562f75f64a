#include "jobs/engine.hpp"

#include <fcntl.h>

#include <boost/algorithm/string/split.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "jobs/job_pod.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

const std::string run_label = "kci-run", job_label = "kci-job";

/// kubectl would turn a tab into spaces.
constexpr char column_separator = '\x1f';
/// The columns of a watch's lines. A Job has no phase and no container, and a pod no such conditions.
enum Column {
    event,
    of_job,
    own_name,
    deleted,
    pod_phase,
    waits_for,
    unscheduled,
    job_failure,
    job_success,
    column_count
};
const Strings watched_fields{"{.type}",
                             "{.object.metadata.labels.kci-job}",
                             "{.object.metadata.name}",
                             "{.object.metadata.deletionTimestamp}",
                             "{.object.status.phase}",
                             "{.object.status.containerStatuses[*].state.waiting.reason}",
                             R"({.object.status.conditions[?(@.type=="PodScheduled")].message})",
                             R"({.object.status.conditions[?(@.type=="Failed")].message})",
                             R"({.object.status.conditions[?(@.type=="Complete")].type})"};

/// Unlike a server that is busy or out of reach, it would say the same again.
bool is_refusal(const std::string& said) {
    return contains(said, "(Forbidden)") || contains(said, " is invalid") || contains(said, "(NotFound)") ||
           contains(said, "(BadRequest)");
}

Command redirected(const Strings& argv, const fs::path& input, const fs::path& output) {
    Command command{.argv = {"sh", "-c", R"(in=$0 out=$1; shift; exec "$@" <"$in" >>"$out")", input, output}};
    append(command.argv, argv);
    return command;
}

}  // namespace

LineReader::LineReader(const fs::path& file) : file_(open_file(file, O_RDONLY | O_CREAT)) {}

void LineReader::read(const std::function<void(const std::string&)>& take) {
    std::array<char, 64 * KiB> buffer;
    while (const std::size_t got = read_some(file_.get(), buffer.data(), buffer.size(), "a log")) {
        unfinished_.append(buffer.data(), got);
        std::size_t start = 0;
        for (std::size_t end = 0; (end = unfinished_.find('\n', start)) != unfinished_.npos; start = end + 1)
            take(unfinished_.substr(start, end - start));
        unfinished_.erase(0, start);
    }
}

Engine::Engine(std::string context, const Json& node_selector, fs::path scratch)
    : context_(std::move(context)), run_(random_hex(8)), scratch_(std::move(scratch)) {
    allow_many_open_files();  // each lane takes four
    if (!find_program("kubectl")) refuse("--on needs kubectl on PATH. Install it.");
    if (const Outcome known = ask({"config", "get-contexts", "--", context_}); known.status != 0 || context_.empty())
        refuse("--on=\"{}\" is not a context of your kubeconfig. `kubectl config get-contexts` lists them.",
               printable(context_));
    for (const auto& right : std::vector<Strings>{{"create", "jobs"},
                                                  {"delete", "jobs"},
                                                  {"get", "jobs"},
                                                  {"list", "jobs"},
                                                  {"watch", "jobs"},
                                                  {"get", "pods"},
                                                  {"list", "pods"},
                                                  {"watch", "pods"},
                                                  {"create", "pods", "--subresource=exec"}}) {
        Strings words{"auth", "can-i"};
        append(words, right);
        const Outcome answer = ask(words);
        if (answer.out.starts_with("no"))
            fail("the context {} may not `{}` in its namespace. Ask for that right.", context_, join(right, " "));
        if (answer.status != 0) fail("cannot reach the context {}: {}", context_, last_lines(answer.err, 1));
    }
    // Not everyone may list nodes, and the lanes are then emulated.
    Strings labels;
    for (const auto& [name, value] : node_selector.items()) labels.push_back(name + "=" + scalar_text(value));
    for (const auto& line : split(ask({"get", "nodes", "--selector=" + join(labels, ","),
                                       R"(--output=jsonpath={range .items[*]}{.status.allocatable}{"\n"}{end})"})
                                      .out,
                                  '\n')) {
        const Json allocatable = Json::parse(line, nullptr, false);
        for (const auto& [resource, amount] : allocatable.items()) {
            if (resource.ends_with("/kvm") && amount != "0") kvm_resource_ = resource;
        }
    }
    for (const char* kind : {"jobs", "pods"})
        watches_.emplace_back([this, kind](const std::stop_token& stop) { watch(kind, stop); });
}

Engine::~Engine() {
    watches_.clear();
    const std::string selector = fmt::format("--selector={}={}", run_label, run_);
    const auto problem = failure_of([&] {
        const Outcome outcome = ask({"delete", "jobs", selector, "--wait=false"}, {}, [] {});
        if (outcome.status != 0) fail("{}", last_lines(outcome.err, 1));
    });
    if (problem)
        warn(fmt::format("the Jobs with {} could not be removed, and end by themselves: {}", selector, *problem));
}

Strings Engine::kubectl(const Strings& words) const {
    Strings argv{"kubectl", "--context=" + context_};
    append(argv, words);
    return argv;
}

Outcome Engine::ask(const Strings& words, const std::string& input, const Tick& tick) {
    while (!short_calls_.try_acquire_for(100ms)) tick();
    const std::unique_ptr<std::counting_semaphore<>, void (*)(std::counting_semaphore<>*)> turn(
        &short_calls_, [](auto* calls) { calls->release(); });
    Strings limited{"--request-timeout=1m"};
    append(limited, words);
    return run({.argv = kubectl(limited), .input = input}, tick);
}

void Engine::submit(Json job) {
    const Json labels{{run_label, run_}, {job_label, dig(job, "/metadata/name")}};
    job["metadata"]["labels"] = job["spec"]["template"]["metadata"]["labels"] = labels;
    Deadline(job_patience).until({"the engine to take the Job", {}, 2s}, [&] {
        const Outcome outcome = ask({"create", "--validate=false", "--filename=-"}, job.dump());
        if (outcome.status == 0 && !outcome.err.empty()) note(trim(outcome.err));  // as of Pod Security
        if (outcome.status == 0 || contains(outcome.err, "(AlreadyExists)")) return true;
        if (is_refusal(outcome.err)) fail("the engine refuses the Job: {}", trim(outcome.err));
        throw TransportError(last_lines(outcome.err, 1));
    });
}

void Engine::remove(const std::string& job) { ask({"delete", "job", job, "--wait=false"}); }

void Engine::watch_once(const std::string& kind, const std::stop_token& stop) {
    const fs::path events = scratch_ / kind;
    const Strings argv =
        kubectl({"get", kind, fmt::format("--selector={}={}", run_label, run_), "--watch", "--output-watch-events",
                 "--output=jsonpath=" + join(watched_fields, {&column_separator, 1}) + R"({"\n"})"});
    const auto take = [&](const std::string& line) {
        Strings cells;
        boost::split(cells, line, [](char c) { return c == column_separator; });
        const std::scoped_lock lock(guard_);
        if (cells.size() != column_count) return;
        auto& objects = seen_[kind][cells[of_job]];
        objects[cells[own_name]] = cells;
        if (kind == "pods" && cells[event] == "DELETED") objects.erase(cells[own_name]);
    };
    fs::remove(events);
    LineReader reader(events);
    Child watching(redirected(argv, "/dev/null", events));
    while (!stop.stop_requested() && !watching.wait_for(100ms)) reader.read(take);
    if (!stop.stop_requested()) fail("{}", last_lines(watching.wait([] {}).err, 1));
}

void Engine::watch(const std::string& kind, const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        const auto problem = failure_of([&] { watch_once(kind, stop); });
        {
            // What goes meanwhile would never be reported. The next watch begins with all that exists.
            const std::scoped_lock lock(guard_);
            seen_[kind].clear();
            last_complaint_ = problem.value_or("");
        }
        for (int turn = 0; turn < 20 && !stop.stop_requested(); ++turn) std::this_thread::sleep_for(100ms);
    }
}

JobState Engine::state_of(const std::string& job) {
    const std::scoped_lock lock(guard_);
    JobState state;
    for (const auto& [name, cells] : seen_["jobs"][job])
        state = {.is_known = true,
                 .end = cells[event] == "DELETED" ? "it was deleted" : cells[job_failure] + cells[job_success]};
    for (const auto& [name, cells] : seen_["pods"][job]) {
        if (!cells[deleted].empty()) continue;
        if (cells[pod_phase] == "Running") state.pod = name;
        if (cells[pod_phase] == "Pending") state.waiting = cells[waits_for] + cells[unscheduled];
    }
    const auto has_pods = [](const auto& entry) { return !entry.second.empty(); };
    state.is_queued = state.is_known && std::any_of(seen_["pods"].begin(), seen_["pods"].end(), has_pods);
    if (!state.is_known) state.waiting = last_complaint_;
    return state;
}

Outcome Engine::exec(const std::string& pod, const Strings& words, const fs::path& input, const fs::path& output,
                     const Tick& tick) const {
    Strings argv =
        kubectl({"exec", pod, "--container=lane", fmt::format("--stdin={}", !input.empty()), "--", "kci", job_command});
    append(argv, words);
    return run(redirected(argv, input.empty() ? "/dev/null" : input, output), tick);
}

}  // namespace kci
