#include "fake_lab.hpp"
#include "inspect/logs.hpp"
#include "lifecycle/snapshots.hpp"

using namespace kci;

namespace {

/// Once, at the first step whose name holds `words`.
template <typename Failure>
void strike(FakeBackend& backend, const std::string& words, Failure failure) {
    backend.before_step = [=, struck = false](const std::string& step) mutable {
        if (contains(step, words) && !std::exchange(struck, true)) throw Failure(failure);
    };
}

}  // namespace

TEST_CASE_METHOD(FakeLab, "an answer that takes too long is no proof against a warm entry, but a QEMU that ends is") {
    up(request());
    remove_cluster({.paths = paths}, backend);
    const int inits = backend.world.kubeadm_inits;
    strike(backend, "migrate-incoming", TransportError("an answer took more than 30 s"));
    CHECK_THROWS_WITH(up(request()), has_text("took more than 30 s"));
    CHECK(backend.world.kubeadm_inits == inits);
    strike(backend, "migrate-incoming", Rebuff("QEMU closed its monitor"));
    CHECK(up(request()) == StartKind::cold);
}

TEST_CASE_METHOD(RunningLab, "a slow restore does not give up a snapshot's memory") {
    save_snapshot(cluster(), "kept");
    const int boots = backend.world.machines.at("node01").boots;
    strike(backend, "migrate-incoming", TransportError("an answer took more than 30 s"));
    CHECK_THROWS_WITH(restore_snapshot(cluster(), "kept"), has_text("took more than 30 s"));
    reconcile(cluster());
    CHECK(backend.world.machines.at("node01").boots == boots);
}

TEST_CASE_METHOD(RunningLab, "a wait for a node is named without its command") {
    const Cluster hurried = cluster(0s);
    const Guest late = hurried.guest(1);
    CHECK_THROWS_WITH(late.wake(), has_text("waiting for node01 to wake up."));
    CHECK_THROWS_WITH(late.run("true"), has_text("waiting for node01 to answer."));
}

TEST_CASE_METHOD(RunningLab, "resume asks only about the time, unless a node has ended meanwhile") {
    const bool has_ended = GENERATE(false, true);
    pause_cluster(cluster());
    if (has_ended) cluster().vm(1).kill();
    Strings steps;
    backend.before_step = [&](const std::string& step) { steps.push_back(step); };
    resume_cluster(cluster());
    CHECK(contains(join(steps, "\n"), "metrics") == has_ended);
    CHECK(contains(join(steps, "\n"), "date --set") != has_ended);
    require_whole();
}

TEST_CASE_METHOD(RunningLab, "the logs name each file that a silent API server has cost, and hold no unmasked pod") {
    Strings steps;
    backend.before_step = [&](const std::string& step) {
        steps.push_back(step);
        if (step.starts_with("GET")) throw TimedOut(30s, "an answer from the API server.");
    };
    collect_logs(cluster(), path / "logs");
    for (const char* name : {"pending.txt: timed out", "nodes.yaml: ", "resourceclaims.yaml: ", "node01/pods.log: "})
        CHECK_THAT(read_file(path / "logs/missing.txt"), has_text(name));
    CHECK_THAT(pending_report(path / "logs"),
               has_text("It is not known whether a pod is pending. pending.txt: timed out"));
    CHECK_FALSE(contains(join(steps, "\n"), "/var/log/pods/*"));
}
