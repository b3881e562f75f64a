// kci-dra-driver: offers the node's emulated devices to pods.

#include <malloc.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "core/log.hpp"
#include "kinds/kinds.hpp"
#include "kube/https_api.hpp"
#include "kubelet/device_plugin_mode.hpp"
#include "kubelet/dra_mode.hpp"

namespace kci::driver {
namespace {

constexpr const char* usage = R"(Usage: kci-dra-driver [OPTION]...
Offers the devices that are bound to vfio-pci to the pods of a Kubernetes node.

  --mode=dra|device-plugin                     the kubelet API to serve (default dra)
  --api-version=v1alpha2|v1alpha3|v1beta1|v1   resource.k8s.io of 1.30, 1.31, 1.32-1.33, 1.34+ (default v1)
  --kubevirt-legacy=true|false                 put the full address in pcieRoot, for KubeVirt 1.6 and 1.7
  --kinds=KIND,...                             those to offer, of nvme, gpu, nic and vgpu (default nvme)
  --lanes=NAME,...                             offer devices under kubevirtci's names: sriov, fake-vfio
  --version, --help

Environment: NODE_NAME; in dra mode also KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT.
DRA_FEATURES may list what the API server takes, of partitions, counter-slices, taints, capacity, binding and
extended-resources.
)";

std::string required_variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || *value == '\0') throw std::invalid_argument(name + " is not set");
    return value;
}

/// Turns SIGTERM and SIGINT into a stop request. Make it before any other thread, which inherits its signal mask.
class StopOnSignal {
  public:
    StopOnSignal() {
        sigset_t signals;
        ::sigemptyset(&signals);
        ::sigaddset(&signals, SIGTERM);
        ::sigaddset(&signals, SIGINT);
        ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
        std::thread([signals, source = source_]() mutable {
            int received = 0;
            ::sigwait(&signals, &received);
            source.request_stop();
        }).detach();
    }

    std::stop_token token() const { return source_.get_token(); }

  private:
    std::stop_source source_;
};

void serve(const Config& config) {
    // gRPC's threads come and go, and glibc would give each an arena that keeps its peak size.
    ::mallopt(M_ARENA_MAX, 1);
    std::signal(SIGPIPE, SIG_IGN);
    const StopOnSignal stop;
    std::optional<HttpsApi> api;
    if (config.mode == DeviceApi::dra) {
        const std::string host = required_variable("KUBERNETES_SERVICE_HOST");
        api.emplace(host, std::stoi(required_variable("KUBERNETES_SERVICE_PORT")), config.paths.service_account());
    }
    log("kci-dra-driver {} on {}, serving {}", driver_version, config.node_name,
        api ? group_version(config.api_version) : "the device plugin API");

    Node node(config, profiles_for(config));
    if (api) {
        serve_dra(node, *api, stop.token());
    } else {
        serve_device_plugin(node, stop.token());
    }
}

void run(const std::vector<std::string>& arguments) {
    Config config;
    for (const std::string& argument : arguments) {
        if (argument == "--help" || argument == "-h") return fmt::print("{}", usage);
        if (argument == "--version") return fmt::print("kci-dra-driver {}\n", driver_version);
        apply_flag(config, argument);
    }
    config.node_name = required_variable("NODE_NAME");
    if (const char* features = std::getenv("DRA_FEATURES")) add_features(config, features);
    serve(config);
}

}  // namespace
}  // namespace kci::driver

int main(int argc, char** argv) {
    try {
        kci::driver::run({argv + 1, argv + argc});
        return 0;
    } catch (const std::invalid_argument& error) {
        kci::driver::log("kci-dra-driver: {} (see --help)", error.what());
        return 2;
    } catch (const std::exception& error) {
        kci::driver::log("kci-dra-driver: {}", error.what());
        return 1;
    }
}
