#include "lifecycle/addons.hpp"
#include "documents/objects.hpp"
#include "fake_lab.hpp"
#include "install/workloads.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/snapshots.hpp"
#include "plan/addon_catalogue.hpp"
#include "plan/variables.hpp"
#include "supply/addon_objects.hpp"

using namespace kci;

namespace {

AddonFolder own_addon(const std::string& name, const std::string& lines, FileTree files = {}) {
    files["addon.yaml"] = "version: 1\n" + lines;
    return {name, "/own/" + name, std::move(files), true};
}

Plan plan_with(const std::vector<AddonFolder>& own, Environment environment = {}) {
    for (const auto& folder : own) environment["KUBEVIRTCI_ADDONS"] += "," + folder.origin;
    return plan_for(environment, {}, {}, roomy_host(), own);
}

Strings names_in(const Plan& plan) {
    Strings names;
    for (const auto& addon : plan.addons) names.push_back(addon.name);
    return names;
}

/// It makes a ConfigMap of its own name, and is ready when that has the phase Done.
AddonFolder gated_addon(const std::string& name, const std::string& more = "") {
    return own_addon(
        name,
        fmt::format("ready: [{{apiVersion: v1, kind: ConfigMap, name: {}, status: {{phase: Done}}}}]\n{}", name, more),
        {{"map.yaml", fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}}}", name)}});
}

const Json phase_done{{"phase", "Done"}};

const std::string operator_manifest = R"(
{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: old}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: old}, {kind: ServiceAccount, name: foreign, namespace: old}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nginx, namespace: old}
spec:
  replicas: 2
  containers:
    - {name: nginx, image: nginx, imagePullPolicy: Always, args: [--sidecar=example.test/sidecar:v1]}
    - {name: other, image: "example.test/other@sha256:12", env: [{name: WORKER, value: example.test/worker:v1}]}
)";

}  // namespace

TEST_CASE("every built-in add-on meets the schema that the user's must meet") {
    std::vector<AddonFolder> folders = built_in_addons();
    for (auto& folder : folders) folder.own = true;
    REQUIRE(folders.size() > 10);
    const std::string rival = GENERATE("multus", "dynamic-networks");
    std::erase_if(folders, [&](const AddonFolder& folder) { return folder.name == rival; });
    const Plan plan = plan_with(folders);
    CHECK(plan.addons.size() == folders.size());
    CHECK(plan.warnings.empty());
}

TEST_CASE("add-ons bring what they require, and come after what they wait for") {
    CHECK(names_in(plan_with({own_addon("a", "requires: {addons: [c]}\nafter: [b, absent]"), own_addon("b", ""),
                              own_addon("c", "requires: {addons: [grafana]}")})) ==
          Strings{"prometheus", "grafana", "c", "b", "a"});
    CHECK(names_in(plan_with({own_addon("a", "after: [kwok]")})) == Strings{"a"});
}

TEST_CASE("a cycle of requirements is refused with its members") {
    CHECK_THAT(refusal([] {
                   plan_with({own_addon("a", "requires: {addons: [b]}"), own_addon("b", "after: [c]"),
                              own_addon("c", "requires: {addons: [b]}")});
               }),
               has_text("cycle: b -> c -> b"));
}

TEST_CASE("an add-on's disks and features reach every node") {
    const Plan plan = plan_with({own_addon("a", "requires: {disks: [1G]}", {{"node/boot.sh", "echo ${disk0}"}}),
                                 own_addon("b", "requires: {disks: [2G]}", {{"node/boot.sh", "echo ${disk0}"}})});
    CHECK(plan.guest.devices == Devices{{"addon", 0, GiB}, {"addon", 1, 2 * GiB}});
    CHECK_THAT(plan.guest.worker.files.at("/etc/kci/boot.d/addon-b"), has_text("/dev/disk/by-id/virtio-addon-1"));
    CHECK_THAT(join(planned_arguments(plan.guest, {}), " "), has_text("serial=addon-1,"));
}

TEST_CASE("KubeVirt emulates only where nodes lack KVM, and uses image volumes only where they work") {
    HostFacts host = roomy_host();
    const auto configured = [&](Environment environment) {
        environment["KUBEVIRTCI_ADDONS"] = "kubevirt";
        Json wanted;
        for (const Plan plan = plan_for(environment, {}, {}, host); const auto& entry : plan.addons.at(0).patches) {
            if (entry["kind"] == "KubeVirt") wanted.merge_patch(entry["patch"]);
        }
        return dig(wanted, "/spec/configuration/developerConfiguration");
    };
    CHECK(configured({{"KUBEVIRTCI_DRA", "true"}}) == Json::parse(R"({"useEmulation": true,
        "featureGates": ["GPUsWithDRA", "HostDevicesWithDRA", "HostDevices"], "disabledFeatureGates": ["ImageVolume"]})"));
    CHECK(configured({{"KUBEVIRTCI_NESTED", "true"}, {"KUBEVIRT_PROVIDER", "k8s-1.36"}}).is_null());
    host.accel = Accel::kvm;
    host.kvm_nests = true;
    CHECK_FALSE(configured({}).contains("useEmulation"));
    CHECK_FALSE(configured({{"KUBEVIRTCI_CPU_MODEL", "Nehalem,+vmx"}}).contains("useEmulation"));
    CHECK(configured({{"KUBEVIRTCI_CPU_MODEL", "Nehalem"}}).contains("useEmulation"));
}

TEST_CASE("a patch or a replacement that fits nothing is refused") {
    const auto check = [](const std::string& lines) {
        require_matches(read_manifests(operator_manifest, "test"), plan_with({own_addon("mine", lines)}).addons.at(0));
    };
    CHECK_THAT(refusal([&] { check("patches: [{kind: Deployment, name: absent, remove: true}]"); }),
               has_text("/own/mine/addon.yaml:2: the manifests have no Deployment absent"));
    for (const char* image : {"nginx", "example.test/other", "example.test/sidecar:v1"})
        CHECK_NOTHROW(check(fmt::format("replaceImages: {{'{}': mine}}", image)));
    for (const char* image : {"ngin", "example.test", "example.test/other:v2", "operator"})
        CHECK_THAT(refusal([&] { check(fmt::format("replaceImages: {{'{}': mine}}", image)); }), has_text("no image"));
}

TEST_CASE("a replacement reaches an operator's values as it does its containers, and no address") {
    const Json objects = Json::parse(R"([{"spec": {"image": "example.test/op:v1", "upstream": "nginx:80",
                                                   "args": ["--worker=example.test/op:v2", "example.test/op/other"]}}])");
    CHECK(customised(objects, {{"images", {{"example.test/op", "mirror.test/op"}, {"nginx", "other"}}}}) ==
          Json::parse(R"([{"spec": {"image": "mirror.test/op:v1", "upstream": "nginx:80",
                                    "args": ["--worker=mirror.test/op:v2", "example.test/op/other"]}}])"));
}

TEST_CASE("the files of a chart are no manifests, even where its entry does not apply") {
    const FileTree files{{"chart/Chart.yaml", "name: chart"}, {"packed.tgz", "bytes"}};
    const std::string entries =
        "manifests: [{url: ./chart, chart: {}, when: {KUBEVIRT_NUM_NODES: 2}}, {url: packed.tgz, chart: {}}]";
    CHECK(plan_with({own_addon("mine", entries, files)}).addons.at(0).sources.size() == 1);
    CHECK_THAT(refusal([&] { plan_with({own_addon("mine", "manifests: [{url: packed.tgz, chart: {}}]", files)}); }),
               has_text("Chart.yaml"));
}

TEST_CASE("a workload has rolled out when `kubectl rollout status` would say so") {
    const auto [text, expected] = GENERATE(table<std::string, bool>(
        {{"{kind: Deployment, spec: {replicas: 1}, status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1}}",
          false},
         {"{kind: Deployment, spec: {replicas: 1}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}",
          true},
         {"{kind: Deployment, spec: {replicas: 1}, status: {replicas: 2, updatedReplicas: 1, availableReplicas: 2}}",
          false},
         {"{kind: DaemonSet, status: {desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1}}", false},
         {"{kind: DaemonSet, spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 1, "
          "numberAvailable: 1}}",
          true},
         {"{kind: StatefulSet, spec: {replicas: 2}, status: {readyReplicas: 2, updatedReplicas: 1}}", false},
         {"{kind: StatefulSet, spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}, "
          "status: {readyReplicas: 2, updatedReplicas: 1}}",
          true}}));
    CAPTURE(text);
    CHECK(has_rolled_out(parse_yaml_list(text, "test").at(0)) == expected);
}

TEST_CASE("images are found in containers, values and flags, and only images are renamed") {
    Json objects = read_manifests(operator_manifest, "test");
    const Strings images = images_of(objects, {.images = {"example.test/*:v1", "example.test/named:v2"}});
    CHECK(images == Strings{"example.test/named:v2", "example.test/other@sha256:12", "example.test/sidecar:v1",
                            "example.test/worker:v1", "nginx"});
    std::map<std::string, std::string> on_nodes;
    for (const auto& image : images) on_nodes[image] = ImageName::parse(image).value().on_nodes();
    Json customisation;
    use_loaded_images(customisation, on_nodes);
    objects = customised(objects, customisation);
    const Json& containers = objects[2]["spec"]["containers"];
    CHECK(Strings{containers[0]["name"], containers[0]["image"], containers[0]["imagePullPolicy"],
                  containers[1]["image"]} ==
          Strings{"nginx", "docker.io/library/nginx:latest", "IfNotPresent", "example.test/other:sha256-12"});
    for (const char* text : {"", "-x", "a b", "../a", "a/../../b", "Upper/case", "a:", "a:b/c:d/../e", "${unfilled}"}) {
        CAPTURE(text);
        CHECK_FALSE(ImageName::parse(text));
    }
}

TEST_CASE_METHOD(FakeLab, "an add-on starts once those before it are ready, and others do not wait for it") {
    own_addons = {gated_addon("a"), gated_addon("b", "after: [a]"), gated_addon("c")};
    backend.world.statuses["b"] = backend.world.statuses["c"] = phase_done;
    const auto applied = [&](const char* name) { return includes(backend.world.applied, name); };
    int polls = 0;
    backend.before_step = [&](const std::string& step) {
        if (!step.ends_with("/configmaps/a") || ++polls != 3) return;
        CHECK((applied("a") && !applied("b") && applied("c")));
        backend.world.statuses["a"] = phase_done;
    };
    up(request("1", {{"KUBEVIRTCI_ADDONS", "/own/a,/own/b,/own/c"}}));
    CHECK((polls == 3 && applied("b")));
}

TEST_CASE_METHOD(FakeLab, "add-ons are inside the warm entry, and a changed one starts from the bare entry") {
    own_addons = {gated_addon("a")};
    backend.world.statuses["a"] = phase_done;
    const Environment asked{{"KUBEVIRTCI_ADDONS", "/own/a"}};
    REQUIRE(up(request("1", asked)) == StartKind::cold);
    remove_cluster({.paths = paths}, backend);
    backend.world.applied.clear();
    CHECK(up(request("1", asked)) == StartKind::warm);
    CHECK_FALSE(includes(backend.world.applied, "a"));
    CHECK(cluster().record.addons.at(0).ready);

    remove_cluster({.paths = paths}, backend);
    own_addons = {gated_addon("a", "requires: {modules: [dummy]}")};
    backend.before_step = [](const std::string& step) { CHECK_FALSE(contains(step, "kubeadm")); };
    CHECK(up(request("1", asked)) == StartKind::cold);
    CHECK(includes(backend.world.applied, "a"));
    require_whole();
}

TEST_CASE_METHOD(FakeLab, "a slow add-on leaves a whole cluster and no entry of its own, and the next up goes on") {
    own_addons = {gated_addon("a")};
    const Request wanted = request("1", {{"KUBEVIRTCI_ADDONS", "/own/a"}});
    backend.before_step = [](const std::string& step) {
        if (step.ends_with("/configmaps/a")) throw TimedOut(1s, "a pull");
    };
    CHECK_THROWS_WITH(up(wanted), has_text("the add-on a") && has_text("is kept"));
    require_whole();
    CHECK_FALSE(cluster().record.addons.at(0).ready);
    CHECK(list_directory(folders.warm()).size() == 1);

    backend.before_step = nullptr;
    save_snapshot(cluster(), "before");
    backend.world.statuses["a"] = phase_done;
    CHECK(up(wanted) == StartKind::existing);
    CHECK(cluster().record.addons.at(0).ready);
    restore_snapshot(cluster(), "before");
    CHECK_FALSE(cluster().record.addons.at(0).ready);
}

TEST_CASE_METHOD(FakeLab, "an add-on that is late after a warm start is not called ready") {
    own_addons = {gated_addon("a")};
    backend.world.statuses["a"] = phase_done;
    const Request wanted = request("1", {{"KUBEVIRTCI_ADDONS", "/own/a"}});
    up(wanted);
    remove_cluster({.paths = paths}, backend);
    backend.before_step = [](const std::string& step) {
        if (step.ends_with("/configmaps/a")) throw TimedOut(1s, "a restart");
    };
    CHECK_THROWS_WITH(up(wanted), has_text("is kept"));
    CHECK_FALSE(cluster().record.addons.at(0).ready);
}

TEST_CASE_METHOD(FakeLab, "a second up installs an add-on that the user's own has come to require") {
    own_addons = {gated_addon("a"), gated_addon("b")};
    backend.world.statuses["a"] = backend.world.statuses["b"] = phase_done;
    const Environment asked{{"KUBEVIRTCI_ADDONS", "/own/a"}};
    up(request("1", asked));
    own_addons[0] = gated_addon("a", "requires: {addons: [b]}");
    CHECK(up(request("1", asked)) == StartKind::existing);
    CHECK(includes(backend.world.applied, "b"));
}

TEST_CASE_METHOD(FakeLab, "an up with an add-on that fails at any step leaves a whole cluster or none") {
    own_addons = {gated_addon("a", "requires: {modules: [dummy]}")};
    backend.world.statuses["a"] = phase_done;
    up(request());
    remove_cluster({.paths = paths}, backend);
    const Request wanted = request("1", {{"KUBEVIRTCI_ADDONS", "/own/a"}});
    at_each_step(
        GENERATE(Mishap::broken, Mishap::out_of_time, Mishap::killed), [&] { up(wanted); },
        [&](const auto& error) {
            if (error) up(wanted);
            require_whole();
            REQUIRE(cluster().record.addons.at(0).ready);
        });
}
