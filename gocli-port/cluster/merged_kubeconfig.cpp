#include "cluster/merged_kubeconfig.hpp"

#include <set>

#include "base/digest.hpp"
#include "store/format.hpp"
#include "system/process.hpp"
#include "system/progress.hpp"

namespace kci {

struct MergedContext {
    std::string name, server_name;
    std::set<std::string> places;  // values of KUBECONFIG
};

void fields(Codec& codec, MergedContext& value) {
    codec.required("name", value.name);
    codec.required("server_name", value.server_name);
    codec.required("places", value.places);
}

namespace {

const Format merged_format{};

class UsersKubeconfig {
  public:
    UsersKubeconfig(const ClusterPaths& paths, std::string files, std::string name)
        : paths_(paths),
          files_(std::move(files)),
          name_(std::move(name)),
          was_(parse_json(config({"view", "--raw", "--output=json"}), files_)) {}

    /// Of "clusters", "users" or "contexts". Null if it has none of our name.
    [[nodiscard]] const Json& entry(const std::string& list) const {
        for (const auto& found : dig(was_, "/" + list)) {
            if (text_at(found, "/name") == name_) return found;
        }
        return dig(was_, "/none");
    }
    [[nodiscard]] std::string server_name() const { return text_at(entry("clusters"), "/cluster/tls-server-name"); }

    void put_server_and_user(const Json& fresh) const {
        const Json &server = dig(fresh, "/clusters/0/cluster"), &user = dig(fresh, "/users/0/user");
        if (dig(entry("clusters"), "/cluster") == server && dig(entry("users"), "/user") == user) return;
        // Through files, so that no key shows in a list of processes.
        const StagedDirectory scratch(paths_.secrets() / "merging");
        const auto flag = [&](const Json& owner, const std::string& key) {
            write_file(scratch.path() / key, base64_decode(text_at(owner, "/" + key + "-data")));
            return fmt::format("--{}={}", key, (scratch.path() / key).string());
        };
        config({"set-cluster", name_, "--embed-certs", "--server=" + text_at(server, "/server"),
                "--tls-server-name=" + text_at(server, "/tls-server-name"), flag(server, "certificate-authority")});
        config({"set-credentials", name_, "--embed-certs", flag(user, "client-certificate"), flag(user, "client-key")});
    }

    void put_context() const { config({"set-context", name_, "--cluster=" + name_, "--user=" + name_}); }

    void take_out() const {
        if (text_at(was_, "/current-context") == name_) config({"unset", "current-context"});
        // The cluster goes last, since it tells whose the others are.
        for (const std::string kind : {"context", "user", "cluster"}) {
            if (!entry(kind + "s").is_null()) config({"delete-" + kind, name_});
        }
    }

  private:
    std::string config(const Strings& words) const {
        Command command{.argv = {paths_.kubectl(), "config"}, .environment = {{"KUBECONFIG", files_}}};
        append(command.argv, words);
        // kubectl fails at once if another holds the file, as a second `kci down` may.
        const Deadline patience(10s);
        Outcome outcome = run(command);
        while (outcome.status != 0 && contains(outcome.err, ".lock: file exists") && !patience.expired())
            outcome = run(command);
        if (outcome.status != 0) fail("kubectl cannot edit {}: {}", files_, trim(outcome.err));
        return outcome.out;
    }

    const ClusterPaths& paths_;
    std::string files_, name_;
    Json was_;
};

/// Less this cluster's own files, to which `export KUBECONFIG=$(kci kubeconfig)` may have pointed it.
std::string users_files(const ClusterPaths& paths, const Environment& environment) {
    Strings files;
    for (const auto& file : split(environment.contains("KUBECONFIG") ? environment.at("KUBECONFIG") : "", ':')) {
        if (fs::weakly_canonical(fs::absolute(file)) != fs::weakly_canonical(paths.kubeconfig()) &&
            fs::path(file).filename() != ".kubeconfig")
            files.push_back(fs::absolute(file));
    }
    if (!files.empty()) return join(files, ":");
    if (!environment.contains("HOME")) refuse("HOME is not set. Set it, or name your kubeconfig in KUBECONFIG.");
    return fs::absolute(environment.at("HOME")) / ".kube/config";
}

/// Empty if there is none, or if its file is damaged.
MergedContext merged_context_of(const ClusterPaths& paths) {
    MergedContext merged;
    breakage_of([&] { merged = merged_format.read<MergedContext>(paths.merged()); });
    return merged;
}

void in_each_merged(const ClusterPaths& paths, const std::function<void(const UsersKubeconfig&)>& change) {
    const MergedContext merged = merged_context_of(paths);
    for (const auto& files : merged.places) {
        const auto problem = breakage_of([&] {
            if (const UsersKubeconfig users(paths, files, merged.name); users.server_name() == merged.server_name)
                change(users);
        });
        if (problem) warn(fmt::format("the context {} is left as it was: {}", merged.name, *problem));
    }
}

}  // namespace

void merge_kubeconfig(const ClusterPaths& paths, const Json& fresh, const Environment& environment) {
    MergedContext merged{text_at(fresh, "/current-context"), text_at(fresh, "/clusters/0/cluster/tls-server-name")};
    const std::string files = users_files(paths, environment);
    const UsersKubeconfig users(paths, files, merged.name);
    const bool is_taken =
        !users.entry("clusters").is_null() || !users.entry("users").is_null() || !users.entry("contexts").is_null();
    if (is_taken && !users.server_name().starts_with("kci-"))
        fail("{} has a {} that kci did not put there. Rename or remove it.", files, merged.name);
    for (const auto& other : all_clusters(paths.root.parent_path())) {
        if (is_taken && other.root != paths.root && merged_context_of(other).server_name == users.server_name())
            fail(
                "{} in {} leads to the cluster of another scope, in {}. Take that one down, or make this cluster with "
                "--prefix.",
                merged.name, files, other.root.string());
    }
    merged.places = merged_context_of(paths).places;
    merged.places.insert(files);
    merged_format.write(paths.merged(), merged);
    users.put_server_and_user(fresh);
    users.put_context();
}

void renew_merged_kubeconfigs(const ClusterPaths& paths, const Json& fresh) {
    in_each_merged(paths, [&](const UsersKubeconfig& users) { users.put_server_and_user(fresh); });
}

void unmerge_kubeconfigs(const ClusterPaths& paths) { in_each_merged(paths, &UsersKubeconfig::take_out); }

}  // namespace kci
