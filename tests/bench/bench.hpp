#pragma once

#include "cluster/cluster.hpp"
#include "report.hpp"
#include "request/request.hpp"
#include "system/process.hpp"

namespace kci::bench {

/// Runs kci in folders of its own, so that the user's clusters and cache neither help nor suffer.
class Bench {
  public:
    /// It runs the kci in `programs_folder`.
    Bench(const fs::path& folder, fs::path programs_folder, Samples& into);
    Bench(const Bench&) = delete;
    ~Bench() { clear(); }

    /// Removes every cluster.
    void clear() const noexcept;
    /// Leaves the cache with the default entry of a cold start, and no other.
    void warm_up() const;
    [[nodiscard]] bool is_released() const { return programs != own_executable().parent_path(); }
    /// The release's figures go under "released SUBJECT".
    void record(const std::string& subject, const std::string& metric, double value);

    struct Run {
        std::string out;
        double seconds = 0;
        std::optional<double> peak_mib;
    };
    /// Fails if the command does.
    [[nodiscard]] Run run(Command command, const Environment& more = {}) const;
    [[nodiscard]] Run kci(const Strings& arguments, const Environment& more = {}) const;
    /// Fails unless the start is of that kind: cold, warm or nearest.
    [[nodiscard]] Run up(const std::string& kind, const Environment& more = {}) const;

    [[nodiscard]] Cluster cluster(const std::string& name = "bench") const;
    [[nodiscard]] Json conditions() const;

    const fs::path scratch, programs;
    const Environment environment;
    const Settings settings;
    const Folders folders;
    const ClusterLocation location;
    Samples& samples;
};

/// The objects of kci's driver, and no others.
Json driver_manifests(const GuestSpec& guest);
/// The layers of the archive's image, as files in `folder` that no node has.
std::vector<fs::path> foreign_layers(const fs::path& archive, const fs::path& folder);
/// A layer of random files.
fs::path write_ballast(const fs::path& file, std::uint64_t bytes);

/// The last of the objects is the pod, which must succeed.
void run_pod(const Cluster& cluster, const Json& objects);
void run_claiming_pod(const Cluster& cluster);
Environment named(int number);
/// Of all the cluster's processes. A page that several processes map counts for each as its share.
double pss_mib(const Cluster& cluster);
double idle_cores(const Cluster& cluster);

/// How long a cluster is left alone before it is measured at rest.
inline constexpr auto settling = 20s;
inline constexpr int quick_repeats = 3;  // of what takes only seconds

}  // namespace kci::bench
