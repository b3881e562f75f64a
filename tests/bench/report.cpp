#include "report.hpp"

#include <fmt/format.h>

#include "against_release.hpp"
#include "base/error.hpp"

namespace kci::bench {
namespace {

const Strings starts{"stock", "cold", "warm"};

struct Metric {
    const char *key, *title;
    int decimals;
};

constexpr Metric metrics[] = {{"upSeconds", "Until usable (s)", 1},
                              {"podSeconds", "Until a claiming pod has run (s)", 1},
                              {"idleCores", "Idle CPU (host cores)", 2},
                              {"memoryMiB", "Host memory of the VMs (PSS, MiB)", 0},
                              {"diskMiB", "Disk that only this cluster uses (MiB)", 0},
                              {"kciMiB", "Peak memory of `kci` (MiB)", 0}};

Json summarise(std::vector<double> values) {
    const Json runs = values;
    std::sort(values.begin(), values.end());
    return {{"median", (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2},
            {"min", values.front()},
            {"max", values.back()},
            {"runs", runs}};
}

std::string cell(const Json& summary, int decimals) {
    if (summary.is_null()) return "-";
    if (summary["runs"].size() == 1) return fmt::format("{:.{}f}", summary["median"].get<double>(), decimals);
    return fmt::format("{1:.{0}f} ({2:.{0}f} to {3:.{0}f})", decimals, summary["median"].get<double>(),
                       summary["min"].get<double>(), summary["max"].get<double>());
}

/// A ratio of two medians, each named by a pointer into the results. Without `under`, the first alone.
struct Target {
    const char *name, *over, *under;
    enum { at_least, at_most } bound;
    double required, aim;
};

constexpr Target target_table[] = {
    {"Warm `up`, times faster than stock", "/stock/upSeconds", "/warm/upSeconds", Target::at_least, 45, 100},
    {"The same, until a claiming pod has run", "/stock/podSeconds", "/warm/podSeconds", Target::at_least, 18, 30},
    {"Cold `up`, times faster than stock", "/stock/upSeconds", "/cold/upSeconds", Target::at_least, 2.2, 3},
    {"Empty cache and a registry on loopback, times faster than stock", "/stock/upSeconds", "/shared/upSeconds",
     Target::at_least, 8, 15},
    {"Memory of each of four clusters from one entry, as a share of a cold one's", "/crowd/freshMiB", "/cold/freshMiB",
     Target::at_most, 0.35, 0.15},
    {"Two nodes from the default entry, as a share of their cold start", "/2 nodes/nearestSeconds",
     "/2 nodes/coldSeconds", Target::at_most, 0.6, 0.3},
    {"A topology from the default entry, as a share of its cold start", "/2 devices/nearestSeconds",
     "/2 devices/coldSeconds", Target::at_most, 0.6, 0.3},
    {"`reset`, in warm `up`s", "/copies/resetSeconds", "/copies/upSeconds", Target::at_most, 1, 0.5},
    {"Idle CPU, as a share of stock", "/warm/idleCores", "/stock/idleCores", Target::at_most, 0.45, 0.25},
    {"`driver reload`, as a share of `down`, `up` and installing by hand", "/driver/reloadSeconds",
     "/driver/byHandSeconds", Target::at_most, 0.33, 0.33},
    {"Peak memory of `kci` in a warm `up` (MiB)", "/warm/kciMiB", nullptr, Target::at_most, 100, 100}};

/// A figure as a share of the last release's, which must be no more than `required`.
struct Share {
    const char *name, *pointer;
    double required, aim;
};

constexpr Share share_table[] = {
    {"`image load` of 200 MiB, until a pod has run from it (s)", "images/loadSeconds", 0.25, 0.1},
    {"A second `up` with a driver of 60 MiB, until its slices exist (s)", "own driver/seconds", 0.35, 0.15},
    {"`fork` (s)", "forks/oneSeconds", 0.45, 0.1},
    {"Four forks, until all are usable (s)", "forks/fourSeconds", 0.3, 0.1},
    {"Idle CPU (host cores)", "first pod/idleCores", 0.6, 0.25},
    {"Three warm `up`s at once (s)", "crowded start/seconds", 0.55, 0.25},
    {"Warm `up`, until a claiming pod has run (s)", "first pod/seconds", 0.65, 0.35},
    {"Cold `up` (s)", "cold start/seconds", 0.8, 0.5},
    {"First `make cluster-up` (s)", "first run/seconds", 0.75, 0.45},
    {"`driver check` of kci's driver, with every check (s)", "check/seconds", 0.45, 0.2}};

/// Null if it was not measured.
Json median(const Json& results, const std::string& pointer) { return dig(results, pointer + "/median"); }

std::string figure(const Json& value, int decimals) {
    return value.is_null() ? "-" : fmt::format("{:.{}f}", value.get<double>(), decimals);
}

Json verdict_on(const Target& target, const Json& results) {
    const Json over = median(results, target.over),
               under = target.under != nullptr ? median(results, target.under) : Json(1);
    const Json value = over.is_null() || under.is_null() ? Json() : Json(over.get<double>() / under.get<double>());
    const bool at_least = target.bound == Target::at_least;
    return {{"name", target.name},
            {"over", over},
            {"under", under},
            {"measured", value},
            {"required", fmt::format("{} or {}", target.required, at_least ? "more" : "less")},
            {"aim", target.aim},
            {"met", !value.is_null() && (at_least ? value >= target.required : value <= target.required)}};
}

Json targets(const Json& results) {
    Json list = Json::array();
    for (const Target& target : target_table) list.push_back(verdict_on(target, results));
    return list;
}

Json shares(const Json& results) {
    Json list = Json::array();
    for (const auto& [name, pointer, required, aim] : share_table) {
        const std::string now = fmt::format("/{}", pointer), then = fmt::format("/released {}", pointer);
        list.push_back(verdict_on({name, now.c_str(), then.c_str(), Target::at_most, required, aim}, results));
    }
    return list;
}

std::string verdict_cells(const Json& target) {
    return fmt::format("{} | {} | {} | {} |\n", figure(target["measured"], 2), text_at(target, "/required"),
                       target["aim"].get<double>(),
                       target["measured"].is_null() ? "-"
                       : target["met"] == true      ? "yes"
                                                    : "no");
}

std::string other_figures(const Json& results) {
    std::string text =
        "\n| Cluster | Warm `up` (s) | Its memory just after (PSS, MiB) | From the default entry (s) | Cold (s) "
        "|\n|---|---|---|---|---|\n";
    for (const std::string size : {"1 node", "2 nodes", "4 nodes", "2 devices", "20 devices"}) {
        const auto of = [&](const std::string& metric, int decimals) {
            const std::string subject = size != "1 node" ? size : metric == "coldSeconds" ? "cold" : "warm";
            return figure(median(results, fmt::format("/{}/{}", subject, subject == "cold" ? "upSeconds" : metric)),
                          decimals);
        };
        text += fmt::format("| {} | {} | {} | {} | {} |\n", size, of("upSeconds", 1), of("freshMiB", 0),
                            of("nearestSeconds", 1), of("coldSeconds", 1));
    }
    text += "\n| Other figure | Median (range) |\n|---|---|\n";
    for (const auto& [title, pointer] :
         {std::pair{"`reset` (s)", "/copies/resetSeconds"},
          {"The warm `up` before it (s)", "/copies/upSeconds"},
          {"`image load` of 2000 MiB, until a pod has run from it (s)", "/images/tenfoldSeconds"},
          {"Peak memory of `kci` in that load (MiB)", "/images/tenfoldMiB"},
          {"The same for 200 MiB", "/images/loadMiB"},
          {"`image load` of 200 MiB into four nodes, until a pod has run from it (s)", "/images/fourNodesSeconds"},
          {"Peak memory of `kci` for those four nodes (MiB)", "/images/fourNodesMiB"},
          {"Memory of a cold cluster just after `up` (PSS, MiB)", "/cold/freshMiB"},
          {"Memory of each of four warm ones (PSS, MiB)", "/crowd/freshMiB"},
          {"The same after each has run a claiming pod", "/crowd/memoryMiB"},
          {"`cache push` to a registry (s)", "/shared/pushSeconds"},
          {"`up` from that registry (s)", "/shared/upSeconds"},
          {"`driver reload` after a change to one small layer (s)", "/driver/reloadSeconds"},
          {"`down`, `up` and installing that driver by hand (s)", "/driver/byHandSeconds"}})
        text += fmt::format("| {} | {} |\n", title, cell(dig(results, pointer), 1));
    return text;
}

std::string markdown(const Json& report) {
    const Json& results = report["results"];
    std::string text =
        "# Benchmark results\n\n`make bench` writes this page. [Performance](../performance.md) gives the "
        "method.\n\n![Seconds to a usable cluster](chart.svg)\n\n"
        "| Median (range) | Stock | Cold `up` | Warm `up` |\n|---|---|---|---|\n";
    for (const auto& metric : metrics) {
        text += fmt::format("| {} |", metric.title);
        for (const auto& start : starts)
            text += fmt::format(" {} |", cell(dig(results, fmt::format("/{}/{}", start, metric.key)), metric.decimals));
        text += "\n";
    }
    text += "\n| Target | Measured | Required | Aim | Met |\n|---|---|---|---|---|\n";
    for (const auto& target : report["targets"])
        text += fmt::format("| {} | {}", text_at(target, "/name"), verdict_cells(target));
    text += fmt::format(
        "\n| Against the release | Now | At {} | Share | Required | Aim | Met |\n|---|---|---|---|---|---|---|\n",
        released_commit);
    for (const auto& share : report["shares"])
        text += fmt::format("| {} | {} | {} | {}", text_at(share, "/name"), figure(share["over"], 2),
                            figure(share["under"], 2), verdict_cells(share));
    text += other_figures(results);
    text += "\n| Condition | Value |\n|---|---|\n";
    for (const auto& condition : report["conditions"].items())
        text += fmt::format("| {} | {} |\n", condition.key(), scalar_text(condition.value()));
    return text;
}

std::string chart(const Json& results) {
    constexpr double left = 60, width = 460;
    double longest = 0;
    for (const auto& start : starts) longest = std::max(longest, results[start]["podSeconds"]["median"].get<double>());
    std::string svg =
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="660" height="170" font-family="sans-serif" font-size="13">)"
        "\n"
        R"(<rect width="100%" height="100%" fill="white"/>)"
        "\n"
        R"(<text x="10" y="22">Median seconds until usable (dark), and until a claiming pod has run (light)</text>)"
        "\n";
    int top = 40;
    for (const auto& start : starts) {
        const double usable = results[start]["upSeconds"]["median"], pod = results[start]["podSeconds"]["median"];
        svg += fmt::format(R"(<text x="10" y="{}">{}</text>)", top + 19, start);
        for (const auto& [seconds, colour] : {std::pair{pod, "#a9c8ea"}, {usable, "#1f5fa8"}}) {
            svg += fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="28" fill="{}"/>)", left, top,
                               width * seconds / longest, colour);
        }
        svg += fmt::format(R"(<text x="{:.1f}" y="{}">{:.0f} s, {:.0f} s</text>)"
                           "\n",
                           left + 8 + width * pod / longest, top + 19, usable, pod);
        top += 40;
    }
    return svg + "</svg>\n";
}

}  // namespace

bool write_report(const fs::path& folder, const Samples& samples, const Json& conditions, bool is_partial) {
    const Json earlier = Json::parse(read_file_or_empty(folder / "results.json"), nullptr, false);
    Json results = is_partial && dig(earlier, "/conditions") == conditions ? dig(earlier, "/results") : Json();
    for (const auto& [start, by_metric] : samples) {
        for (const auto& [metric, values] : by_metric) results[start][metric] = summarise(values);
    }
    const Json report{{"version", 1},
                      {"conditions", conditions},
                      {"results", results},
                      {"targets", targets(results)},
                      {"shares", shares(results)}};
    write_file(folder / "results.json", pretty(report), 0644);
    write_file(folder / "results.md", markdown(report), 0644);
    if (results.contains("warm")) write_file(folder / "chart.svg", chart(results), 0644);
    const auto holds = [&](const Json& target) {
        return target["met"] == true || (is_partial && target["measured"].is_null());
    };
    return std::ranges::all_of(report["targets"], holds) && std::ranges::all_of(report["shares"], holds);
}

}  // namespace kci::bench
