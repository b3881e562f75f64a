#include "cluster/bootstrap.hpp"

#include "base/digest.hpp"
#include "cluster/diagnosis.hpp"
#include "cluster/identity.hpp"
#include "cluster/readiness.hpp"
#include "devices/kinds.hpp"
#include "documents/yaml.hpp"
#include "model/addressing.hpp"
#include "plan/kubeadm.hpp"
#include "plan/manifests.hpp"
#include "plan/node_files.hpp"

namespace kci {
namespace {

/// The node image is known to pass the preflight checks, and kci's manifests bring CoreDNS.
const Strings never_needed{"preflight", "addon/coredns", "show-join-command", "wait-control-plane", "kubelet-finalize"};
const Strings before_api{"certs", "kubeconfig", "etcd", "control-plane/apiserver", "kubelet-start"};
const Strings after_api{"control-plane/controller-manager",
                        "control-plane/scheduler",
                        "upload-config",
                        "upload-certs",
                        "mark-control-plane",
                        "bootstrap-token",
                        "addon"};

void run_kubeadm(const Cluster& cluster, int node, const std::string& verb, const Strings& skipped) {
    const auto what = fmt::format("`kubeadm {}` on {}", verb, node_name(node));
    const Tick patience = cluster.deadline.tick({what}), diagnose = failing_on_diagnosis(cluster, {node});
    const Outcome outcome = cluster.guest(node).try_run(
        fmt::format(
            "kubeadm {} --config {} --skip-phases {} >>/var/log/kubeadm.log 2>&1 || ! tail /var/log/kubeadm.log", verb,
            kubeadm_config_path, join(skipped, ",")),
        {}, [&] {
            patience();
            cluster.deadline.on_behalf_of({what}, diagnose);
        });
    if (outcome.status != 0) fail("{} failed:\n{}", what, indent(outcome.out));
}

void init_without(const Cluster& cluster, Strings phases) {
    append(phases, never_needed);
    run_kubeadm(cluster, cluster.control_plane(), "init", phases);
}

/// What kubeadm's kubelet-finalize phase does, less a restart of the kubelet, which has that file open already.
void use_rotating_certificate(const Cluster& cluster) {
    const std::string path = "/etc/kubernetes/kubelet.conf", pem = kubelet_certificate_path;
    Json config =
        read_one_yaml(cluster.guest(cluster.control_plane()).run(fmt::format("test -e {} && cat {}", pem, path)), path)
            .tree;
    config["users"][0]["user"] = {{"client-certificate", pem}, {"client-key", pem}};
    cluster.guest(cluster.control_plane()).upload(path, to_yaml(config));
}

/// Names the API server and its CA, and holds no credentials.
std::string discovery_kubeconfig(const Cluster& cluster) {
    const Json admin = cluster.admin_conf();
    return to_yaml({{"apiVersion", "v1"},
                    {"kind", "Config"},
                    {"clusters", Json::array({{{"name", ""}, {"cluster", dig(admin, "/clusters/0/cluster")}}})}});
}

void copy_authorities(const Cluster& cluster, int node) {
    const std::string keys = cluster.guest(cluster.control_plane())
                                 .run("cd /etc/kubernetes && tar --create pki/{ca,sa,front-proxy-ca,etcd/ca}.*");
    cluster.guest(node).run("tar --extract --touch --directory /etc/kubernetes", keys);
}

void require_container_images(const Cluster& cluster, const Strings& images) {
    const Strings present =
        split(cluster.guest(cluster.control_plane()).run(runtime_called(cluster.spec.runtime).list_images), '\n');
    for (const auto& image : images) {
        if (!includes(present, image))
            fail("the node image lacks the container image {}. Run `kci image prune --all`, then `up` again.", image);
    }
}

}  // namespace

FileTree first_boot_files() {
    return {{"/etc/systemd/system/kci-images.service.d/later.conf",
             "[Unit]\nConditionPathExists=/etc/kubernetes/admin.conf\n"}};
}

void init_api_server(const Cluster& cluster, const Strings& container_images) {
    const Guest guest = cluster.guest(cluster.control_plane());
    init_without(cluster, after_api);
    fetch_credentials(cluster);
    fetch_pki(cluster);
    require_container_images(cluster, container_images);
    // For its first seconds the API server uses only one CPU.
    await_no_gap(cluster, "the API server's container", [&] {
        const char* started =
            "for _ in {1..5}; do compgen -G '/var/log/pods/*/kube-apiserver/*' && exit; sleep 1; done; false";
        return guest.try_run(started).status == 0 ? "" : "it has not started";
    });
    guest.run("systemctl start --no-block kci-images");
    await_api(cluster);
}

void init_controllers(const Cluster& cluster) {
    init_without(cluster, before_api);
    use_rotating_certificate(cluster);
}

void join_nodes(const Cluster& cluster, const std::vector<int>& nodes) {
    const std::string id = random_hex(6), secret = random_hex(16);
    const Json token = render_template("manifests/join-token.yaml",
                                       {{"id", id}, {"secret", secret}, {"expiration", time_text(unix_time() + 7200)}});
    cluster.api().apply(token);
    const auto join_one = [&](const Cluster& job, int node) {
        job.guest(node).upload("/etc/kubernetes/discovery.conf", discovery_kubeconfig(job));
        job.guest(node).upload(kubeadm_config_path,
                               to_yaml_documents(join_configuration(job.spec, node, id + "." + secret)));
        run_kubeadm(job, node, "join", {"preflight"});
    };
    std::vector<int> workers;
    for (const int node : nodes) {
        if (!cluster.record.is_control_plane(node)) workers.push_back(node);
        if (!cluster.record.is_control_plane(node) || node == cluster.control_plane()) continue;
        // etcd takes one new member at a time.
        copy_authorities(cluster, node);
        join_one(cluster, node);
    }
    cluster.on_nodes(workers, join_one);
    cluster.api().remove(cluster.api().path_of(token.front()));
}

void register_nodes(const Cluster& cluster, const std::vector<int>& nodes) {
    for (const int node : nodes) {
        const Strings ranges = split(
            per_family(cluster.spec.single_stack, [&](Family family) { return node_pod_range(node, family); }), ',');
        const std::string path = "/api/v1/nodes/" + node_name(node);
        cluster.deadline.until({node_name(node) + " to register"}, [&] { return !cluster.api().get(path).is_null(); });
        cluster.api().merge_patch(path, {{"spec", {{"podCIDR", ranges.front()}, {"podCIDRs", ranges}}}});
        furnish_node(cluster, node);
    }
    label_workers(cluster);
}

void furnish_node(const Cluster& cluster, int node) {
    const Json volumes = local_volumes(node);
    Strings make_folders{"mkdir", "-p", "-m", "777"};
    for (const auto& volume : volumes) make_folders.push_back(text_at(volume, "/spec/local/path"));
    cluster.guest(node).run(shell_join(make_folders));
    cluster.api().apply(volumes);
    // Under a manager of their own, so that those of a warm entry's topology go.
    Json object{{"apiVersion", "v1"}, {"kind", "Node"}, {"metadata", {{"name", node_name(node)}}}};
    if (cluster.spec.has_topology())
        object["metadata"]["labels"] = cluster.spec.boards.at(cluster.spec.model_of(node) - 1).labels;
    cluster.api().apply(Json::array({object}), "kci-topology");
}

void label_workers(const Cluster& cluster) {
    for (const int node : cluster.record.node_numbers()) {
        const bool worker =
            !cluster.record.is_control_plane(node) || std::ssize(cluster.record.nodes) == cluster.spec.control_planes;
        Json labels{{"node-role.kubernetes.io/worker", worker ? Json("") : Json()}};
        for (const auto& device : hot_plugged(cluster.record.node(node).devices)) {
            const std::string label = kind_called(device.kind).hot_plug()->node_label(cluster.spec.offering);
            if (!label.empty()) labels[label] = "true";
        }
        cluster.api().merge_patch("/api/v1/nodes/" + node_name(node), {{"metadata", {{"labels", labels}}}});
    }
}

}  // namespace kci
