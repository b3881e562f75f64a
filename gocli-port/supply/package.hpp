#pragma once

#include "supply/chart.hpp"

namespace kci {

/// What is to be installed, in order.
struct Package {
    Json objects = Json::array();  // among them, an entry for each chart
    std::vector<Chart> charts;

    void add(Chart chart);
    /// Without the entries of the charts.
    [[nodiscard]] Json plain_objects() const;
};

bool is_chart_entry(const Json& object);
/// Removing a namespace or a definition would take the user's own objects with it.
bool holds_others(const Json& object);

}  // namespace kci
