#include "lifecycle/upgrade.hpp"

#include "fake_lab.hpp"
#include "inspect/status.hpp"
#include "lifecycle/node_faults.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/reset.hpp"
#include "lifecycle/snapshots.hpp"
#include "plan/kubelet_state.hpp"

using namespace kci;

namespace {

struct ChangingLab : RunningLab {
    ChangingLab() {
        add_node(cluster());
        backend.world.statuses["kube-proxy"] = Json::object();
        write_file(path / "dropins/files/etc/mark", "here");
    }

    UpgradeRequest with_dropin(const std::vector<int>& nodes = {}) {
        return make_upgrade_request(settings_for({{"KUBEVIRTCI_DROPINS", path / "dropins"}}), folders, cluster().record,
                                    {nodes});
    }
    std::vector<bool> have_the_file() {
        const Cluster now = cluster();
        std::vector<bool> found;
        for (const int node : now.record.node_numbers())
            found.push_back(now.spec.role(node).files.contains("/etc/mark"));
        return found;
    }
};

}  // namespace

TEST_CASE_METHOD(ChangingLab,
                 "an upgrade that is killed at any step is finished by start, and one that fails by another") {
    const Mishap mishap = any_mishap();
    const UpgradeRequest request = with_dropin();
    at_each_step(
        mishap, [&] { upgrade_cluster(cluster(), request); },
        [&](const auto&) {
            // It has not begun until it is stored.
            const bool is_stored = mishap == Mishap::killed && cluster().record.pending;
            reconcile(cluster());
            if (!is_stored) upgrade_cluster(cluster(), request);
            require_whole();
            REQUIRE(have_the_file() == std::vector{true, true});
            REQUIRE((cluster().spec.own_setups.empty() && !fs::exists(paths.upgrade_target())));
            REQUIRE(marks() == Strings(3, "first"));
        });
}

TEST_CASE_METHOD(ChangingLab, "an upgrade can stop after any node, and a restore or a reset undoes it") {
    save_snapshot(cluster(), "before");
    upgrade_cluster(cluster(), with_dropin({2}));
    CHECK(have_the_file() == std::vector{false, true});
    restore_snapshot(cluster(), "before");
    upgrade_cluster(cluster(), with_dropin({1}));
    CHECK(have_the_file() == std::vector{true, false});
    CHECK(upgrade_cluster(cluster(), with_dropin()));
    CHECK_FALSE(upgrade_cluster(cluster(), with_dropin()));
    reset_cluster(cluster());
    CHECK(have_the_file() == std::vector{false});
    CHECK_FALSE(cluster().record.request.contains("KUBEVIRTCI_DROPINS"));
}

TEST_CASE_METHOD(ChangingLab,
                 "an upgrade keeps the settings that it is not given, and refuses those that it cannot change") {
    const auto asking = [&](const Environment& environment, const UpgradeWish& wish = {}) {
        return make_upgrade_request(settings_for(environment), folders, cluster().record, wish);
    };
    CHECK_FALSE(upgrade_cluster(cluster(), asking({})));
    CHECK_FALSE(upgrade_cluster(cluster(), asking({{"KUBEVIRT_MEMORY_SIZE", "2048M"}})));
    CHECK_THAT(refusal([&] {
                   asking({{"KUBEVIRT_MEMORY_SIZE", "3G"}});
               }),
               has_text("not made with KUBEVIRT_MEMORY_SIZE=3G"));
    CHECK_THAT(refusal([&] { asking({{"KUBEVIRT_PROVIDER", "k8s-1.33"}}); }), has_text("add --to k8s-1.33"));
    CHECK_THAT(refusal([&] { asking({{"K8S_FEATURE_GATES", "Nonsense=true"}}); }), has_text("Nonsense"));
    CHECK_THAT(refusal([&] { asking({}, {{}, "k8s-1.32"}); }), has_text("Go to k8s-1.33 first"));
    CHECK_THAT(refusal([&] { asking({}, {{}, "k8s-9"}); }), has_text("--to k8s-9 is not a provider"));
    CHECK_THAT(refusal([&] { asking({}, {{2}, "k8s-1.35"}); }), has_text("node02 would have a kubelet of k8s-1.35"));
    CHECK_THAT(refusal([&] { asking({}, {{1}, "k8s-1.33"}); }), has_text("node02 would have a kubelet of k8s-1.34"));

    const GuestSpec off = asking({{"KUBEVIRTCI_DRA", "false"}}).target.guest;
    CHECK((!off.builtin_driver && off.binds_disks_to_vfio() && off.devices == cluster().spec.devices));
    CHECK(off.machine.kernel_arguments == cluster().spec.machine.kernel_arguments);
}

TEST_CASE_METHOD(ChangingLab, "a step to another minor does not take away drop-ins that were merely left out") {
    upgrade_cluster(cluster(), with_dropin());
    CHECK_THAT(refusal([&] {
                   make_upgrade_request(settings_for({}), folders, cluster().record, {{}, "k8s-1.33"});
               }),
               has_text("has KUBEVIRTCI_DROPINS, and this step would take it away"));
}

TEST_CASE("a kubelet loses the state of a manager only when that manager's own settings change") {
    const auto with = [](const std::string& fields) {
        return NodeRole{
            {{"/etc/kubernetes/kubelet.conf.d/50.conf", "{cpuManagerPolicy: static, kubeReserved: {cpu: 1}}"},
             {"/etc/kubernetes/kubelet.conf.d/90.conf", fields}}};
    };
    const NodeRole pinning = with("{maxPods: 50}");
    CHECK(outdated_kubelet_state(pinning, with("{topologyManagerPolicy: restricted, kubeReserved: {memory: 1G}}"))
              .empty());
    CHECK(outdated_kubelet_state(pinning, with("{kubeReserved: {cpu: 2}}")) == Strings{"cpu_manager_state"});
    CHECK(outdated_kubelet_state(pinning, with("{memoryManagerPolicy: Static}")) == Strings{"memory_manager_state"});
    const auto flagged = [&](const std::string& flag, const std::string& value) {
        NodeRole role = pinning;
        role.kubelet_flags[flag] = value;
        return role;
    };
    CHECK(outdated_kubelet_state(pinning, flagged("cpu-manager-policy", "none")) == Strings{"cpu_manager_state"});
    CHECK(outdated_kubelet_state(pinning, flagged("system-reserved", "memory=1G")).empty());
    const NodeRole reserving = flagged("kube-reserved", "cpu=1,memory=1G");
    CHECK(outdated_kubelet_state(reserving, flagged("kube-reserved", "memory=2G,cpu=1")).empty());
    CHECK(outdated_kubelet_state(reserving, flagged("kube-reserved", "cpu=2,memory=1G")) ==
          Strings{"cpu_manager_state"});
}

TEST_CASE_METHOD(ChangingLab, "a fault whose ordering or healing is killed at any step is healed by start") {
    const auto fault =
        GENERATE(NodeFault::power, NodeFault::freeze, NodeFault::kubelet, NodeFault::partition, NodeFault::slow);
    at_each_step(
        Mishap::killed,
        [&] {
            fail_node(cluster(), 2, fault);
            heal_node(cluster(), 2);
        },
        [&](const auto&) {
            require_whole_after(Mishap::killed);
            REQUIRE_FALSE(cluster().record.node(2).fault);
        });
}

TEST_CASE_METHOD(ChangingLab, "the power is not cut under an etcd that is in memory") {
    const Cluster in_memory = cluster();
    in_memory.record.request["KUBEVIRT_WITH_ETC_IN_MEMORY"] = "true";
    CHECK_THAT(refusal([&] { fail_node(in_memory, 1, NodeFault::power); }), has_text("etcd would lose"));
    fail_node(in_memory, 2, NodeFault::power);
}

TEST_CASE_METHOD(ChangingLab, "an ordered fault breaks a cluster only if it takes the API away, and is healed alone") {
    using State = ClusterStatus::State;
    fail_node(cluster(), 2, NodeFault::power);
    CHECK(quick_status(cluster()).state == State::running);
    CHECK_THROWS_WITH(fail_node(cluster(), 2, NodeFault::freeze), has_text("Run `kci node heal node02`"));
    fail_node(cluster(), 1, NodeFault::freeze);
    CHECK(quick_status(cluster()).problems == Strings{"node01 is frozen, as `kci node fail` has ordered"});
    heal_node(cluster(), 1);
    CHECK(quick_status(cluster()).state == State::running);
    CHECK((cluster().record.node(2).fault == NodeFault::power && !cluster().vm(2).running()));
}

TEST_CASE_METHOD(ChangingLab,
                 "a cluster that is stopped in the middle of an upgrade is not saved, and start finishes it") {
    backend.before_step = [](const std::string& step) {
        if (contains(step, "kubeadm")) throw Killed();
    };
    CHECK_THROWS_AS(upgrade_cluster(cluster(), with_dropin()), Killed);
    backend.before_step = nullptr;
    stop_cluster(cluster());
    CHECK_THROWS_WITH(save_snapshot(cluster(), "half"), has_text("an upgrade was interrupted"));
    reconcile(cluster());
    CHECK(have_the_file() == std::vector{true, true});
}
