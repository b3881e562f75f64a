#pragma once

#include <set>

#include "lanes/lane_file.hpp"
#include "request/request.hpp"

namespace kci {

/// Finds what would stop lanes, before any has started. It asks nothing twice.
class LaneChecker {
  public:
    LaneChecker(Environment caller, Folders folders) : caller_(std::move(caller)), folders_(std::move(folders)) {}

    /// Refuses what `plan` would, and a script or a variable that cannot work.
    Request check(const Lane& lane);
    /// Fails if this host cannot make a lane that was checked, and is not optional.
    void require_able_host() const;

  private:
    void require_syntax(const std::string& key, const std::string& script);
    void warn_once(const Lane& lane, const std::string& text);

    Environment caller_;
    Folders folders_;
    Probed known_;
    std::set<std::string> scripts_, warnings_;
    std::map<std::string, Strings> lanes_by_obstacle_;
};

}  // namespace kci
