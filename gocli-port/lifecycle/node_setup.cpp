#include "lifecycle/node_setup.hpp"

#include "base/digest.hpp"
#include "base/shell.hpp"
#include "cluster/leases.hpp"
#include "cluster/readiness.hpp"
#include "guest/bulk_input.hpp"
#include "image/base_layer.hpp"
#include "install/image_delivery.hpp"
#include "lifecycle/reconciler.hpp"
#include "plan/feature.hpp"
#include "plan/kubeadm.hpp"
#include "plan/kubelet_state.hpp"
#include "plan/node_files.hpp"
#include "plan/skew.hpp"
#include "store/entry_kinds.hpp"
#include "system/archive.hpp"

namespace kci {
namespace {

const Strings static_pods{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"};

std::string upgrade_script(const std::string& name, const Strings& arguments) {
    return script_command(embedded("templates/upgrade/" + name + ".sh"), arguments);
}

void install_programs(const Cluster& cluster, int node, const std::string& release, const Strings& programs) {
    for (const auto& program : programs) {
        const fs::path file = cluster.paths.release_file(release, program);
        const Outcome outcome =
            run_on_files(cluster.guest(node), upgrade_script("install", {program, std::to_string(fs::file_size(file))}),
                         {file}, fmt::format("{} to reach {}", program, node_name(node)));
        if (outcome.status != 0) fail("{} did not reach {}: {}", program, node_name(node), trim(outcome.err));
    }
}

/// What a node has at a path where no feature puts a file, as far as kci has written it.
FileTree files_without_features(const Cluster& cluster, int node) {
    FileTree files = network_files(cluster.spec, node);
    for (const auto& [path, content] : overlay_files(runtime_called(cluster.spec.runtime)))
        files["/" + path] = substitute_text(content, cluster.record.image_variables);
    return files;
}

struct FileChanges {
    FileTree written;
    Strings removed;

    [[nodiscard]] Strings paths() const {
        Strings all = removed;
        for (const auto& file : written) all.push_back(file.first);
        return all;
    }
};

/// A kubelet may not start with the drop-ins of another, so they change together.
enum class Files { of_kubelet, others };

FileChanges file_changes(const Cluster& cluster, int node, const NodeSetup& now, const FileTree& wanted, Files which) {
    const auto counts = [&](const std::string& path) {
        return path.starts_with(kubelet_dropin_folder) == (which == Files::of_kubelet);
    };
    const FileTree originals = which == Files::others ? files_without_features(cluster, node) : FileTree();
    FileChanges changes;
    for (const auto& [path, content] : wanted) {
        if (counts(path) && (now.unfinished || !now.role.files.contains(path) || now.role.files.at(path) != content))
            changes.written[path] = content;
    }
    for (const auto& [path, content] : now.role.files) {
        if (!counts(path) || wanted.contains(path)) continue;
        if (originals.contains(path)) {
            changes.written[path] = originals.at(path);
        } else {
            changes.removed.push_back(path);
        }
    }
    return changes;
}

Strings debians_among(const Guest& guest, const Strings& paths) {
    if (paths.empty()) return {};
    const std::string script = R"(for file; do ! dpkg-query --search "$file" &>/dev/null || echo "$file"; done)";
    return split(guest.run(script_command(script, paths)), '\n');
}

void put_files(const Guest& guest, const FileChanges& changes) {
    const StagedFile packed(guest.vm.folder() / "files.tar");
    ArchiveWriter archive(packed.path());
    archive.add_files(changes.written);
    archive.close();
    guest.run("tar --extract --touch --directory /", read_file(packed.path()));
    // The node may not work without a file of Debian's, so kci's own version of one stays.
    Strings removed = changes.removed;
    for (const auto& path : debians_among(guest, removed)) std::erase(removed, path);
    if (!removed.empty()) guest.run(script_command(R"(rm -f "$@")", removed));
}

/// Does what a boot would do for those files. One of kci's own boot scripts that has run is not safe to run again.
void put_into_effect(const Guest& guest, const FileChanges& changes, const NodeSetup& before,
                     const ClusterRecord& target) {
    const std::string runtime = runtime_called(target.guest.runtime).unit;
    Strings commands;
    const auto once = [&](const std::string& command) {
        if (!includes(commands, command)) commands.push_back(command);
    };
    const Strings paths = changes.paths();
    if (std::ranges::any_of(paths, [](const std::string& path) { return contains(path, "/systemd/"); }))
        once("systemctl daemon-reload");
    if (includes(paths, feature_modules_path)) once("systemctl restart systemd-modules-load");
    if (includes(paths, feature_sysctls_path)) once("systemctl restart systemd-sysctl");
    for (const auto& [path, content] : changes.written) {
        const std::string earlier = before.role.files.contains(path) ? before.role.files.at(path) : "";
        if (path.starts_with(boot_script_folder) &&
            (earlier.empty() || (earlier != content && includes(target.own_files, path))))
            once(shell_quote(path) + " </dev/null");
    }
    for (const auto& path : paths) {
        if (includes(target.own_files, path) && (contains(path, runtime) || path.starts_with("/etc/containers/")))
            once("systemctl restart " + runtime);
    }
    once("sync");
    guest.run(join(commands, " && "));
}

/// A kubelet that could not renew the API's copy of a static pod tries again after over a minute, or when the copy
/// changes.
Tick nudging(const Cluster& cluster, int node, Strings components) {
    return [cluster, node, components = std::move(components), next = Clock::now() + 20s]() mutable {
        if (Clock::now() < next) return;
        const Json patch{{"metadata", {{"annotations", {{"kci.kubevirt.io/nudge", random_hex(8)}}}}}};
        for (const auto& component : components)
            failure_of(
                [&] { cluster.allowing(5s).api().merge_patch(static_pod_path(component, node_name(node)), patch); });
        next = Clock::now() + 5s;
    };
}

void run_kubeadm_upgrade(const Cluster& cluster, int node, const ClusterRecord& target) {
    constexpr int first_minor_with_phases = 32;
    const GuestSpec& guest = target.guest;
    const bool is_control_plane = cluster.record.is_control_plane(node);
    const bool has_phases = minor_number(guest.provider.kubernetes) >= first_minor_with_phases;
    // kubeadm 1.34 takes it away, and earlier ones need it.
    const Json annotations{{"kubeadm.alpha.kubernetes.io/cri-socket", runtime_called(guest.runtime).socket}};
    cluster.deadline.until({"the API server"}, [&] {
        cluster.api().merge_patch("/api/v1/nodes/" + node_name(node), {{"metadata", {{"annotations", annotations}}}});
        return true;
    });
    Strings arguments{is_control_plane && !has_phases ? "true" : "false"};
    const std::string version = text_at(target.image_variables, "/kubernetesVersion");
    const bool leads = node == cluster.control_plane();
    if (leads) cluster.guest(node).run("kubeadm init phase upload-config kubeadm --config " + kubeadm_config_path);
    arguments.emplace_back(leads ? "apply" : "node");
    if (has_phases) {
        const std::string path = "/run/kci-upgrade.yaml";
        const Duration allowed = std::max<Duration>(cluster.usual_time(), cluster.asked.timeout.value_or(0s));
        const Json variables{
            {"version", version}, {"patches", kubeadm_patches}, {"patience", fmt::format("{}s", allowed / 1s)}};
        cluster.guest(node).run("cat >" + path, to_yaml_documents(render_template("upgrade/kubeadm.yaml", variables)));
        append(arguments, {"--config", path});
    } else {
        if (leads) append(arguments, {version, "--force"});
        arguments.emplace_back("--ignore-preflight-errors=all");
        if (is_control_plane) append(arguments, {"--certificate-renewal=false", "--patches=" + kubeadm_patches});
    }
    const std::string what = "`kubeadm upgrade` on " + node_name(node);
    const Tick patience = cluster.deadline.tick({what}),
               nudge = nudging(cluster, node, is_control_plane ? Strings{"etcd", "kube-apiserver"} : Strings());
    const Outcome outcome = cluster.guest(node).try_run(upgrade_script("kubeadm", arguments), {}, [&] {
        patience();
        nudge();
    });
    if (outcome.status != 0) fail("{} failed:\n{}", what, indent(outcome.out));
}

bool answers(const Guest& guest, const std::string& url) {
    return guest.try_run("curl --silent --fail --insecure --max-time 20 " + url).status == 0;
}

std::string kubelet_gap(const Cluster& cluster, int node, const Provider& wanted) {
    if (!answers(cluster.guest(node), "http://127.0.0.1:10248/healthz")) return "it does not answer";
    const std::string version =
        text_at(cluster.api().get("/api/v1/nodes/" + node_name(node)), "/status/nodeInfo/kubeletVersion");
    return minor_of(version) == minor_of(wanted.kubernetes) ? "" : "it still reports " + version;
}

/// kubeadm tells by the API's copies of the static pods when it has replaced one, so those must be up to date.
std::string components_gap(const Cluster& cluster, int node) {
    if (!answers(cluster.guest(node), "https://127.0.0.1:6443/readyz")) return "its API server is not ready";
    const std::string hash = pointer_to("/metadata/annotations", "kubernetes.io/config.hash");
    std::map<std::string, std::string> hashes;
    const Json known = cluster.api().get(fmt::format("/api/v1/nodes/{}/proxy/pods", node_name(node)));
    for (const auto& pod : dig(known, "/items")) hashes[text_at(pod, "/metadata/name")] = text_at(pod, hash);
    for (const auto& component : static_pods) {
        const std::string name = fmt::format("{}-{}", component, node_name(node));
        const Json pod = cluster.api().get(static_pod_path(component, node_name(node)));
        if (text_at(pod, hash) != hashes[name] || dig(pod, "/status/containerStatuses/0/state/running").is_null())
            return "the API does not show the new pod " + name;
    }
    return {};
}

}  // namespace

void bring_to_its_release(const Cluster& cluster, int node) {
    if (const std::string& release = cluster.spec.release; !release.empty()) {
        install_programs(cluster, node, release, node_programs);
        deliver_images(cluster, {node}, cluster.paths.release_file(release, proxy_images_file), "kube-proxy");
    }
    // A node joins with the control plane's kubeadm, whatever its kubelet.
    if (const NodeSetup* own = cluster.spec.own_setup(node)) install_programs(cluster, node, own->release, {"kubelet"});
}

void require_removable_files(const Cluster& cluster, int node, const ClusterRecord& target) {
    Strings removed =
        file_changes(cluster, node, cluster.spec.setup(node), target.guest.role(node).files, Files::others).removed;
    std::erase_if(removed, [&](const std::string& path) { return !includes(cluster.record.own_files, path); });
    const Strings debians = debians_among(cluster.guest(node), removed);
    if (debians.empty()) return;
    refuse(
        "KUBEVIRTCI_DROPINS no longer has these files, which took the place of Debian's on {}:\n{}\n"
        "Nothing was changed. Keep them among the drop-ins with the content that you want, or make a new cluster.",
        node_name(node), indent(join(debians, "\n")));
}

void prepare_node(const Cluster& cluster, int node, const ClusterRecord& target) {
    const NodeSetup before = cluster.spec.setup(node), wanted = target.guest.setup(node);
    NodeSetup& noted = cluster.record.guest.own_setups[node_name(node)] = before;
    noted.unfinished = true;
    noted.mixes_programs |= before.provider.name != wanted.provider.name;
    // So that any later upgrade takes them away again.
    for (const auto& file : wanted.role.files) noted.role.files.try_emplace(file.first);
    save_record(cluster);

    const Guest guest = cluster.guest(node);
    if (noted.mixes_programs) install_programs(cluster, node, wanted.release, {"kubeadm", "kubectl"});
    FileChanges changes = file_changes(cluster, node, before, wanted.role.files, Files::others);
    if (cluster.record.is_control_plane(node))
        changes.written[kubeadm_config_path] =
            to_yaml_documents(init_configuration(target.guest, node, target.image_variables));
    put_files(guest, changes);
    put_into_effect(guest, changes, before, target);
}

void upgrade_control_plane(const Cluster& cluster, int node, const ClusterRecord& target) {
    run_kubeadm_upgrade(cluster, node, target);
    cluster.login.reconnect_api();  // it serves other versions now
    await_api(cluster);
    free_leases_of_replaced_pods(cluster);
}

void mend_control_plane(const Cluster& cluster, int node) {
    cluster.guest(node).run(upgrade_script("mend-manifests", {kubeadm_config_path}));
}

void upgrade_kubelet(const Cluster& cluster, int node, const ClusterRecord& target) {
    const NodeSetup before = cluster.spec.setup(node), wanted = target.guest.setup(node);
    const Guest guest = cluster.guest(node);
    const bool is_control_plane = cluster.record.is_control_plane(node);
    // An older kubeadm may not understand the cluster's configuration.
    if (!is_control_plane && wanted.provider.name == cluster.spec.provider.name)
        run_kubeadm_upgrade(cluster, node, target);
    FileChanges changes = file_changes(cluster, node, before, wanted.role.files, Files::of_kubelet);
    changes.written[kubelet_flags_path] = kubelet_flags_file(target.guest, node, before.provider);
    if (before.mixes_programs) install_programs(cluster, node, wanted.release, {"kubelet"});
    put_files(guest, changes);

    const bool renews_components = is_control_plane && before.mixes_programs;
    Strings arguments{renews_components ? "true" : "false"};
    append(arguments, outdated_kubelet_state(before.role, wanted.role));
    if (!share_dra(before.provider, wanted.provider)) arguments.emplace_back("dra_manager_state");
    guest.run(upgrade_script("restart-kubelet", arguments));
    await_no_gap(cluster, "the kubelet of " + node_name(node),
                 [&] { return kubelet_gap(cluster, node, wanted.provider); });
    if (!renews_components) return;
    await_no_gap(cluster, "the control plane of " + node_name(node), [&, nudge = nudging(cluster, node, static_pods)] {
        nudge();
        return components_gap(cluster, node);
    });
    free_leases_of_replaced_pods(cluster);
}

}  // namespace kci
