#include "cluster/backend.hpp"

#include "vm/host.hpp"
#include "vm/qemu_vm.hpp"

namespace kci {
namespace {

class HttpsTransport final : public ApiTransport {
  public:
    HttpsTransport(int port, TlsIdentity identity) : https_(port, std::move(identity)) {}
    HttpResponse send(const HttpRequest& request, const Tick& tick) override {
        try {
            // The tick has the deadline. To give up on a slow answer and ask again would double the server's work.
            HttpRequest patient = request;
            patient.timeout = 5min;
            return https_.send(patient, tick);
        } catch (const TransportError& error) {
            throw SilentApi(error.what());
        }
    }

  private:
    LoopbackHttps https_;
};

class RealBackend final : public Backend {
    std::unique_ptr<Vm> vm(const fs::path& folder) override { return std::make_unique<QemuVm>(folder); }
    std::unique_ptr<GuestShell> shell(int, std::function<SshTarget()> target) override {
        return std::make_unique<SshShell>(std::move(target));
    }
    std::shared_ptr<ApiTransport> api(int port, TlsIdentity identity) override {
        return std::make_shared<HttpsTransport>(port, std::move(identity));
    }
    HostFacts probe(const std::string& qemu, std::optional<Accel> accel) override { return probe_host(qemu, accel); }
};

}  // namespace

Backend& real_backend() {
    static RealBackend backend;
    return backend;
}

}  // namespace kci
