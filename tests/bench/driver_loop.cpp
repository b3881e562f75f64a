#include "cluster/readiness.hpp"
#include "documents/yaml.hpp"
#include "image/oci.hpp"
#include "scenarios.hpp"
#include "system/archive.hpp"

namespace kci::bench {
namespace {

const std::string own_image = "localhost/bench/driver:dev";
const Environment no_driver{{"KUBEVIRTCI_DRA_DRIVER", "none"}};

/// Our driver as another author's: a folder with its manifests, and an image whose top layer is small.
class OwnDriver {
  public:
    explicit OwnDriver(const Bench& bench) : folder(bench.scratch / "driver"), layers_(bench.scratch / "layers") {
        const Cluster cluster = bench.cluster();
        unpack_files(cluster.paths.image() / "driver.tar", [&](const std::string& name) { return layers_ / name; });
        Json objects = driver_manifests(cluster.spec);
        for (Json& object : objects) {
            if (object["kind"] == "DaemonSet") object["spec"]["template"]["spec"]["containers"][0]["image"] = own_image;
        }
        write_file(manifests(), to_yaml_documents(objects));

        const auto blob = [&](const Json& descriptor) {
            return layers_ / "blobs/sha256" / split(text_at(descriptor, "/digest"), ':').back();
        };
        const Json index = Json::parse(read_file(layers_ / "index.json")),
                   manifest = Json::parse(read_file(blob(dig(index, "/manifests/0"))));
        // A new node has our driver's layers, and would have none of another author's. Padding changes the digest.
        constexpr std::size_t tar_block = 512;
        for (const auto& layer : manifest.at("layers")) {
            fs::resize_file(base_.emplace_back(blob(layer)), layer.at("size").get<std::size_t>() + tar_block);
        }
    }

    void build(int version) const {
        ContainerImage image{own_image, base_};
        ArchiveWriter top(image.layers.emplace_back(layers_ / "top.tar"));
        top.add("version", std::to_string(version));
        top.close();
        write_oci_archive(archive(), {image});
    }

    [[nodiscard]] fs::path manifests() const { return folder / "driver.yaml"; }
    [[nodiscard]] fs::path archive() const { return folder / "image.tar"; }

    const fs::path folder;

  private:
    fs::path layers_;
    std::vector<fs::path> base_;
};

double seconds_by_hand(const Bench& bench, const OwnDriver& driver) {
    const auto began = Clock::now();
    std::ignore = bench.kci({"down"});
    std::ignore = bench.up("warm", no_driver);
    std::ignore = bench.kci({"image", "load", driver.archive()});
    std::ignore = bench.kci({"kubectl", "apply", "--filename", driver.manifests()});
    const Cluster cluster = bench.cluster();
    await_no_gap(cluster, "the driver's slice", [&] {
        return cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceslices")).empty() ? "there is none"
                                                                                                     : "";
    });
    return seconds_since(began);
}

}  // namespace

void measure_driver_loop(Bench& bench) {
    std::ignore = bench.up("warm");
    const OwnDriver driver(bench);
    bench.clear();
    std::ignore = bench.up("nearest", no_driver);

    for (int version = 0; version < 3; ++version) {
        driver.build(version);
        bench.record("driver", "byHandSeconds", seconds_by_hand(bench, driver));
    }
    for (int version = 3; version < 6; ++version) {
        driver.build(version);
        bench.record("driver", "reloadSeconds", bench.kci({"driver", "reload", driver.folder}).seconds);
    }
}

void measure_driver_check(Bench& bench) {
    std::ignore = bench.up("warm");
    bench.record("check", "seconds", bench.kci({"driver", "check"}).seconds);
}

}  // namespace kci::bench
