#pragma once

#include <mutex>
#include <semaphore>
#include <thread>

#include "base/json.hpp"
#include "system/process.hpp"

namespace kci {

/// Hands over the whole lines that a file has gained.
class LineReader {
  public:
    explicit LineReader(const fs::path& file);
    void read(const std::function<void(const std::string&)>& take);

  private:
    Fd file_;
    std::string unfinished_;
};

/// What the engine has last said of one Job.
struct JobState {
    bool is_known = false;
    std::string end;         // why it is over, if it is
    std::string pod;         // one that runs
    std::string waiting;     // why a pod does not run yet
    bool is_queued = false;  // its pod waits, or another Job's may hold the quota
};

/// The Kubernetes cluster that runs the Jobs of one `lane run`. The user's kubectl reaches it, so that every way to
/// log in works. Two watches serve all Jobs.
class Engine {
  public:
    /// Fails if the context does not exist, or may not make Jobs.
    Engine(std::string context, const Json& node_selector, fs::path scratch);
    Engine(const Engine&) = delete;
    /// Removes the Jobs that are left.
    ~Engine();

    [[nodiscard]] std::string job_name(std::size_t number) const { return fmt::format("kci-{}-{}", run_, number); }
    /// The resource through which one of the selected nodes offers /dev/kvm. Empty if none does.
    [[nodiscard]] const std::string& kvm_resource() const { return kvm_resource_; }

    /// It tries again while the server cannot be reached.
    void submit(Json job);
    void remove(const std::string& job);
    [[nodiscard]] JobState state_of(const std::string& job);
    /// Runs `kci serve-lane` in a pod. What it prints is appended to `output`.
    Outcome exec(const std::string& pod, const Strings& words, const fs::path& input, const fs::path& output,
                 const Tick& tick) const;

  private:
    [[nodiscard]] Strings kubectl(const Strings& words) const;
    Outcome ask(const Strings& words, const std::string& input = {}, const Tick& tick = until_interrupted);
    void watch_once(const std::string& kind, const std::stop_token& stop);
    void watch(const std::string& kind, const std::stop_token& stop);

    std::string context_, run_, kvm_resource_;
    fs::path scratch_;
    std::counting_semaphore<> short_calls_{8};
    std::mutex guard_;  // of the next two
    std::string last_complaint_;
    /// The fields of each object, by kind, Job and name.
    std::map<std::string, std::map<std::string, std::map<std::string, Strings>>> seen_;
    std::vector<std::jthread> watches_;
};

}  // namespace kci
