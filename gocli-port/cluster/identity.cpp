#include "cluster/identity.hpp"

#include "base/digest.hpp"
#include "base/shell.hpp"
#include "cluster/seed.hpp"
#include "guest/pki.hpp"
#include "model/addressing.hpp"
#include "system/progress.hpp"

namespace kci {

void create_ssh_keys(const ClusterPaths& paths) {
    make_private_directory(paths.secrets());
    for (const auto& file : {paths.client_key(), paths.host_key()})
        write_file(file, generate_ssh_key().private_text.reveal());
}

void fetch_credentials(const Cluster& cluster) {
    write_file(cluster.paths.admin_conf(),
               cluster.guest(cluster.control_plane()).run("cat /etc/kubernetes/admin.conf"));
    cluster.login.reconnect_api();
    const auto expiry = certificate_expiry(cluster.tls_identity().certificate);
    if (expiry > unix_time()) return;
    fail(
        "the cluster's certificates expired on {}. Its data is intact. Renew them with\n  kci ssh node01 -- sudo "
        "kubeadm certs renew all\n"
        "and then `kci stop` and `kci start`. Or make a new cluster with `kci down` and `kci up`.",
        time_text(expiry));
}

void renew_expired_kubelet_certificates(const Cluster& cluster) {
    for (const int node : cluster.record.node_numbers()) {
        const Outcome stored = cluster.guest(node).try_run("cat " + kubelet_certificate_path);
        if (stored.status != 0 || certificate_expiry(stored.out) > unix_time()) continue;
        note(fmt::format("Renewing the expired certificate of the kubelet on {}.", node_name(node)));
        const std::string renewed = reissue_for_a_year(
            stored.out, cluster.guest(cluster.control_plane()).run("cat /etc/kubernetes/pki/ca.key"));
        // The file holds the key too. Through the link, so that the kubelet can go on rotating.
        cluster.guest(node).run(
            fmt::format("set -e; file=$(realpath {}); umask 077; {{ cat; sed -n '/BEGIN.*KEY/,/END.*KEY/p' "
                        "$file; }} >$file.new; "
                        "mv $file.new $file; systemctl reset-failed kubelet; systemctl restart kubelet",
                        kubelet_certificate_path),
            renewed);
    }
}

void fetch_pki(const Cluster& cluster) {
    write_file(cluster.paths.pki(),
               cluster.guest(cluster.control_plane()).run("cat /etc/kubernetes/pki/{apiserver.crt,ca.crt,ca.key}"));
}

void copy_secrets(const ClusterPaths& from, const ClusterPaths& to) {
    remove_tree(to.secrets());
    make_private_directory(to.secrets());
    for (const auto& file : {from.client_key(), from.host_key(), from.admin_conf(), from.pki()}) {
        if (file != from.pki() || fs::exists(file)) write_file(to.secrets() / file.filename(), read_file(file));
    }
}

void personalise(const Cluster& cluster, Keys keys) {
    if (!fs::exists(cluster.paths.pki())) fetch_pki(cluster);
    const std::string pki = read_file(cluster.paths.pki());
    const char* const certificate_path = "/etc/kubernetes/pki/apiserver.crt";  // the API server watches this file
    const auto key = [&](const fs::path& file) {
        return keys == Keys::fresh ? generate_ssh_key() : read_ssh_key(file);
    };
    const SshKey client = key(cluster.paths.client_key()), host = key(cluster.paths.host_key());
    cluster.on_each_node([&](const Cluster& job, int node) {
        // Sent as input, so that no key shows in a process list or an error message.
        const auto put = [](const std::string& content, const char* path) {
            return fmt::format("printf %s {} >{}\n", shell_quote(content), path);
        };
        std::string script = put(host.private_text.reveal(), "/etc/ssh/ssh_host_ed25519_key") +
                             put(client.public_line, "/etc/ssh/authorized_keys") + put("", seeded_marker);
        if (cluster.record.is_control_plane(node)) {
            const std::string own =
                node == cluster.control_plane() ? pki : job.guest(node).run(fmt::format("cat {}", certificate_path));
            script += put(reissue_with_name(own, cluster.own_server_name(), pki), certificate_path);
        }
        // Without the sync, a power cut would bring back keys that we no longer have.
        job.guest(node).run("set -e; . /dev/stdin; sync", script);
    });
    write_file(cluster.paths.client_key(), client.private_text.reveal());
    write_file(cluster.paths.host_key(), host.private_text.reveal());
    cluster.login.keys = cluster.paths;
    cluster.login.expect_server_name(cluster.own_server_name());
}

std::string command_to_admit(const ClusterPaths& fork) {
    return fmt::format("echo {} kci-copy >>/etc/ssh/authorized_keys",
                       trim(read_ssh_key(fork.client_key()).public_line));
}

void shut_out_forks(const Cluster& cluster) {
    cluster.on_each_node([](const Cluster& job, int node) {
        job.guest(node).run(
            "cd /etc/ssh && if grep -q ' kci-copy$' authorized_keys; then "
            "sed -i '/ kci-copy$/d' authorized_keys && sync authorized_keys .; fi");
    });
}

}  // namespace kci
