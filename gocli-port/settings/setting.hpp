#pragma once

#include "base/text.hpp"

namespace kci {

inline constexpr int max_nodes = 32;
inline constexpr int max_disks = 8;  // of each kind, on each node

enum class ValueType {
    boolean,
    integer,
    memory,  // a size; a bare number is MiB
    size,    // a size with a unit
    sizes,   // repeatable
    choice,
    name,  // safe as a file name
    text,
    words,           // split by shell quoting rules
    switches,        // A=true,B=false
    names_or_paths,  // separated by commas
    path,
    name_or_path,  // a path if it holds a slash
    url,           // it may have a login
    assignments,   // as `helm --set` takes them
    ports,
    port_mappings,
    mounts,
    cpu_list,
    pci_address,
};

enum class Role {
    location,   // says which cluster or folder is meant; every command reads it
    cluster,    // shapes the cluster; a second `up` compares it
    run,        // affects only this run
    tolerated,  // kubevirtci needs it and kci does not
    refused,    // kci does not offer it; `help` gives the remedy
};

struct Setting {
    std::string_view variable, flag;  // `flag` is "long" or "s,long"; one of the two may be empty
    ValueType type;
    std::string_view fallback;  // the default, as a user would type it; empty is unset
    std::string_view help;
    Role role = Role::cluster;
    std::uint64_t least = 0, most = 0;
    std::string_view choices;     // separated by |
    std::string_view needs;       // a switch without which this setting has no effect, even in kubevirtci
    std::string_view unset_word;  // what kubevirtci's scripts pass when they mean the default
    bool quiet = false;           // tolerated without a warning
    bool of_consumer = false;     // KubeVirt's scripts own it, and kci only looks at it

    [[nodiscard]] constexpr bool may_hold_secret() const {
        return type == ValueType::url || type == ValueType::assignments;
    }
    [[nodiscard]] std::string long_flag() const { return std::string(flag.substr(flag.find(',') + 1)); }
    [[nodiscard]] constexpr bool has_id(std::string_view wanted) const {
        if (!variable.empty()) return wanted == variable;
        return wanted.starts_with("--") && wanted.substr(2) == flag.substr(flag[1] == ',' ? 2 : 0);
    }
    /// The variable, or "--flag" where there is none. Code and data files refer to a setting by it.
    [[nodiscard]] std::string id() const { return variable.empty() ? "--" + long_flag() : std::string(variable); }
};

/// How the size of one disk is typed where no setting gives it.
inline constexpr Setting disk_size_setting{.type = ValueType::size, .least = MiB, .most = TiB};

}  // namespace kci
