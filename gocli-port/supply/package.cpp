#include "supply/package.hpp"

namespace kci {
namespace {

const std::string chart_entry_version = "charts.kci.kubevirt.io/v1";

}  // namespace

bool is_chart_entry(const Json& object) { return text_at(object, "/apiVersion") == chart_entry_version; }

void Package::add(Chart chart) {
    objects.push_back({{"apiVersion", chart_entry_version},
                       {"kind", "ChartEntry"},
                       {"metadata", {{"name", fmt::format("chart-{}", charts.size())}}},
                       {"index", charts.size()}});
    charts.push_back(std::move(chart));
}

Json Package::plain_objects() const {
    Json plain = objects;
    std::erase_if(plain.get_ref<Json::array_t&>(), is_chart_entry);
    return plain;
}

bool holds_others(const Json& object) {
    return includes(Strings{"Namespace", "CustomResourceDefinition"}, text_at(object, "/kind"));
}

}  // namespace kci
