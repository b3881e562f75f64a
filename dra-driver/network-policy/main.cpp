// kci-network-policy: enforces NetworkPolicies for the pods of one node.

#include "core/log.hpp"
#include "network-policy/curl_api.hpp"
#include "network-policy/enforcer.hpp"

int main(int argc, char** argv) {
    if (argc != 3) {
        kci::driver::log("usage: kci-network-policy NODE SERVER");
        return 2;
    }
    kci::driver::network_policy::CurlApi api(argv[2]);
    kci::driver::network_policy::Enforcer(api, argv[1]).run();
}
