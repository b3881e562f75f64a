#include "against_release.hpp"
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
    /// Its image has at least `bytes`.
    explicit OwnDriver(const Bench& bench, std::uint64_t bytes = 0)
        : folder(bench.scratch / "driver"), layers_(bench.scratch / "layers") {
        const Cluster cluster = bench.cluster();
        base_ = foreign_layers(cluster.paths.image() / "driver.tar", layers_);
        for (const auto& layer : base_) bytes -= std::min(bytes, fs::file_size(layer));
        if (bytes > 0) base_.push_back(write_ballast(layers_ / "ballast.tar", bytes));
        Json objects = driver_manifests(cluster.spec);
        for (Json& object : objects) {
            if (object["kind"] == "DaemonSet") object["spec"]["template"]["spec"]["containers"][0]["image"] = own_image;
        }
        write_file(manifests(), to_yaml_documents(objects));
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

void await_slice(const Cluster& cluster) {
    await_no_gap(cluster, "the driver's slice", [&] {
        return cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceslices")).empty() ? "there is none"
                                                                                                     : "";
    });
}

double seconds_by_hand(const Bench& bench, const OwnDriver& driver) {
    const auto began = Clock::now();
    std::ignore = bench.kci({"down"});
    std::ignore = bench.up("warm", no_driver);
    std::ignore = bench.kci({"image", "load", driver.archive()});
    std::ignore = bench.kci({"kubectl", "apply", "--filename", driver.manifests()});
    await_slice(bench.cluster());
    return seconds_since(began);
}

}  // namespace

void measure_driver_loop(Bench& bench) {
    std::ignore = bench.up("warm");
    const OwnDriver driver(bench);
    bench.clear();
    std::ignore = bench.kci({"up"}, no_driver);

    for (int version = 0; version < 3; ++version) {
        driver.build(version);
        bench.record("driver", "byHandSeconds", seconds_by_hand(bench, driver));
    }
    for (int version = 3; version < 6; ++version) {
        driver.build(version);
        bench.record("driver", "reloadSeconds", bench.kci({"driver", "reload", driver.folder}).seconds);
    }
}

void measure_start_with_driver(Bench& bench) {
    std::ignore = bench.up("warm");
    const OwnDriver driver(bench, 60 * MiB);
    driver.build(0);
    const Environment own{{"KUBEVIRTCI_DRA_DRIVER", driver.folder}};
    bench.clear();
    std::ignore = bench.kci({"up"}, own);
    bench.clear();
    const auto began = Clock::now();
    std::ignore = bench.up("warm", own);
    await_slice(bench.cluster());
    bench.record("own driver", "seconds", seconds_since(began));
}

}  // namespace kci::bench
