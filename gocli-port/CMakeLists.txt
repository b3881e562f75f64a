# The layers, from the bottom up. docs/architecture.md says what each is for.
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# The driver uses these two as well, so every library that they link goes into its image.
kci_layer(base LINKS OpenSSL::Crypto CURL::libcurl)
kci_layer(contract USES base)
if(NOT KCI_CLI)
    return()
endif()

find_package(Boost CONFIG REQUIRED COMPONENTS filesystem)
find_package(cxxopts REQUIRED)
foreach(library libssh yaml-cpp libarchive libzstd libxxhash re2 slirp)
    pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
    # With their -pthread, the compiler would refuse the precompiled header.
    set_property(TARGET PkgConfig::${library} PROPERTY INTERFACE_COMPILE_OPTIONS "")
endforeach()

kci_layer(system USES base LINKS Boost::filesystem PkgConfig::libarchive PkgConfig::libzstd PkgConfig::libxxhash
          PkgConfig::re2)
kci_layer(documents USES base LINKS PkgConfig::yaml-cpp)
kci_layer(settings USES base LINKS cxxopts::cxxopts)
kci_layer(model USES contract documents)
kci_layer(kube USES contract system)
kci_layer(qemu USES model system)
kci_layer(vm USES qemu)
kci_layer(sharing USES model system)
kci_layer(uplink USES sharing LINKS PkgConfig::slirp)
kci_layer(guest USES vm LINKS PkgConfig::libssh OpenSSL::Crypto)
kci_layer(devices USES qemu settings)
kci_layer(plan USES devices LINKS PkgConfig::re2)
kci_layer(store USES vm settings)
kci_layer(image USES store)
kci_layer(supply USES image plan LINKS PkgConfig::re2)
kci_layer(request USES supply uplink LINKS PkgConfig::re2)
kci_layer(cluster USES plan store kube guest)
kci_layer(inspect USES cluster)
kci_layer(install USES cluster supply)
kci_layer(lifecycle USES request install inspect LINKS PkgConfig::re2)
kci_layer(probes USES lifecycle)
kci_layer(lanes USES request inspect LINKS PkgConfig::re2)
kci_layer(jobs USES lanes)
kci_layer(suites USES lifecycle)
kci_layer(cli USES probes jobs suites)

file(RELATIVE_PATH libexec /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBEXECDIR}/kci)
target_compile_definitions(kci_system PUBLIC KCI_VERSION="${PROJECT_VERSION}" KCI_LIBEXEC_FROM_BIN="${libexec}")

# The data folders are compiled in, so that the one binary works anywhere.
set(root ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE data CONFIGURE_DEPENDS RELATIVE ${root}
     ${root}/providers/* ${root}/templates/* ${root}/dropins/* ${root}/cluster-up/* devices/*.sh)
list(JOIN data "\n" data_lines)
file(CONFIGURE OUTPUT embedded.txt CONTENT "${data_lines}\n")
list(TRANSFORM data PREPEND ${root}/)
add_custom_command(
    OUTPUT embedded_files.cpp
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DLIST=embedded.txt -DOUTPUT=embedded_files.cpp -P ${root}/cmake/Embed.cmake
    DEPENDS ${data} ${CMAKE_CURRENT_BINARY_DIR}/embedded.txt ${root}/cmake/Embed.cmake
    VERBATIM)
target_sources(kci_documents PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(kci main.cpp)
target_link_libraries(kci PRIVATE kci_cli)
install(TARGETS kci)

file(GLOB tests CONFIGURE_DEPENDS ${root}/tests/unit/cli/*.cpp)
kci_add_tests(cli-tests ${tests} ${root}/tests/fuzz/targets.cpp)
target_link_libraries(cli-tests PRIVATE kci_cli)
target_include_directories(cli-tests PRIVATE ${root}/tests/fuzz)
target_compile_definitions(cli-tests PRIVATE KCI_FIXTURES="${root}/tests/fixtures")
set_target_properties(cli-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)

add_executable(kci-fuzz EXCLUDE_FROM_ALL ${root}/tests/fuzz/entry.cpp ${root}/tests/fuzz/targets.cpp
               ${root}/gocli-port/lanes/lane_file.cpp ${root}/gocli-port/lanes/isolation.cpp)
# Not the whole of lanes/, which would bring in nearly every other layer.
target_include_directories(kci-fuzz PRIVATE ${PROJECT_BINARY_DIR}/layers/lanes)
target_link_libraries(kci-fuzz PRIVATE kci_plan -fsanitize=fuzzer)

file(GLOB bench CONFIGURE_DEPENDS ${root}/tests/bench/*.cpp)
add_executable(kci-bench EXCLUDE_FROM_ALL ${bench})
target_link_libraries(kci-bench PRIVATE kci_lifecycle)
target_compile_definitions(kci-bench PRIVATE KCI_STOCK_SCRIPT="${root}/tests/bench/stock.sh" KCI_CHECKOUT="${root}")
set_target_properties(kci-bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
