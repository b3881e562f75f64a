#include "documents/go_values.hpp"
#include "documents/objects.hpp"
#include "helpers.hpp"
#include "model/image_name.hpp"

using namespace kci;

TEST_CASE("the items of a typed list take their type from it, and lists may nest or be empty") {
    const Json objects = read_manifests(R"(
apiVersion: v1
kind: List
items:
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleList, items: [{metadata: {name: reader}}]}
- {apiVersion: v1, kind: PodList, items: null}
- {apiVersion: a/v1, kind: AllowList, metadata: {name: own}})",
                                        "driver.yaml");
    REQUIRE(objects.size() == 2);
    CHECK(objects[0] ==
          Json::parse(
              R"({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"}})"));
    CHECK(objects[1]["kind"] == "AllowList");
}

TEST_CASE("a manifest may repeat a key with an equal value, merge twice, and tag its scalars") {
    const auto labels = [](const std::string& lines) {
        return dig(read_manifests("apiVersion: v1\nkind: Pod\nmetadata:\n name: a\n labels:\n" + lines, "driver.yaml"),
                   "/0/metadata/labels")
            .dump();
    };
    CHECK(labels("  app: a\n  app: 'a'") == R"({"app":"a"})");
    CHECK(labels("  <<: {a: b}\n  <<: {c: d, e: f}\n  e: g") == R"({"a":"b","c":"d","e":"g"})");
    CHECK(labels("  a: !!int '5'\n  b: !!str 5\n  c: !!bool 'true'") == R"({"a":5,"b":"5","c":true})");
    CHECK_THAT(refusal([&] { labels("  app: a\n  app: b"); }),
               has_text("driver.yaml:7: \"app\" is given twice, with different values"));
}

TEST_CASE("durations and quantities are read as Go and Kubernetes read them") {
    CHECK(std::vector{go_duration("0"), go_duration("1h.5m"), go_duration("-2s")} ==
          std::vector<std::optional<double>>{0, 3630, -2});
    for (const char* text : {"", "1", "s", "1d", "1 s", "1e3s", "9999999h"}) CHECK_FALSE(go_duration(text));
    CHECK(std::vector{kubernetes_quantity("500m"), kubernetes_quantity("1.5Ki"), kubernetes_quantity("2e+3"),
                      kubernetes_quantity("1E")} == std::vector<std::optional<double>>{0.5, 1536, 2000, 1e18});
    for (const char* text : {"", "Gi", "1GB", "1K", "1 Gi", "1e", "inf"}) CHECK_FALSE(kubernetes_quantity(text));
}

TEST_CASE("an image's full name is the one that a pod's runtime looks for") {
    const auto [given, full] =
        GENERATE(table<std::string, std::string>({{"app", "docker.io/library/app:latest"},
                                                  {"team/app:v1", "docker.io/team/app:v1"},
                                                  {"index.docker.io/app:v1", "docker.io/library/app:v1"},
                                                  {"localhost/app", "localhost/app:latest"},
                                                  {"registry:5000/app:v1@sha256:ab", "registry:5000/app@sha256:ab"}}));
    CHECK(ImageName::parse(given).value().in_full() == full);
}
