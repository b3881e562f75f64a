#include "inspect/driver_log.hpp"

#include <set>
#include <thread>

#include "cluster/driver_pods.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

/// The workloads of the user's driver if kci has installed one, and otherwise every kubelet plugin.
Json driver_pods(const ClusterView& cluster) {
    Json workloads = Json::array(), pods = Json::array();
    for (const auto& object : InstalledDriver::read(cluster).objects) {
        if (text_at(object, "/apiVersion") == "apps/v1")
            workloads.push_back(cluster.api().get(cluster.api().path_of(object)));
    }
    for (const auto& workload : workloads.empty() ? plugin_daemon_sets(cluster) : workloads) {
        for (auto& pod : pods_of(cluster, workload)) pods.push_back(std::move(pod));
    }
    return pods;
}

/// All runs of one container share it, since the kubelet may answer with a newer run than the pod's status names.
struct LogStream {
    std::string label;
    std::string shown_until;  // the time stamp of the last line, since a stream that is opened again repeats some
    std::atomic<bool> open = false;
    std::set<std::string> whole;  // the IDs of the runs that have been read to their end
    std::jthread reader;
};

class LogFollower {
  public:
    LogFollower(const ClusterView& cluster, const DriverLogOptions& options,
                const std::function<void(const std::string&)>& show)
        : cluster_(cluster), options_(options), show_(show) {}

    /// Opens the log of each run that is not being read, and has not been read to its end. Returns how many pods it
    /// saw.
    int look() {
        int count = 0;
        for (const auto& pod : driver_pods(cluster_.allowing(60s))) {
            if (!options_.node.empty() && text_at(pod, "/spec/nodeName") != options_.node) continue;
            ++count;
            for (const auto& container : container_statuses(pod)) {
                const std::string id = text_at(container, "/containerID"),
                                  last = text_at(container, "/lastState/terminated/containerID");
                if (!last.empty() && last != id) open(pod, container, last, Run::previous);
                if (!id.empty())
                    open(pod, container, id, dig(container, "/state/running").is_null() ? Run::ended : Run::live);
            }
        }
        return count;
    }

    void require_output() {
        const std::scoped_lock lock(guard_);
        if (output_failure_) throw Error(*output_failure_);
    }

  private:
    enum class Run { previous, ended, live };

    void open(const Json& pod, const Json& container, const std::string& id, Run run) {
        const std::string name = text_at(container, "/name");
        LogStream& stream = streams_[text_at(pod, "/metadata/uid") + "/" + name];
        if (stream.open || stream.whole.contains(id)) return;
        const bool follow = options_.follow && run == Run::live;
        const std::string path = fmt::format("{}/log?container={}&timestamps=true&previous={}&follow={}", pod_path(pod),
                                             name, run == Run::previous, follow);
        stream.label =
            fmt::format("[{}/{}{}] ", text_at(pod, "/metadata/name"), name, run == Run::previous ? ", previous" : "");
        if (!follow) stream.whole.insert(id);
        stream.open = true;
        stream.reader = std::jthread([this, &stream, path](const std::stop_token& stop) {
            // A stream breaks with its kubelet, and the next look opens it again.
            try {
                read(stream, path, stop);
            } catch (const std::exception& error) {
                if (!options_.follow) warn(error.what());
            }
            stream.open = false;
        });
        if (!follow) stream.reader.join();
    }

    void read(LogStream& stream, const std::string& path, const std::stop_token& stop) {
        const std::string known = stream.shown_until;
        std::string pending;
        const auto take = [&](std::string_view data) {
            pending += data;
            for (std::size_t end = 0; (end = pending.find('\n')) != pending.npos; pending.erase(0, end + 1)) {
                const auto space = std::min(pending.find(' '), end - 1);
                if (pending.substr(0, space) <= known) continue;
                stream.shown_until = pending.substr(0, space);
                const std::scoped_lock lock(guard_);
                if (!output_failure_)
                    output_failure_ =
                        breakage_of([&] { show_(stream.label + pending.substr(space + 1, end - space)); });
            }
        };
        HttpsConnection("127.0.0.1", cluster_.record.node(cluster_.control_plane()).ports.at("k8s"),
                        cluster_.tls_identity(), "kci")
            .exchange({.path = path, .timeout = 24h}, {.stop = stop, .sink = take});
    }

    const ClusterView& cluster_;
    const DriverLogOptions& options_;
    const std::function<void(const std::string&)>& show_;
    std::mutex guard_;
    std::optional<std::string> output_failure_;
    std::map<std::string, LogStream> streams_;  // by pod and container; last, so that the readers end first
};

}  // namespace

void show_driver_log(const ClusterView& cluster, const DriverLogOptions& options,
                     const std::function<void(const std::string&)>& show) {
    LogFollower follower(cluster, options, show);
    if (follower.look() == 0) {
        if (!options.follow) fail("no pod of a driver runs. `kci driver reload PATH` installs one.");
        note("No pod of a driver runs yet.");
    }
    for (follower.require_output(); options.follow; follower.require_output()) {
        std::this_thread::sleep_for(1s);
        throw_if_interrupted();
        if (cluster.running_nodes() == 0) fail("the cluster has stopped");
        failure_of([&] { follower.look(); });
    }
}

}  // namespace kci
