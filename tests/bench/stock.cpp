#include "stock.hpp"

#include "base/shell.hpp"
#include "cluster/identity.hpp"
#include "cluster/machines.hpp"
#include "cluster/offer.hpp"
#include "cluster/plugging.hpp"
#include "cluster/readiness.hpp"
#include "inspect/logs.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/up.hpp"
#include "plan/node_files.hpp"
#include "system/progress.hpp"

namespace kci::bench {
namespace {

/// kubeadm's Corefile needs a newer CoreDNS and a way out. This one keeps the endpoints that its probes ask.
const Json corefile{{"data",
                     {{"Corefile",
                       ".:53 {\n errors\n health\n ready\n kubernetes cluster.local in-addr.arpa ip6.arpa\n prometheus "
                       ":9153\n cache 30\n reload\n}\n"}}}};

void start(const Cluster& cluster, const Json& versions) {
    in_phase("Booting the stock node", [&] {
        create_ssh_keys(cluster.paths);
        ensure_hub(cluster);
        const FileTree files = network_files(cluster.spec, 1);
        boot_new_node(cluster, 1, {files.begin(), files.end()});
        save_record(cluster);
        plug_devices(cluster.guest(1), *cluster.vm(1).monitor(cluster.deadline), cluster.record.node(1).devices);
    });
    in_phase("Running kubeadm init", [&] {
        cluster.guest(1).run(shell_join({"bash", "-s", versions.at("kubernetesVersion"), versions.at("etcdTag"),
                                         versions.at("corednsTag")}),
                             read_file(KCI_STOCK_SCRIPT));
        fetch_credentials(cluster);
    });
    in_phase("Waiting for DNS and the driver", [&] {
        cluster.api().merge_patch("/api/v1/namespaces/kube-system/configmaps/coredns", corefile);
        cluster.api().apply(driver_manifests(cluster.spec));
        await_devices(cluster);
        await_workloads(cluster);
    });
}

}  // namespace

void bring_up_stock(const Request& request, const ClusterLocation& location, const std::string& kernel_arguments) {
    const NodeImage image = request.images.ensure(request.host, [](const ImageFacts&) {});
    const Duration allowed =
        request.settings.is_set("KUBEVIRTCI_TIMEOUT") ? request.settings.number("KUBEVIRTCI_TIMEOUT") * 1s : 20min;
    const auto cluster = create_cluster(request, location, image, {.timeout = allowed});
    cluster.record.guest.machine.kernel_arguments = {"console=ttyS0",  "quiet",         "net.ifnames=0",
                                                     "intel_iommu=on", "iommu=pt",      "mitigations=off",
                                                     "no_timer_check", kernel_arguments};
    cluster.login.expect_server_name(common_server_name);
    if (const auto failure = failure_of([&] { start(cluster, image.facts.variables); })) {
        const fs::path logs = request.folders.failure_logs() / "stock";
        remove_tree(logs);
        collect_logs(cluster, logs);
        fail(
            "the stock cluster failed: {}\nThe logs are kept in {}\nOn a slow host, see --stock-kernel-args in "
            "docs/performance.md.",
            *failure, logs.string());
    }
    cluster.record.stage = Stage::running;
    save_record(cluster);
}

}  // namespace kci::bench
