# What runs inside the cluster: kci-dra-driver, nvme-probe and kci-network-policy.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

file(GLOB vfio_sources CONFIGURE_DEPENDS vfio/*.cpp)
set(probe kinds/nvme/probe)

# Under the name device-probe it drives every kind.
file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.cpp kinds/*/probe/*.cpp)
add_executable(nvme-probe ${probe_sources} kinds/nvme/controller.cpp kinds/gpu/edu.cpp ${vfio_sources})

# A service of every node. It compiles what it shares with the driver anew, since kci_base brings libcurl and OpenSSL.
file(GLOB policy_sources CONFIGURE_DEPENDS network-policy/*.cpp)
add_executable(kci-network-policy ${policy_sources} kube/mirror.cpp ../gocli-port/base/json.cpp ../gocli-port/base/text.cpp)
target_compile_definitions(kci-network-policy PRIVATE FMT_HEADER_ONLY KCI_DRIVER_VERSION="${PROJECT_VERSION}")
target_link_libraries(kci-network-policy PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

# Static, so that they run in any image. Sanitizers cannot be linked statically.
foreach(program nvme-probe kci-network-policy)
    target_include_directories(${program} PRIVATE . ../gocli-port)
    target_link_libraries(${program} PRIVATE kci_flags)
    target_compile_options(${program} PRIVATE -Os -ffunction-sections -fno-sanitize=all)
    target_link_options(${program} PRIVATE -static -s -Wl,--gc-sections -fno-sanitize=all)
endforeach()

# The kubelet's protocols, compiled as one unit because gRPC's headers cost more than the code.
set(wire_dir ${CMAKE_CURRENT_BINARY_DIR}/wire)
file(MAKE_DIRECTORY ${wire_dir})
file(GLOB protos CONFIGURE_DEPENDS proto/*.proto)
foreach(proto IN LISTS protos)
    cmake_path(GET proto STEM stem)
    foreach(suffix pb.cc pb.h grpc.pb.cc grpc.pb.h)
        list(APPEND wire_sources ${wire_dir}/${stem}.${suffix})
    endforeach()
endforeach()
add_custom_command(
    OUTPUT ${wire_sources}
    COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/proto --cpp_out=${wire_dir} --grpc_out=${wire_dir}
            --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${protos}
    DEPENDS ${protos}
    COMMENT "Generating the kubelet's protocols")
add_library(kci_driver_wire STATIC ${wire_sources})
set_target_properties(kci_driver_wire PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(kci_driver_wire PRIVATE -O0 -g0 -w)
target_include_directories(kci_driver_wire SYSTEM PUBLIC ${wire_dir})
target_link_libraries(kci_driver_wire PUBLIC PkgConfig::GRPC)

# The core and the Kubernetes API client, which know nothing of gRPC.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp kube/*.cpp)
add_library(kci_driver_core STATIC ${core_sources})
target_include_directories(kci_driver_core PUBLIC .)
target_compile_definitions(kci_driver_core PUBLIC KCI_DRIVER_VERSION="${PROJECT_VERSION}")
target_link_libraries(kci_driver_core PUBLIC kci_contract)

# The kinds of device. Nothing but the program and its tests links them, so the core cannot depend on one.
file(GLOB kind_sources CONFIGURE_DEPENDS kinds/*/*.cpp)
file(GLOB kind_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} kinds/*/profile.hpp)
list(TRANSFORM kind_headers REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN kind_headers "" kind_headers)
file(CONFIGURE OUTPUT generated/kind_headers.hpp CONTENT "${kind_headers}")
add_library(kci_driver_kinds STATIC ${kind_sources} ${vfio_sources})
target_include_directories(kci_driver_kinds PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(kci_driver_kinds PUBLIC kci_driver_core)

file(GLOB kubelet_sources CONFIGURE_DEPENDS kubelet/*.cpp)
add_library(kci_driver_kubelet STATIC ${kubelet_sources})
target_link_libraries(kci_driver_kubelet PUBLIC kci_driver_core kci_driver_wire)

# Compiling each file alone repeats the work of the JSON and gRPC headers, and takes several times as long.
# Turn it off for tools that must find each file in compile_commands.json.
option(KCI_DRIVER_UNITY "Compile each of the driver's libraries as one unit" ON)
set_target_properties(kci_driver_core kci_driver_kinds kci_driver_kubelet nvme-probe kci-network-policy
                      PROPERTIES UNITY_BUILD ${KCI_DRIVER_UNITY} UNITY_BUILD_BATCH_SIZE 0)

add_executable(kci-dra-driver main.cpp)
target_link_libraries(kci-dra-driver PRIVATE kci_driver_kubelet kci_driver_kinds)
# Every library that it names goes into its image.
target_link_options(kci-dra-driver PRIVATE -Wl,--as-needed)

# The same driver with the defects of core/defect.hpp, as defective/kci-dra-driver. It is never installed.
add_executable(defective-driver EXCLUDE_FROM_ALL main.cpp ${core_sources} ${kubelet_sources} ${kind_sources} ${vfio_sources})
target_include_directories(defective-driver PRIVATE . ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(defective-driver PRIVATE KCI_DRIVER_DEFECTS KCI_DRIVER_VERSION="${PROJECT_VERSION}")
target_link_libraries(defective-driver PRIVATE kci_contract kci_driver_wire)
target_link_options(defective-driver PRIVATE -Wl,--as-needed)
set_target_properties(defective-driver PROPERTIES OUTPUT_NAME kci-dra-driver RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/defective
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)

file(GLOB test_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/driver/*.cpp)
kci_add_tests(driver-tests ${test_sources} ${probe}/options.cpp
              network-policy/cidr.cpp network-policy/cluster.cpp network-policy/ruleset.cpp)
target_link_libraries(driver-tests PRIVATE kci_driver_kubelet kci_driver_kinds)
target_compile_definitions(driver-tests PRIVATE KCI_DRIVER_FIXTURES="${PROJECT_SOURCE_DIR}/tests/unit/driver/fixtures")
set_target_properties(driver-tests PROPERTIES UNITY_BUILD ${KCI_DRIVER_UNITY} UNITY_BUILD_BATCH_SIZE 0)
