#include "documents/yaml.hpp"
#include "helpers.hpp"
#include "inspect/device_cel.hpp"
#include "inspect/pending_verdicts.hpp"

using namespace kci;

namespace {

Json parsed(const std::string& text) { return read_yaml(text, "test").at(0).tree; }

/// Node a has gpu-0 and gpu-1 on two switches, and node b has gpu-2, which is tainted.
Json two_nodes_of_gpus() {
    return parsed(R"([
      {metadata: {name: a}, spec: {driver: gpu.test, nodeName: a, pool: {name: a, generation: 2, resourceSliceCount: 1}, devices: [
        {name: gpu-0, attributes: {switch: {string: left}, model: {string: m}}, capacity: {memory: {value: 1Gi}}},
        {name: gpu-1, attributes: {switch: {string: right}, model: {string: m}}}]}},
      {metadata: {name: b}, spec: {driver: gpu.test, nodeName: b, pool: {name: b, generation: 1, resourceSliceCount: 1}, devices: [
        {name: gpu-2, taints: [{key: hot, effect: NoSchedule}]}]}}])");
}

Strings causes_for(const std::string& devices, const std::string& placement = "{}", const std::string& rules = "[]") {
    PendingFacts facts{
        .pod = parsed("{metadata: {namespace: x}, spec: {resourceClaims: [{name: c, resourceClaimName: c}]}}"),
        .claims = parsed("[{metadata: {name: c, namespace: x}, spec: {devices: " + devices + "}}]"),
        .classes = parsed("[{metadata: {name: gpu}}]"),
        .nodes = parsed("[{metadata: {name: a, labels: {zone: one}}}, {metadata: {name: b, labels: {zone: two}}}]"),
        .taint_rules = parse_json(rules, "test"),
        .rows = device_rows({two_nodes_of_gpus()})};
    facts.pod["spec"].update(parse_json(placement, "test"));
    Strings causes;
    for (const auto& verdict : pending_verdicts(facts, {})) causes.push_back(name_of(verdict.cause));
    return causes;
}

const std::string one_gpu = "{requests: [{name: r, exactly: {deviceClassName: gpu}}]}";
const std::string in_zone_two = R"({"nodeSelector": {"zone": "two"}})";

}  // namespace

TEST_CASE("requests that fit one by one may still be too many for one node") {
    CHECK(causes_for(one_gpu) == Strings{"fits"});
    CHECK(causes_for("{requests: [{name: r, deviceClassName: gpu, count: 2}, {name: s, deviceClassName: gpu}]}") ==
          Strings{"fits", "fits", "too-few"});
}

TEST_CASE("each choice of a prioritized list gets its own verdict") {
    CHECK(causes_for("{requests: [{name: r, firstAvailable: [{name: big, deviceClassName: tpu}, {name: many, "
                     "deviceClassName: gpu, count: 3}]}]}") == Strings{"unknown-class", "too-few"});
}

TEST_CASE("a constraint is named only if it is what cannot be met") {
    const auto with = [](const std::string& constraint) {
        return causes_for("{requests: [{name: r, deviceClassName: gpu, count: 2}], constraints: [{" + constraint +
                          "}]}")
            .back();
    };
    CHECK(with("matchAttribute: gpu.test/model") == "fits");
    CHECK(with("matchAttribute: gpu.test/switch") == "constraint");
    CHECK(with("matchAttribute: gpu.test/absent") == "constraint");
    CHECK(with("distinctAttribute: gpu.test/switch") == "fits");
    CHECK(with("distinctAttribute: gpu.test/model") == "constraint");
}

TEST_CASE("a taint from a slice or a rule counts unless it is tolerated") {
    CHECK(causes_for(one_gpu, in_zone_two) == Strings{"taint"});
    CHECK(causes_for("{requests: [{name: r, deviceClassName: gpu, tolerations: [{key: hot, operator: Exists}]}]}",
                     in_zone_two) == Strings{"fits"});
    CHECK(
        causes_for(one_gpu, "{}",
                   R"([{"spec": {"deviceSelector": {"pool": "a"}, "taint": {"key": "k", "effect": "NoExecute"}}}])") ==
        Strings{"taint"});
}

TEST_CASE("a pod's node affinity rules out the devices of other nodes") {
    const std::string not_a =
        R"({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": ["one"]}]}]}}}})";
    CHECK(causes_for("{requests: [{name: r, deviceClassName: gpu, count: 2}]}", not_a) == Strings{"other-node"});
}

TEST_CASE("bindings become macros, whatever they nest or quote") {
    CHECK(without_bindings("cel.bind(a, f(1, 2), a == ',)') && b") == "[ f(1, 2)].map(a, a == ',)')[0] && b");
    CHECK(without_bindings("cel.bind(a,1,cel.bind(b,2,a<b))") == "[1].map(a,[2].map(b,a<b)[0])[0]");
    CHECK(without_bindings("cel.bind(a, 1") == "cel.bind(a, 1");
}

TEST_CASE("a false selector is shown with the values that it names") {
    const OfferedDevice device = offered_devices(two_nodes_of_gpus()).front();
    CHECK(values_named_in(R"(device.attributes["gpu.test"].switch == "x")", device) == Strings{"switch=left"});
    CHECK(values_named_in(R"(device.capacity["gpu.test"]["memory"].sign() > 0)", device) == Strings{"memory=1Gi"});
}

TEST_CASE("only the newest generation of a pool must be whole and free of repeats") {
    Json slices = two_nodes_of_gpus();
    Json older = slices[0];
    older["spec"]["pool"]["generation"] = 1;
    slices.push_back(older);
    CHECK(slice_faults(slices, {"a", "b"}).empty());
    CHECK(slice_faults(slices, {"a"}) == Strings{"the slice b is for b, which is no node"});
    slices.push_back(Json(slices[1]));
    CHECK(slice_faults(slices, {"a", "b"}) ==
          Strings{"the pool b of gpu.test announces 1 slices and has 2", "the pool b of gpu.test lists gpu-2 twice"});
}
