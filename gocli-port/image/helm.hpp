#pragma once

#include "image/releases.hpp"
#include "system/process.hpp"

namespace kci {

/// The `helm` on PATH, or else its official release.
class Helm {
  public:
    /// `chart` is what it is needed for, as the user has named it.
    Helm(const Releases& releases, std::string chart);
    /// Refuses, with the way to get Helm, where that would. It downloads nothing.
    static void require_within_reach(const Releases& releases, const std::string& chart);

    [[nodiscard]] int major_version() const;
    /// `command` holds the words after `helm`.
    [[nodiscard]] Outcome run(Command command, const Tick& tick) const;
    /// For a question about the chart alone. It refuses with `trouble` and Helm's words.
    [[nodiscard]] std::string ask(Strings words, const std::string& trouble) const;
    /// Fetches the chart, which is an oci:// reference, into an empty folder. Returns its archive.
    [[nodiscard]] fs::path pull(const fs::path& folder) const;

  private:
    std::string chart_;
    fs::path program_;
};

}  // namespace kci
