#include <termios.h>

#include <span>

#include "cli/command.hpp"
#include "guest/file_copy.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

const std::string login_user = "cloud-user";

/// Keys go to the node as they are typed, Ctrl-C included.
class RawTerminal {
  public:
    RawTerminal() : active_(::tcgetattr(STDIN_FILENO, &original_) == 0) {
        termios raw = original_;
        ::cfmakeraw(&raw);
        if (active_) ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    RawTerminal(const RawTerminal&) = delete;
    ~RawTerminal() {
        if (active_) ::tcsetattr(STDIN_FILENO, TCSANOW, &original_);
    }

  private:
    LooseEnd loose_end_ = loose_end("restoring the terminal");
    termios original_{};
    bool active_;
};

Ssh connect(const Cluster& cluster, int node, const std::string& user) {
    if (const auto trouble = cluster.vm(node).trouble()) throw Error(cluster.trouble(node).value_or(*trouble).text());
    return {cluster.ssh_target(node, user), cluster.allowing(120s).deadline.tick({"SSH to " + node_name(node)})};
}

/// For work with no deadline. A VM that is paused on a full disk would hold it for ever.
Tick failing_on_halted_vm(Vm& vm) {
    return [&vm] {
        throw_if_interrupted();
        if (vm.running()) vm.require_alive();
    };
}

int ssh(Invocation& call) {
    const auto cluster = call.running_cluster();
    const bool needs_node = node_number(call.operand(0)) || cluster.record.nodes.size() > 1;
    if (needs_node && call.operand(0).empty())
        refuse("the cluster has several nodes. Name one, as in `kci ssh node01`.");
    const int node = needs_node ? cluster.record.node_called(call.operand(0)) : cluster.control_plane();
    Ssh connection = connect(cluster, node, login_user);
    // As with OpenSSH, the words are joined with spaces and the node's shell parses them.
    const Strings& words = call.arguments.operands;
    const int skipped = !needs_node ? 0 : call.operand(1) == "--" ? 2 : 1;
    const std::string command = join({words.begin() + skipped, words.end()}, " ");
    const bool terminal = call.arguments.flag("tty") || (command.empty() && ::isatty(STDIN_FILENO) == 1);
    std::optional<RawTerminal> raw;
    if (terminal) raw.emplace();
    return connection.stream(command,
                             {.input = STDIN_FILENO,
                              .out = print,
                              .err = [](std::string_view text) { write_all(STDERR_FILENO, text, "standard error"); },
                              .terminal = terminal},
                             failing_on_halted_vm(cluster.vm(node)));
}

struct Place {
    std::string node, path;  // no node: on the host
    std::string user;
};

Place place_of(const std::string& word) {
    const auto colon = word.find(':'), at = word.substr(0, colon).find('@');
    const std::string node = word.substr(0, colon).substr(at + 1);
    if (colon == word.npos || contains(word.substr(0, colon), "/") || !node_number(node)) return {"", word};
    return {node, word.substr(colon + 1), at == word.npos ? "" : word.substr(0, at)};
}

NodeCommand commands_on(const Invocation& call, const Cluster& cluster, const Place& place) {
    const int node = cluster.record.node_called(place.node);
    // Where `kci ssh` lands.
    const bool is_at_home = (place.path + "/").starts_with("~/") || place.path.find_first_of("/~") != 0;
    const std::string user =
        place.user.empty() ? call.arguments.value("ssh-user").value_or(is_at_home ? login_user : "root") : place.user;
    return [connection = std::make_shared<Ssh>(connect(cluster, node, user)), &vm = cluster.vm(node)](
               const std::string& command, Streams streams) {
        std::string said;
        streams.err = [&](std::string_view text) { said += text; };
        if (!streams.out) streams.out = streams.err;
        if (connection->stream(command, streams, failing_on_halted_vm(vm)) != 0)
            fail("on {}: {}", vm.name(), trim(said));
    };
}

int scp(Invocation& call) {
    const Strings& words = call.arguments.operands;
    const Place to = place_of(words.back());
    const CopyOptions options{call.arguments.flag("recursive"), words.size() > 2};
    std::vector<Place> sources;
    for (const auto& word : std::span(words).first(words.size() - 1)) {
        Place& from = sources.emplace_back(place_of(word));
        if (!from.node.empty() && !to.node.empty())
            refuse("both {} and {} are on nodes. Copy to the host first.", word, words.back());
        if (from.node.empty() && to.node.empty()) from.node = node_name(1);  // gocli's form names no node
        if (from.node.empty() && from.path != "-" && fs::is_directory(from.path) && !options.recursive)
            refuse("{} is a folder. Add -r to copy it.", from.path);
    }
    const auto cluster = call.running_cluster();
    if (to.node.empty()) {
        for (const auto& from : sources) copy_from_node(commands_on(call, cluster, from), from.path, to.path, options);
        return 0;
    }
    const NodeCommand target = commands_on(call, cluster, to);
    for (const auto& from : sources) copy_to_node(target, from.path, to.path, options);
    return 0;
}

int kubectl(Invocation& call) {
    const Cluster cluster = call.running_cluster();
    const ClusterPaths& paths = cluster.paths;
    // Once its uplink is gone, the API's port may be anyone's.
    if (cluster.spec.control_planes == 1 && !cluster.vm(cluster.control_plane()).running())
        throw Error(cluster.trouble(cluster.control_plane()).value().text());
    // Without the file, kubectl would try whatever listens on localhost:8080.
    if (!fs::exists(paths.kubeconfig()))
        fail("the cluster {} has no API server yet. `kci status` says where it stands.", call.location.name);
    ::setenv("KUBECONFIG", paths.kubeconfig().c_str(), 1);
    Strings argv{paths.kubectl()};
    append(argv, call.arguments.operands);
    become(argv);
}

}  // namespace

Subcommands access_commands() {
    return {{"ssh",
             "[NODE] [COMMAND...]",
             "Open a shell on a node, or run a command there. A cluster of one needs no NODE.",
             ssh,
             {{"t,tty", "", "Give the command a terminal."}},
             Scope::location,
             1},
            {"scp",
             "FROM... TO",
             "Copy files. Write NODE:PATH for a node's side, and - for a stream.",
             scp,
             {{"r,recursive", "", "Copy folders too."},
              {"ssh-user", "USER", "The user on the node. The default is cloud-user for its home, and root elsewhere."},
              {"container-name", "NAME", ""}}},
            {"kubectl", "[ARGUMENTS...]", "Run the cluster's own kubectl.", kubectl, {}, Scope::location, 0}};
}

}  // namespace kci
