#include "inspect/health.hpp"

#include "documents/yaml.hpp"
#include "helpers.hpp"

using namespace kci;

namespace {

std::string said(const Findings& findings) {
    std::string text;
    for (const auto& finding : findings) text += (finding.breaks ? "broken: " : "unwell: ") + finding.text() + "\n";
    return text;
}

std::string vitals_said(const std::string& disk, const std::string& load, const std::string& memory,
                        const std::string& kubelet) {
    const auto answer = fmt::format(
        "{} 4096\n{} 0.1 0.1 1/99 7\nMemTotal: 9 kB\nMemAvailable:   {} kB\n5 (containerd) S 1\n6 (a) b) R 1\n{}", disk,
        load, memory, kubelet);
    return said(vitals_findings(plan_for({{"KUBEVIRT_NUM_VCPU", "2"}}).guest, 2, Vitals::parse(answer)));
}

Json daemon_pod(const std::string& container) {
    return read_one_yaml(fmt::format("{{metadata: {{namespace: own, name: driver, ownerReferences: [{{kind: "
                                     "DaemonSet}}]}}, spec: {{restartPolicy: Always}}, "
                                     "status: {{initContainerStatuses: [{{state: {{terminated: {{exitCode: 0}}}}}}], "
                                     "containerStatuses: [{{name: main, {}}}]}}}}",
                                     container),
                         "pod")
        .tree;
}

}  // namespace

TEST_CASE("a node's vital signs name what is unwell, and only a missing program breaks the cluster") {
    const std::string plenty = "999999", well = "7 (kubelet) S 1";
    CHECK(vitals_said(plenty, "3.5", plenty, well).empty());
    CHECK_THAT(vitals_said(plenty, "1", plenty, "7 (kubelet) Z 1"),
               has_text("broken: on node02, not running: kubelet"));
    CHECK_THAT(vitals_said(plenty, "1", plenty, "7 (kubelet) T 1"),
               has_text("unwell: on node02, kubelet is suspended"));
    CHECK_THAT(vitals_said("256", "1", plenty, well), has_text("unwell: the disk of node02 has only 1 MiB free"));
    CHECK_THAT(vitals_said(plenty, "1", "2048", well), has_text("unwell: node02 has only 2 MiB of memory free"));
    CHECK_THAT(vitals_said(plenty, "30.2", plenty, well), has_text("unwell: node02 has a load of 30 on 2 CPUs"));
}

TEST_CASE("a node that is not Ready or is under pressure is named with the kubelet's words") {
    const std::string text = said(node_findings(read_one_yaml(R"({metadata: {name: node01}, status: {conditions: [
        {type: DiskPressure, status: "True", message: full}, {type: PIDPressure, status: "False"}, {type: Ready, status: Unknown, message: silent}]}})",
                                                              "node")
                                                    .tree));
    CHECK_THAT(text, has_text("unwell: node01 has DiskPressure, and may evict pods\n  Likely cause: full"));
    CHECK_THAT(text, has_text("broken: node01 is not Ready\n  Likely cause: silent"));
    CHECK_FALSE(contains(text, "PIDPressure"));
}

TEST_CASE(
    "a driver's pod that keeps exiting or cannot start is unwell, and a user's pod is not the cluster's concern") {
    CHECK(pod_findings(daemon_pod("state: {running: {}}")).empty());
    CHECK(pod_findings(daemon_pod("state: {waiting: {reason: ContainerCreating}}")).empty());
    CHECK_THAT(said(pod_findings(daemon_pod("state: {waiting: {reason: ErrImagePull, message: gone}}"))),
               has_text("unwell: the pod own/driver is in ErrImagePull\n  Likely cause: gone"));
    Json pod = daemon_pod(
        "state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}");
    CHECK_THAT(said(pod_findings(pod)),
               has_text("keeps exiting\n  Likely cause: its container main ended with status 137 (OOMKilled)"));
    pod["metadata"].erase("ownerReferences");
    CHECK(pod_findings(pod).empty());
}

TEST_CASE("a pod that keeps exiting is unwell also in the moments when it runs") {
    const auto said_after = [](const std::string& end, int lasted, int age) {
        const std::int64_t restart = unix_time() - age, exit = restart - 300;
        return said(
            pod_findings(daemon_pod(fmt::format("state: {{running: {{startedAt: '{}'}}}}, "
                                                "lastState: {{terminated: {{{}, startedAt: '{}', finishedAt: '{}'}}}}",
                                                time_text(restart), end, time_text(exit - lasted), time_text(exit)))));
    };
    const std::string crash = "exitCode: 2, reason: Error";
    CHECK_THAT(said_after(crash, 1, 0),
               has_text("keeps exiting\n  Likely cause: its container main ended with status 2"));
    CHECK(said_after(crash, 1, 60).empty());
    CHECK(said_after(crash, 60, 0).empty());
    CHECK(said_after("exitCode: 0, reason: Completed", 1, 0).empty());
}
