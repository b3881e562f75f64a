#include "against_release.hpp"

#include <future>
#include <thread>

#include "base/digest.hpp"
#include "image/oci.hpp"

namespace kci::bench {
namespace {

void unpack_checkout(bool released, const fs::path& folder) {
    StagedDirectory staged(folder);
    const std::string files =
        released ? "git archive " + released_commit : "git ls-files -z | tar --null --files-from - --create";
    run_checked({.argv = {"bash", "-o", "pipefail", "-c", files + " | tar --extract -C \"$0\"", staged.path()},
                 .directory = KCI_CHECKOUT});
    staged.commit();
}

/// From the start of `image load` until a pod has run from the image.
void measure_load(Bench& bench, const std::string& metric, std::uint64_t bytes, int nodes = 1) {
    std::ignore = bench.up(nodes == 1 ? "warm" : "nearest", {{"KUBEVIRT_NUM_NODES", std::to_string(nodes)}});
    const Cluster cluster = bench.cluster();
    const std::string name = "localhost/bench/large:" + random_hex(8);
    const fs::path archive = bench.scratch / "large.tar", layers = bench.scratch / "large";
    ContainerImage image{name, foreign_layers(cluster.paths.image() / "tools.tar", layers)};
    image.layers.push_back(write_ballast(layers / "ballast.tar", bytes));
    write_oci_archive(archive, {image});
    ::sync();
    const auto began = Clock::now();
    const Bench::Run load = bench.kci({"image", "load", archive});
    const Json container{{"name", "main"}, {"image", name}, {"command", {"true"}}};
    run_pod(cluster, Json::array({{{"apiVersion", "v1"},
                                   {"kind", "Pod"},
                                   {"metadata", {{"name", "large"}, {"namespace", "default"}}},
                                   {"spec", {{"restartPolicy", "Never"}, {"containers", Json::array({container})}}}}}));
    bench.record("images", metric + "Seconds", seconds_since(began));
    bench.record("images", metric + "MiB", load.peak_mib.value());
    bench.clear();
    for (const auto& used : {archive, layers}) remove_tree(used);
}

}  // namespace

fs::path released_programs() {
    const fs::path source = fs::path(KCI_CHECKOUT) / "build/released" / released_commit;
    if (!fs::exists(source)) unpack_checkout(true, source);
    run_checked({.argv = {source / "scripts/build.sh", "build", "-DCMAKE_CXX_FLAGS=-O1", "--", "kci", "kci-dra-driver",
                          "nvme-probe"}},
                throw_if_interrupted);
    return source / "build";
}

void measure_first_run(Bench& bench) {
    const fs::path checkout = bench.scratch / "checkout";
    for (const auto& folder : {checkout, bench.folders.cache}) remove_tree(folder);
    unpack_checkout(bench.is_released(), checkout);
    const Environment plain{
        {"KUBEVIRTCI_BINARY", ""}, {"MAKEFLAGS", ""}, {"KCI_CMAKE_ARGS", ""}, {"CCACHE_DISABLE", "1"}};
    bench.record("first run", "seconds",
                 bench.run({.argv = {"make", "cluster-up"}, .directory = checkout}, plain).seconds);
    std::ignore = bench.run({.argv = {"make", "cluster-down"}, .directory = checkout}, plain);
    for (const auto& folder : {checkout, bench.folders.cache}) remove_tree(folder);
}

void measure_cold_start(Bench& bench) {
    remove_tree(bench.folders.warm());
    bench.record("cold start", "seconds", bench.up("cold").seconds);
}

void measure_first_pod(Bench& bench) {
    for (int repeat = 0; repeat < quick_repeats; ++repeat) {
        bench.clear();
        const auto began = Clock::now();
        std::ignore = bench.up("warm");
        run_claiming_pod(bench.cluster());
        bench.record("first pod", "seconds", seconds_since(began));
    }
    std::this_thread::sleep_for(settling);
    bench.record("first pod", "idleCores", idle_cores(bench.cluster()));
}

void measure_image_load(Bench& bench) {
    constexpr std::uint64_t usual = 200 * MiB;
    measure_load(bench, "load", usual);
    if (bench.is_released()) return;
    measure_load(bench, "tenfold", 10 * usual);
    measure_load(bench, "fourNodes", usual, 4);
}

void measure_forks(Bench& bench) {
    constexpr int count = 4;
    for (int repeat = 0; repeat < quick_repeats; ++repeat) {
        std::ignore = bench.up("warm");
        bench.record("forks", "oneSeconds", bench.kci({"fork", "copy"}).seconds);
        bench.clear();
    }
    std::ignore = bench.up("warm");
    const auto began = Clock::now();
    if (!bench.is_released()) std::ignore = bench.kci({"fork", "copy", "--count", std::to_string(count)});
    for (int number = 1; number <= count && bench.is_released(); ++number)
        std::ignore = bench.kci({"fork", fmt::format("copy-{}", number)});
    bench.record("forks", "fourSeconds", seconds_since(began));
}

void measure_crowded_start(Bench& bench) {
    constexpr int at_once = 3;
    const auto began = Clock::now();
    std::vector<std::future<Bench::Run>> ups;
    for (int number = 1; number <= at_once; ++number)
        ups.push_back(std::async(std::launch::async, [&bench, number] { return bench.up("warm", named(number)); }));
    for (auto& up : ups) up.get();
    bench.record("crowded start", "seconds", seconds_since(began));
}

void measure_driver_check(Bench& bench) {
    std::ignore = bench.up("warm");
    bench.record("check", "seconds", bench.kci({"driver", "check"}).seconds);
}

}  // namespace kci::bench
