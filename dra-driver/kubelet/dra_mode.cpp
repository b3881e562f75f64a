#include "kubelet/dra_mode.hpp"

#include <ctime>
#include <list>

#include "core/log.hpp"
#include "dra_health_v1.grpc.pb.h"
#include "dra_health_v1alpha1.grpc.pb.h"
#include "dra_v1.grpc.pb.h"
#include "dra_v1alpha3.grpc.pb.h"
#include "dra_v1beta1.grpc.pb.h"
#include "kube/claim_follower.hpp"
#include "kube/slice_publisher.hpp"
#include "kubelet/dra_calls.hpp"
#include "kubelet/named_resources.hpp"
#include "kubelet/unix_grpc.hpp"
#include "plugin_registration.grpc.pb.h"

namespace kci::driver {
namespace {

namespace dra = k8s::io::kubelet::pkg::apis::dra;

/// The generations differ only in the name under which they are called.
template <typename Generation>
class DraService : public Generation::Service {
  public:
    explicit DraService(DraCalls& calls) : calls_(calls) {}

    grpc::Status NodePrepareResources(grpc::ServerContext* context, const wire::ClaimBatch* batch,
                                      wire::PrepareOutcomes* outcomes) override {
        *outcomes = calls_.prepare(*batch, [context] { return context->IsCancelled(); });
        return grpc::Status::OK;
    }

    grpc::Status NodeUnprepareResources(grpc::ServerContext* context, const wire::ClaimBatch* batch,
                                        wire::UnprepareOutcomes* outcomes) override {
        *outcomes = calls_.unprepare(*batch, [context] { return context->IsCancelled(); });
        return grpc::Status::OK;
    }

  private:
    DraCalls& calls_;
};

/// Adds the stream from which the 1.30 kubelet publishes slices.
class AlphaDraService final : public DraService<v1alpha3::Node> {
  public:
    AlphaDraService(DraCalls& calls, Node& node, std::stop_token stop)
        : DraService(calls), node_(node), stop_(std::move(stop)) {}

    grpc::Status NodeListAndWatchResources(grpc::ServerContext* context, const wire::Nothing*,
                                           grpc::ServerWriter<wire::ResourceModels>* writer) override {
        return stream_changes(node_.changes, stop_, *context, *writer,
                              [this] { return named_resources(node_.inventory.devices()); });
    }

  private:
    Node& node_;
    std::stop_token stop_;
};

template <typename Generation>
class HealthService final : public Generation::Service {
  public:
    HealthService(Node& node, Ledger& ledger, std::string driver, std::stop_token stop)
        : node_(node), ledger_(ledger), driver_(std::move(driver)), stop_(std::move(stop)) {}

    grpc::Status NodeWatchResources(grpc::ServerContext* context, const wire::Nothing*,
                                    grpc::ServerWriter<wire::HealthReport>* writer) override {
        // The time in the report makes it differ at each of the stream's 10 s wake-ups. That keeps it fresh
        // for the kubelet, which forgets a device's health after 30 s.
        return stream_changes(node_.changes, stop_, *context, *writer, [this] { return report(); });
    }

  private:
    wire::HealthReport report() const {
        // A claimed device that has vanished is unhealthy, not unknown.
        std::map<std::string, bool> health;
        for (const Claim& claim : ledger_.claims()) {
            for (const auto& claimed : claim.devices) health[claimed.name] = false;
        }
        for (const Device& device : node_.inventory.devices())
            health[device.name] = device.healthy && !node_.lab.has(Defect::wrong_health);

        wire::HealthReport message;
        for (const auto& [name, healthy] : health) {
            if (driver_of(node_.profiles, name) != driver_) continue;
            auto* entry = message.add_devices();
            entry->mutable_device()->set_pool(node_.config.node_name);
            entry->mutable_device()->set_name(name);
            entry->set_state(healthy ? wire::DeviceHealth::HEALTHY : wire::DeviceHealth::UNHEALTHY);
            entry->set_checked_at(std::time(nullptr));
        }
        return message;
    }

    Node& node_;
    Ledger& ledger_;
    std::string driver_;
    std::stop_token stop_;
};

class RegistrationService final : public pluginregistration::Registration::Service {
  public:
    RegistrationService(Node& node, std::string driver)
        : config_(node.config), reports_(node.reports), driver_(std::move(driver)) {}

    grpc::Status GetInfo(grpc::ServerContext*, const wire::Nothing*,
                         pluginregistration::Introduction* introduction) override {
        introduction->set_type("DRAPlugin");
        introduction->set_name(driver_);
        introduction->set_endpoint(config_.paths.dra_socket(driver_).string());
        for (const std::string& version : versions()) introduction->add_versions(version);
        return grpc::Status::OK;
    }

    grpc::Status NotifyRegistrationStatus(grpc::ServerContext*, const pluginregistration::Verdict* verdict,
                                          wire::Nothing*) override {
        log("the kubelet {}",
            verdict->registered() ? "registered the driver" : "refused the driver: " + verdict->error());
        reports_.set_registered(verdict->registered());
        return grpc::Status::OK;
    }

  private:
    std::vector<std::string> versions() const {
        if (config_.api_version < DraVersion::v1beta1) return {"1.0.0"};
        // Each kubelet takes the first that it knows. One of 1.34 may run with the v1beta1 API.
        return {"v1.DRAPlugin", "v1beta1.DRAPlugin", "v1.DRAResourceHealth", "v1alpha1.DRAResourceHealth"};
    }

    const Config& config_;
    Reports& reports_;
    std::string driver_;
};

/// All that the kubelet sees under one name of the driver.
class Plugin {
  public:
    Plugin(Node& node, Ledger& ledger, Api& api, const std::string& driver)
        : calls_(node, ledger, api, driver, open_calls_.get_token()),
          alpha_(calls_, node, open_calls_.get_token()),
          beta_(calls_),
          stable_(calls_),
          alpha_health_(node, ledger, driver, open_calls_.get_token()),
          health_(node, ledger, driver, open_calls_.get_token()),
          server_(node.config.paths.dra_socket(driver), {&alpha_, &beta_, &stable_, &alpha_health_, &health_},
                  open_calls_),
          registration_(node, driver),
          registrar_(node.config.paths.registration_socket(driver), {&registration_}, std::stop_source()) {}

  private:
    std::stop_source open_calls_;
    DraCalls calls_;
    AlphaDraService alpha_;
    DraService<dra::v1beta1::DRAPlugin> beta_;
    DraService<dra::v1::DRAPlugin> stable_;
    HealthService<v1alpha1::DRAResourceHealth> alpha_health_;
    HealthService<v1::DRAResourceHealth> health_;
    UnixServer server_;
    RegistrationService registration_;
    /// Last, because the kubelet calls as soon as it sees this socket.
    UnixServer registrar_;
};

}  // namespace

void serve_dra(Node& node, Api& api, const std::stop_token& stop) {
    if (node.lab.has(Defect::needs_clean_exit) && fs::exists(unclean_mark(node)))
        fail("injected defect: the last run did not end cleanly");
    Ledger ledger(node);
    const ClaimFollower follower(node, ledger, api);
    std::list<SlicePublisher> publishers;
    std::list<Plugin> plugins;
    for (const auto& driver : node.config.offering.drivers()) {
        if (node.config.api_version != DraVersion::v1alpha2) publishers.emplace_back(node, api, driver);
        plugins.emplace_back(node, ledger, api, driver);
    }
    node.follow_changes(stop, [&] { ledger.refresh(); });
    if (node.lab.has(Defect::needs_clean_exit)) fs::remove(unclean_mark(node));
}

}  // namespace kci::driver
