#pragma once

#include "request/request.hpp"
#include "supply/addon_supply.hpp"

namespace kci {

/// What a user's driver or add-on would install, and what the planned cluster lacks for it.
struct Forecast {
    struct Obstacle {
        std::string text;
        bool is_certain = false;  // otherwise an add-on or an operator may yet remove it, or the rest works without
    };

    std::string title;
    Json objects = Json::array();  // none if only a download or a cluster can tell
    Strings archives;
    std::vector<Obstacle> obstacles;
};

/// It has no title if the request has no such driver.
Forecast forecast_of_driver(const Request& request);
/// That, and those of the user's own add-ons. Nothing is downloaded.
std::vector<Forecast> all_forecasts(const Request& request, const AddonSupplier& supplier);

/// An object's kind and name, with its images.
std::string summary_of(const Json& object);

}  // namespace kci
