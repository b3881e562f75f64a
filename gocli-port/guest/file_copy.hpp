#pragma once

#include "base/files.hpp"
#include "guest/ssh.hpp"

/// Copies files to and from a node as scp does. A path on the node may start with ~ or ~USER, and a source there may
/// have wildcards. A new file gets the mode of its source, less the umask, and one that exists keeps its own.
namespace kci {

/// Runs a shell command on the node, and fails with what it says if it fails.
using NodeCommand = std::function<void(const std::string& command, Streams streams)>;

struct CopyOptions {
    bool recursive = false;
    bool into_folder = false;  // there are several sources, so the target must be a folder
};

/// A `from` of - is standard input.
void copy_to_node(const NodeCommand& node, const fs::path& from, const std::string& to, CopyOptions options);
/// A `to` of - is standard output.
void copy_from_node(const NodeCommand& node, const std::string& from, const fs::path& to, CopyOptions options);

}  // namespace kci
