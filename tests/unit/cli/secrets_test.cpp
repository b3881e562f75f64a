#include "base/digest.hpp"
#include "base/url.hpp"
#include "helpers.hpp"
#include "image/base_layer.hpp"
#include "model/addressing.hpp"
#include "settings/shown_values.hpp"
#include "system/masking.hpp"

static_assert(!fmt::is_formattable<Secret>::value && !std::is_constructible_v<Json, Secret> &&
              !std::is_constructible_v<std::string, Secret>);

TEST_CASE("redact removes what looks like a secret") {
    const std::string token = "abc123." + std::string(16, '7'), label = "EC PRIVATE KEY";
    const std::string jwt = "eyJ" + std::string(20, 'h') + "." + std::string(50000, 'p') + "." + std::string(40, 's');
    const std::vector<std::pair<std::string, std::string>> cases{
        {fmt::format("a\n-----BEGIN {0}-----\nbody\n-----END {0}-----\nb", label), "a\n***\nb"},
        {fmt::format("a\n-----BEGIN {}-----\ncut short", label), "a\n***"},
        {"client-key-data: body\nuser: admin\n", "client-key-data: ***\nuser: admin\n"},
        {"kubeadm join --token " + token, "kubeadm join --token ***"},
        {"tlsBootstrapToken: \"" + token + "\"", "tlsBootstrapToken: \"***\""},
        {"Bearer " + jwt + " sent", "Bearer *** sent"},
        {"http://user:word@proxy:3128 https://tok@sshd/", "http://***@proxy:3128 https://***@sshd/"},
        {"[auth]\n  password = \"two words\"\n", "[auth]\n  password = \"***\"\n"},
        {R"({"auths": {"r": {"auth": "bWU6cHc="}}})", R"({"auths": {"r": {"auth": "***"}}})"},
        {"db: {user: me, adminPassword: pw}", "db: {user: me, adminPassword: ***}"},
        {"- name: DB_PASS\n  value: pw\n", "- name: DB_PASS\n  value: ***\n"},
        {"--oidc-client-secret=pw --v=2", "--oidc-client-secret=*** --v=2"},
        {"-object secret,id=s,data=pw", "-object secret,id=s,data=***"}};
    for (const auto& [text, redacted] : cases) CHECK(redact(text) == redacted);
}

TEST_CASE("redact keeps what only resembles one") {
    for (const auto& text : Strings{"root@node01 token-controller " + std::string(100000, 'x') + "\n\n",
                                    "automountServiceAccountToken: false", "--token-auth-file=/etc/tokens",
                                    "password=${FROM_ELSEWHERE}", "failed to get token: connection refused",
                                    "docker://busybox@sha256:0123", "Basic authentication", "secretName: tls"})
        CHECK(redact(text) == text);
}

TEST_CASE("a secret that has been seen once is masked without its name") {
    hide_secrets_in("password: first-planted\nurl: https://me:second-planted@host/");
    hide_secrets_among(
        Json::array({{{"kind", "Secret"},
                      {"data", {{"any", base64_encode("third-planted")}, {"username", base64_encode("visible")}}}}}));
    CHECK(masked("first-planted second-planted third-planted visible") == "*** *** *** visible");
}

TEST_CASE("settings show no secret, and give it only when asked") {
    const Settings settings({{"KUBEVIRTCI_PROXY", "http://me:p%40ss@proxy:3128"},
                             {"KUBEVIRT_PROVIDER_EXTRA_ARGS", R"(--dra-driver-set 'a.b=x\,y,c={d,e}' --nodes 2)"}},
                            {}, Scope::everything);
    CHECK(settings.quote("KUBEVIRTCI_PROXY") == "KUBEVIRTCI_PROXY=http://***@proxy:3128");
    CHECK(settings["KUBEVIRTCI_DRA_DRIVER_SET"] == "a.b=***,c=***");
    CHECK(settings["KUBEVIRT_PROVIDER_EXTRA_ARGS"] == Json{"--dra-driver-set", "a.b=***,c=***", "--nodes", "2"});
    CHECK(settings.request() ==
          std::map<std::string, std::string>{{"KUBEVIRT_NUM_NODES", "2"}, {"KUBEVIRT_PROVIDER", "k8s-1.34"}});
    CHECK(settings.secret("KUBEVIRTCI_DRA_DRIVER_SET").reveal() == R"(a.b=x\,y,c={d,e})");
    CHECK(Url::of(settings.secret("KUBEVIRTCI_PROXY").reveal()).password.reveal() == "p@ss");
    CHECK(with_masked_login("http://me:a/b @c@proxy") == "http://***@proxy");
}

TEST_CASE("only a proxy on the host's loopback opens a port of it") {
    CHECK(host_port_in("http://me:pw@localhost:3128") == 3128);
    CHECK(host_port_in("https://127.0.0.1") == 443);
    CHECK(host_port_in("http://[::1]:81") == 81);
    CHECK(host_port_in("http://10.0.2.2:82") == 82);
    CHECK(host_port_in("http://localhost:1@proxy.test:3128") == std::nullopt);
}

TEST_CASE_METHOD(ScratchFolder, "a node image with the login of a Debian mirror does not leave the host") {
    write_file(path / "base.qcow2", std::string(8192, 'x') + "deb http://mirror.test/debian trixie main\n");
    CHECK_NOTHROW(require_no_mirror_login(path));
    write_file(path / "base.qcow2", std::string(8192, 'x') + "deb http://me:pw@mirror.test/debian trixie main\n");
    CHECK_THROWS_WITH(require_no_mirror_login(path), has_text("KUBEVIRTCI_DEBIAN_MIRROR"));
}
