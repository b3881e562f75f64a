#include "network-policy/ruleset.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"

namespace kci::driver::network_policy {
namespace {

constexpr const char* nft_table = "table inet kci-network-policy";

/// Each has a base chain of its own, so what one accepts must still pass the other.
struct Direction {
    const char* policy_type;
    const char* rules;
    const char* peers;
    const char* chain;
    const char* own_end;
    const char* peer_end;
};
constexpr Direction egress{"Egress", "/egress", "/to", "from_pods", "saddr", "daddr"};
constexpr Direction ingress{"Ingress", "/ingress", "/from", "to_pods", "daddr", "saddr"};

using Pods = std::vector<const Pod*>;
/// Sorted and without repeats, so that the same cluster gives the same text.
using Elements = std::set<std::string>;

template <typename Predicate>
Pods pods_where(const Cluster& cluster, Predicate wanted) {
    Pods pods;
    for (const Pod& pod : cluster.pods) {
        if (wanted(pod)) pods.push_back(&pod);
    }
    return pods;
}

Elements addresses_of(const Pods& pods, const std::string& family) {
    Elements addresses;
    for (const Pod* pod : pods) {
        for (const Cidr& address : pod->addresses) {
            if (address.family == family) addresses.insert(address.text);
        }
    }
    return addresses;
}

std::string set_text(const Elements& elements) { return "{ " + join({elements.begin(), elements.end()}, ", ") + " }"; }

/// nft has no empty set, so this gives a match only for the families in which `pods` have addresses.
std::map<std::string, std::string> matches_by_family(const Pods& pods, const char* end) {
    std::map<std::string, std::string> matches;
    for (const char* family : {"ip", "ip6"}) {
        const Elements addresses = addresses_of(pods, family);
        if (!addresses.empty()) matches[family] = fmt::format("{} {} {}", family, end, set_text(addresses));
    }
    return matches;
}

std::string chain_text(const std::string& name, const Strings& lines) {
    std::string text = "  chain " + name + " {\n";
    for (const std::string& line : lines) text += "    " + line + "\n";
    return text + "  }\n";
}

bool governs(const Json& spec, const Direction& direction) {
    const Json& types = dig(spec, "/policyTypes");
    if (types.empty()) return &direction == &ingress || !dig(spec, direction.rules).empty();
    return includes(types.get<Strings>(), direction.policy_type);
}

/// Empty for a protocol that we do not know.
std::string protocol_of(const Json& port) {
    const std::string protocol = lower(port.value("protocol", "TCP"));
    return includes(Strings{"tcp", "udp", "sctp"}, protocol) ? protocol : "";
}

/// A name can stand for another number on each of `destinations`.
Strings accept_port(const Json& port, const Pods& destinations) {
    const std::string protocol = protocol_of(port);
    const Json& wanted = dig(port, "/port");
    if (protocol.empty()) return {};
    if (wanted.is_null()) return {fmt::format("meta l4proto {} accept", protocol)};
    if (wanted.is_number()) {
        const int first = wanted, last = port.value("endPort", first);
        return {fmt::format("{} dport {}{} accept", protocol, first, last > first ? fmt::format("-{}", last) : "")};
    }

    std::map<int, Pods> by_number;
    for (const Pod* pod : destinations) {
        for (const Json& offered : pod->ports) {
            if (offered.at("name") != wanted || protocol_of(offered) != protocol) continue;
            by_number[offered.value("containerPort", 0)].push_back(pod);
        }
    }
    Strings lines;
    for (const auto& [number, pods] : by_number) {
        for (const auto& [family, match] : matches_by_family(pods, "daddr")) {
            lines.push_back(fmt::format("{} {} dport {} accept", match, protocol, number));
        }
    }
    return lines;
}

/// Nothing unless the block is of `family` and all of it parses.
std::optional<std::string> block_match(const Json& block, const std::string& family, const char* end) {
    const auto cidr = parse_cidr(text_at(block, "/cidr"));
    const auto exceptions = parse_cidrs(dig(block, "/except"));
    if (!cidr || cidr->family != family || exceptions.size() != dig(block, "/except").size()) return std::nullopt;
    std::string match = fmt::format("{} {} {}", family, end, cidr->text);
    // One by one, because they may overlap and the members of a set may not.
    for (const Cidr& exception : exceptions) {
        if (exception.family == family) match += fmt::format(" {} {} != {}", family, end, exception.text);
    }
    return match;
}

/// Writes the chains of one direction.
class ChainWriter {
  public:
    ChainWriter(const Cluster& cluster, const Direction& direction) : cluster_(cluster), direction_(direction) {
        for (const auto& [uid, policy] : cluster.policies) add_policy(policy.at("spec"), policy.at("namespace"));
    }

    std::string text() const {
        Strings lines{"type filter hook forward priority filter; policy accept;"};
        if (!isolated_.empty()) {
            append(lines, exemptions());
            append(lines, allowances_);
            append(lines, drops());
        }
        return join(port_chains_, "") + chain_text(direction_.chain, lines);
    }

  private:
    void add_policy(const Json& spec, const std::string& policy_namespace) {
        if (!governs(spec, direction_)) return;
        const Pods subjects = pods_where(cluster_, [&](const Pod& pod) {
            return pod.on_this_node && chooses(spec, policy_namespace, pod, cluster_);
        });
        if (subjects.empty()) return;
        isolated_.insert(isolated_.end(), subjects.begin(), subjects.end());
        for (const Json& rule : dig(spec, direction_.rules)) add_rule(rule, policy_namespace, subjects);
    }

    void add_rule(const Json& rule, const std::string& policy_namespace, const Pods& subjects) {
        const Json& peers = dig(rule, direction_.peers);
        const Pods peer_pods = pods_where(cluster_, [&](const Pod& pod) {
            return std::any_of(peers.begin(), peers.end(), [&](const Json& peer) {
                return (peer.contains("podSelector") || peer.contains("namespaceSelector")) &&
                       chooses(peer, policy_namespace, pod, cluster_);
            });
        });
        const auto peer_matches = matches_by_family(peer_pods, direction_.peer_end);
        const std::string verdict = verdict_for(dig(rule, "/ports"), subjects);

        for (const auto& [family, own] : matches_by_family(subjects, direction_.own_end)) {
            if (peers.empty()) allowances_.push_back(join({own, verdict}, " "));
            if (peer_matches.contains(family))
                allowances_.push_back(join({own, peer_matches.at(family), verdict}, " "));
            for (const Json& peer : peers) {
                const auto block = block_match(dig(peer, "/ipBlock"), family, direction_.peer_end);
                if (block) allowances_.push_back(join({own, *block, verdict}, " "));
            }
        }
    }

    std::string verdict_for(const Json& ports, const Pods& subjects) {
        if (ports.empty()) return "accept";
        const Pods destinations =
            &direction_ == &ingress ? subjects : pods_where(cluster_, [](const Pod&) { return true; });
        Strings lines;
        for (const Json& port : ports) append(lines, accept_port(port, destinations));
        const std::string name = fmt::format("{}_ports_{}", direction_.chain, port_chains_.size());
        port_chains_.push_back(chain_text(name, lines));
        return "jump " + name;
    }

    Strings exemptions() const {
        // Between the pods of a bridge, neighbour discovery passes this hook too.
        Strings lines{"ct state established,related accept",
                      "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept"};
        // A service can lead a pod back to itself.
        for (const char* family : {"ip", "ip6"}) {
            Elements loops;
            for (const std::string& address : addresses_of(isolated_, family)) loops.insert(address + " . " + address);
            if (!loops.empty())
                lines.push_back(fmt::format("{0} saddr . {0} daddr {1} accept", family, set_text(loops)));
        }
        return lines;
    }

    Strings drops() const {
        Strings lines;
        for (const auto& [family, own] : matches_by_family(isolated_, direction_.own_end))
            lines.push_back(own + " drop");
        if (std::ranges::none_of(isolated_, [](const Pod* pod) { return pod->addresses.empty(); })) return lines;

        // A pod runs before its address is published. Until then, any address without an owner may be its own.
        const Pods local = pods_where(cluster_, [](const Pod& pod) { return pod.on_this_node; });
        for (const Cidr& cidr : cluster_.pod_cidrs) {
            const std::string field = cidr.family + " " + direction_.own_end;
            const Elements owned = addresses_of(local, cidr.family);
            const std::string unowned = owned.empty() ? "" : fmt::format(" {} != {}", field, set_text(owned));
            lines.push_back(fmt::format("{} {}{} drop", field, cidr.text, unowned));
        }
        return lines;
    }

    const Cluster& cluster_;
    const Direction& direction_;
    Pods isolated_;
    Strings allowances_;
    Strings port_chains_;
};

}  // namespace

std::string ruleset_for(const Cluster& cluster) {
    // Declaring the table first makes it exist, which deleting and flushing both require.
    if (cluster.policies.empty()) return fmt::format("{0}\ndelete {0}\n", nft_table);
    // A flush leaves the base chains hooked, so a packet meets either their old rules or their new ones.
    return fmt::format("{0}\nflush {0}\n{0} {{\n{1}{2}}}\n", nft_table, ChainWriter(cluster, egress).text(),
                       ChainWriter(cluster, ingress).text());
}

}  // namespace kci::driver::network_policy
