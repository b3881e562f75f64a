#pragma once

#include "cluster/cluster.hpp"
#include "report.hpp"
#include "request/request.hpp"
#include "system/process.hpp"

namespace kci::bench {

/// Runs kci in folders of its own, so that the user's clusters and cache neither help nor suffer.
class Bench {
  public:
    explicit Bench(const fs::path& folder);
    Bench(const Bench&) = delete;
    ~Bench() { clear(); }

    /// Removes every cluster.
    void clear() const noexcept;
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

    const fs::path scratch;
    const Environment environment;
    const Settings settings;
    const Folders folders;
    const ClusterLocation location;
    Samples samples;
};

/// The objects of kci's driver, and no others.
Json driver_manifests(const GuestSpec& guest);
void run_claiming_pod(const Cluster& cluster);
/// Of all the cluster's QEMUs. A page that several processes map counts for each as its share.
double pss_mib(const Cluster& cluster);
double cpu_seconds(const Cluster& cluster);

/// How long a cluster is left alone before it is measured at rest.
inline constexpr auto settling = 20s;

}  // namespace kci::bench
