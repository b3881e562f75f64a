#pragma once
/// A suite's program and images. All that can fail here does so before a cluster is made.

#include "image/pulled_images.hpp"
#include "request/suite.hpp"
#include "store/paths.hpp"
#include "suites/ginkgo.hpp"

namespace kci {

/// The user's own, or else the download for this version of Kubernetes. No release fits an `own_build` of that.
fs::path find_test_program(const Suite& suite, const Settings& settings, const Folders& folders,
                           const std::string& kubernetes, bool own_build);

struct SuiteImages {
    Strings archives;
    std::vector<PulledImage> pulled;  // keeps them in the cache
};

/// The archives of KUBEVIRTCI_SUITE_DIR that the suite needs. Without that setting, the host pulls them.
SuiteImages find_test_images(const Suite& suite, const Ginkgo& program, const Settings& settings,
                             const Folders& folders);

}  // namespace kci
