#pragma once

#include <functional>

#include "cluster/cluster.hpp"
#include "system/lock.hpp"

namespace kci {

/// One run of a subcommand: what was typed, and the way to the cluster that it means.
class Invocation {
  public:
    Invocation(Arguments given, Scope scope);

    Arguments arguments;
    Environment environment;
    Settings settings;
    Folders folders;
    ClusterLocation location;

    /// Empty where an optional operand is absent.
    [[nodiscard]] std::string operand(std::size_t index) const;
    /// The first operand, as a file that the command is to write.
    [[nodiscard]] fs::path output_file(const std::string& example) const;
    [[nodiscard]] RunSettings run_settings() const;
    /// The folder of `artifacts_option`. It need not exist, but can be written.
    [[nodiscard]] fs::path artifacts_folder() const;
    [[nodiscard]] bool wants_json() const;
    /// Prints `json` for --output json, and `text` otherwise.
    void report(const Json& json, const std::string& text) const;

    /// Waits for other commands on the cluster, and keeps them out until this one ends.
    void lock();
    /// In whatever state it is. Neither this nor the next changes anything.
    [[nodiscard]] Cluster cluster() const;
    /// Refuses a stopped cluster.
    [[nodiscard]] Cluster running_cluster() const;
    /// Locked and running. It first finishes what a killed command left pending.
    Cluster settled_cluster();
    /// Locked, and neither half made nor kept from a failure.
    Cluster finished_cluster();
    /// Both, with every node running and none given a fault.
    Cluster whole_cluster();

  private:
    std::optional<Lock> lock_;
};

struct Subcommand {
    std::string name;      // one word or two
    std::string operands;  // for help; its words also give their number, with [optional] and more...
    std::string summary;
    std::function<int(Invocation&)> run;
    std::vector<Option> options;
    Scope scope = Scope::location;
    /// After this many operands, the remaining words are another program's and are not parsed.
    std::optional<std::size_t> verbatim_after;
};

using Subcommands = std::vector<Subcommand>;

inline const Option output_option{"o,output", "FORMAT", "text or json"};
inline const Option artifacts_option{"artifacts", "DIR",
                                     "For logs and reports. The default is $ARTIFACTS, or _artifacts."};

Subcommands lifecycle_commands();
Subcommands planning_commands();
Subcommands inspection_commands();
Subcommands host_link_commands();
Subcommands access_commands();
Subcommands device_commands();
Subcommands change_commands();
Subcommands driver_commands();
Subcommands addon_commands();
Subcommands image_commands();
Subcommands lane_commands();
Subcommands suite_commands();
Subcommands vendor_commands();
Subcommands completion_commands();
Subcommands manual_commands();

/// All of the above, in the order of `kci help`.
const Subcommands& all_subcommands();

/// The provider that --to names, or nothing.
std::string provider_option(const Invocation& call);

void print(std::string_view text);
/// Aligned columns. An empty cell shows as a dash.
std::string table_text(const std::vector<Strings>& rows);

}  // namespace kci
