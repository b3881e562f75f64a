#include "fake_backend.hpp"

#include "base/digest.hpp"
#include "contract/reports.hpp"
#include "helpers.hpp"
#include "image/image_facts.hpp"
#include "model/addressing.hpp"

namespace kci {
namespace {

using FakeMachine = FakeWorld::Machine;

const std::string fake_metrics = R"(kubernetes_feature_enabled{name="DynamicResourceAllocation",stage=""} 1
kubernetes_feature_enabled{name="ResourceHealthStatus",stage="ALPHA"} 1
kubernetes_feature_enabled{name="MutatingAdmissionPolicy",stage="BETA"} 1)";

/// A certificate with its key, which stands for every one that a node has.
const std::string& fake_pem() {
    static const std::string pem =
        run_checked({.argv = split("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - "
                                   "-subj /CN=fake -addext subjectAltName=DNS:kubernetes",
                                   ' ')});
    return pem;
}

Json named_items(const std::set<std::string>& names, const char* key) {
    Json items = Json::array();
    for (const auto& name : names) items.push_back({{key, name}});
    return items;
}

/// A migration stream with one page of RAM.
std::string fake_memory() {
    const auto number = [](std::uint64_t value, int bytes) {
        std::string text;
        while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
        return text;
    };
    const std::string block = "\6pc.ram", section = number(1, 4), last = number(0x10, 8);
    return "QEVM" + number(3, 4) + "\1" + section + "\3ram" + number(4, 8) + number(0x1004, 8) + block +
           number(0x1000, 8) + last + "\3" + section + number(8, 8) + block + std::string(0x1000, 'm') + last +
           "devices";
}

class FakeMonitor final : public Monitor {
  public:
    FakeMonitor(FakeBackend& backend, fs::path folder) : backend_(backend), folder_(std::move(folder)) {}

    Json send(const std::string& command, const Json& arguments, int fd) override {
        const std::string name = folder_.filename(), id = arguments.value("id", arguments.value("node-name", ""));
        const auto lock = backend_.step(fmt::format("QMP {} {} on {}", command, id, name));
        FakeMachine& machine = backend_.world.machines[name];
        if (command == "forward") return 20000 + arguments.at("guest_port").get<int>();
        if (command == "qom-list") return named_items(machine.plugged, "name");
        if (command == "query-named-block-nodes") return named_items(machine.block_nodes, "node-name");
        if (command == "query-migrate") return {{"status", "completed"}};
        if (command == "netdev_add" && arguments.contains("addr"))
            create_sparse_file(folder_.parent_path() / text_at(arguments, "/addr/path"), 0);
        if (command == "stop") machine.state = "paused";
        if (command == "cont" && std::exchange(machine.state, "running") == "prelaunch") {
            const fs::path console = folder_ / "console.log";
            write_file(console, read_file_or_empty(console) + "kci: network is up\n");
            ++machine.boots;
            if (name == "node01") backend_.world.node_objects.insert(name);
        }
        change_devices(machine, command, id);
        migrate(machine, command, fd);
        return Json::object();
    }

    Json next_event(Duration) override {
        const auto lock = backend_.step("an event from " + folder_.filename().string());
        FakeMachine& machine = backend_.world.machines[folder_.filename()];
        if (machine.leaving.empty()) return {};
        const std::string device = machine.leaving.extract(machine.leaving.begin()).value();
        machine.plugged.erase(device);
        return {{"event", "DEVICE_DELETED"}, {"data", {{"device", device}}}};
    }

  private:
    void change_devices(FakeMachine& machine, const std::string& command, const std::string& id) const {
        if ((command == "blockdev-add" && !machine.block_nodes.insert(id).second) ||
            (command == "device_add" && !machine.plugged.insert(id).second))
            fail<QmpRefusal>("Duplicate ID {}", id);
        if (command == "blockdev-del" && machine.plugged.contains(id)) fail<QmpRefusal>("{} is in use", id);
        if (command == "blockdev-del") machine.block_nodes.erase(id);
        if (command != "device_del") return;
        if (machine.offered().contains(id)) backend_.world.unplugged_while_offered.push_back(id);
        machine.leaving.insert(id);
    }

    void migrate(FakeMachine& machine, const std::string& command, int fd) const {
        if (command == "getfd") machine.memory_channel = std::make_shared<Fd>(::dup(fd));
        if (command == "migrate") {
            if (!machine.plugged.empty()) fail<QmpRefusal>("State blocked by non-migratable device");
            write_all(std::exchange(machine.memory_channel, nullptr)->get(), fake_memory(), "the channel");
        }
        if (command == "migrate-incoming") {
            machine.state = "paused";
            backend_.world.node_objects.insert(folder_.filename());
        }
    }

    FakeBackend& backend_;
    fs::path folder_;
};

class FakeVm final : public Vm {
  public:
    FakeVm(FakeBackend& backend, const fs::path& files) : Vm(files), backend_(backend) {}

    [[nodiscard]] std::optional<int> pid() const override {
        return run_state().empty() ? std::nullopt : std::optional(1);
    }
    [[nodiscard]] std::string run_state() const override {
        const auto lock = backend_.look();
        return backend_.world.machines[name()].state;
    }
    [[nodiscard]] std::map<std::string, Duration> cpu_waits() const override {
        const auto lock = backend_.look();
        return {{name(), backend_.world.cpu_wait}};
    }
    [[nodiscard]] std::unique_ptr<Monitor> connect() const override {
        if (!running()) fail<TransportError>("cannot reach {}", name());
        return std::make_unique<FakeMonitor>(backend_, folder());
    }
    [[nodiscard]] std::unique_ptr<Monitor> uplink(const Deadline&) override { return connect(); }
    [[nodiscard]] UplinkState uplink_state() const override { return UplinkState::running; }
    void create_overlay(const std::string& disk, const std::string& backing) const override {
        const auto lock = backend_.step("the root disk of " + name());
        write_file(folder() / disk, read_file(folder() / backing));  // what a guest would see
    }

  private:
    void start_process(const Strings& argv) override {
        const auto lock = backend_.step("the launch of " + name());
        if (running()) fail("{} has two QEMUs", name());
        backend_.world.machines[name()].state = includes(argv, "-incoming") ? "inmigrate" : "prelaunch";
    }
    void kill_process() override {
        const auto lock = backend_.look();
        FakeMachine& machine = backend_.world.machines[name()];
        machine = {.boots = machine.boots, .unavailable = machine.unavailable};
    }
    std::optional<int> exit_status() override { return std::nullopt; }

    FakeBackend& backend_;
};

class FakeShell final : public GuestShell {
  public:
    FakeShell(FakeBackend& backend, int node) : backend_(backend), name_(node_name(node)) {}

  private:
    int exchange(const std::string& command, const Streams& streams, const Tick& tick) override {
        tick();
        const auto lock = backend_.step(fmt::format("`{}` on {}", command.substr(0, 60), name_));
        FakeMachine& machine = backend_.world.machines[name_];
        if (machine.state != "running") fail("a command would hang on {}, which is {}", name_, machine.state);
        streams.out(answer(machine, command));
        return 0;
    }
    void drop_connection() override {}

    std::string answer(FakeMachine& machine, const std::string& command) const {
        if (command.starts_with("kubeadm")) backend_.world.node_objects.insert(name_);
        if (command.starts_with("kubeadm init") && !contains(command, "init phase")) ++backend_.world.kubeadm_inits;
        if (contains(command, "images import")) return "localhost/kci/driver:v1";
        if (contains(command, "kci-copy")) machine.admits_a_fork = contains(command, "kci-copy >>");
        if (contains(command, "poweroff.target")) machine.state.clear();
        if (contains(command, side_channel::failed_folder)) {
            const Strings names = split(command.substr(command.find("touch -a .") + 10), ' ');
            machine.unavailable = {names.begin(), names.end()};
        }
        if (contains(command, "cd /sys/bus/pci/drivers/vfio-pci")) {
            std::string listing;
            for (const auto& name : machine.plugged) listing += machine.rebound.contains(name) ? "" : name + "\n";
            return listing;
        }
        if (contains(command, "images list")) return join(read_image_facts(released_files).container_images, "\n");
        if (contains(command, "boot_id")) return std::to_string(machine.boots);
        if (contains(command, "nslookup")) return "Name: kubernetes";
        if (contains(command, "/metrics")) return fake_metrics;
        if (command == "cat " + side_channel::devices_report)
            return encode(side_channel::DevicesReport{std::to_string(machine.boots)}).dump();
        if (contains(command, "cat /") && command.ends_with(".conf")) {
            const std::string data = base64_encode(fake_pem());
            return Json{{"clusters", Json::array({{{"cluster", {{"certificate-authority-data", data}}}}})},
                        {"users", Json::array({{{"user", {{"client-certificate-data", data}}}}})}}
                .dump();
        }
        return command.starts_with("cat /") && contains(command, "/pki/") ? fake_pem() : "";
    }

    FakeBackend& backend_;
    std::string name_;
};

class FakeApiServer final : public ApiTransport {
  public:
    explicit FakeApiServer(FakeBackend& backend) : backend_(backend), world_(backend.world) {}

    HttpResponse send(const HttpRequest& request, const Tick& tick) override {
        tick();
        const fs::path path = request.path.substr(0, request.path.find('?'));
        // The members of a collection are one step, or each object of the manifests would be another.
        const bool written = request.method != "GET";
        const auto lock = backend_.step(request.method + " " + (written ? path.parent_path() : path).string());
        if (request.method == "DELETE") world_.node_objects.erase(path.filename());
        if (request.method == "PATCH") world_.applied.push_back(path.filename());
        if (path.filename() == "metrics") return {200, fake_metrics};
        const Json body = written ? Json::object() : read(path);
        return {body.is_null() ? 404 : 200, body.dump()};
    }

  private:
    [[nodiscard]] Json read(const fs::path& path) const {
        const std::string last = path.filename();
        if (last == "v1" || last == "v1beta1") return served();
        if (path.parent_path() == "/api/v1/nodes") return world_.node_objects.contains(last) ? node(last) : Json();
        if (world_.statuses.contains(last)) return {{"status", world_.statuses.at(last)}};
        if (last == "dra-pci-driver-kubeletplugin")
            return Json::parse(R"({"kind": "DaemonSet", "status": {"desiredNumberScheduled": 1,
                                   "updatedNumberScheduled": 1, "numberAvailable": 1, "numberReady": 1}})");
        if (path.parent_path().filename() == "daemonsets")
            return Json::parse(R"({"kind": "DaemonSet", "spec": {"selector": {"matchLabels": {"app": "own"}}},
                                   "status": {"desiredNumberScheduled": 1}})");
        Json items = last == "resourceclaims" ? world_.claims : last == "pods" ? world_.pods : Json::array();
        for (const auto& name : world_.node_objects) {
            if (last == "nodes") items.push_back(node(name));
            if (last != "resourceslices") continue;
            items.push_back({{"spec",
                              {{"driver", driver_name},
                               {"nodeName", name},
                               {"pool", {{"name", name}, {"generation", 1}}},
                               {"devices", named_items(world_.machines[name].offered(), "name")}}}});
        }
        return {{"items", items}};
    }

    [[nodiscard]] Json node(const std::string& name) const {
        return {
            {"metadata", {{"name", name}}},
            {"status",
             {{"nodeInfo", {{"bootID", std::to_string(world_.machines[name].boots)}, {"kubeletVersion", "v1.34.3"}}},
              {"conditions", Json::array({{{"type", "Ready"}, {"status", "True"}}})}}}};
    }

    static Json served() {
        Json resources;
        for (const auto& kind :
             split("Namespace Node ServiceAccount Service ConfigMap Secret PersistentVolume Deployment "
                   "DaemonSet ClusterRole ClusterRoleBinding StorageClass DeviceClass MutatingAdmissionPolicy "
                   "MutatingAdmissionPolicyBinding Role RoleBinding",
                   ' '))
            resources.push_back({{"kind", kind}, {"name", lower(kind) + "s"}});
        return {{"resources", resources}};
    }

    FakeBackend& backend_;
    FakeWorld& world_;
};

}  // namespace

std::set<std::string> FakeWorld::Machine::offered() const {
    std::set<std::string> names = plugged;
    std::erase_if(names, [&](const std::string& name) { return unavailable.contains(name); });
    return names;
}

std::unique_lock<std::recursive_mutex> FakeBackend::step(const std::string& name) {
    auto lock = look();
    if (before_step) before_step(name);
    return lock;
}

std::unique_ptr<Vm> FakeBackend::vm(const fs::path& folder) { return std::make_unique<FakeVm>(*this, folder); }

std::unique_ptr<GuestShell> FakeBackend::shell(int node, std::function<SshTarget()>) {
    return std::make_unique<FakeShell>(*this, node);
}

std::shared_ptr<ApiTransport> FakeBackend::api(int, TlsIdentity) { return std::make_shared<FakeApiServer>(*this); }

HostFacts FakeBackend::probe(const std::string&, std::optional<Accel>) {
    const auto lock = step("the probe of the host");
    return roomy_host();
}

}  // namespace kci
