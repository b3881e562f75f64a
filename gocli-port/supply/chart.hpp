#pragma once

#include "image/helm.hpp"
#include "model/provider.hpp"

namespace kci {

/// It may be a whole release, with programs beside the chart.
inline constexpr std::uint64_t max_chart_archive_size = 256 * MiB;

/// A chart as a cluster has it.
struct HelmRelease {
    std::string name, space;

    /// The objects in what Helm prints. One that names no namespace gets this one's.
    [[nodiscard]] Json objects_in(const std::string& text) const;
};

/// Where a chart is, and what it is installed with.
struct ChartSource {
    std::string title;    // as the user has named it
    fs::path place;       // its folder or its archive; none if `title` is an oci:// reference
    fs::path inside;      // if set, the chart's path below the archive's top folder
    HelmRelease release;  // each part is the chart's own name unless it is given
    Strings values_files;
    std::vector<Secret> set;
    Json values;
};

/// Those in a chart's folder crds/, which Helm installs but does not count as the release's.
enum class Definitions { left_out, included };

/// A chart of an add-on or of a driver. Helm alone decides what it means.
class Chart {
  public:
    Chart(const ChartSource& source, const Releases& releases);

    [[nodiscard]] const HelmRelease& release() const { return release_; }
    /// Renders it without a cluster, into `expected`. False if only a cluster can tell.
    bool preview(const Provider& provider, Definitions definitions = Definitions::left_out);
    /// Of its files and values, since what it renders may differ each time.
    [[nodiscard]] std::string digest() const;
    /// The words after `helm`, less those that name the cluster.
    [[nodiscard]] Command install_command() const;

    Json expected = Json::array();  // what it is likely to install, hooks included
    Json customisation;             // as `customised` takes it
    bool adopts = false;            // whether it takes over objects that exist, and that no release owns

  private:
    void add_post_renderer(Command& command, int major_version) const;

    Helm helm_;
    std::shared_ptr<StagedDirectory> scratch_;
    fs::path chart_;
    Strings value_flags_;
    ChartSource source_;
    HelmRelease release_;
};

bool is_hook(const Json& object);
/// If these are the words with which Helm runs kci, it customises the objects of standard input.
bool served_as_post_renderer(const Strings& words);

}  // namespace kci
