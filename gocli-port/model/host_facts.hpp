#pragma once

#include <cstdio>
#include <tuple>

#include "model/machine.hpp"

namespace kci {

/// What planning needs to know about the host. vm/host.hpp probes it.
struct HostFacts {
    int cpus = 0;
    std::uint64_t memory = 0;
    std::string cpu_identity;  // model and flags: saved memory may not load on another CPU
    std::string cpu_vendor;    // KVM shows it to a guest, whatever the model
    std::string kernel;
    Accel accel = Accel::tcg;
    std::string accel_reason;  // why it is not KVM
    bool kvm_nests = false;
    std::uint64_t invariant_tsc_hz = 0;  // 0 unless KVM can offer such a clock
    std::string qemu, qemu_version;      // the version is empty where QEMU does not run
    std::string machine_type;
    Strings machine_types, qemu_devices;

    [[nodiscard]] bool nested_kvm() const { return accel == Accel::kvm && kvm_nests; }
    /// Major and minor. Zeros if QEMU does not tell them.
    [[nodiscard]] std::pair<int, int> qemu_release() const {
        std::pair release(0, 0);
        std::ignore = std::sscanf(qemu_version.c_str(), "QEMU emulator version %d.%d", &release.first, &release.second);
        return release;
    }
};

inline constexpr std::string_view nesting_remedy = "nesting is off; load kvm_intel or kvm_amd with nested=1";

/// Programs of RHEL 10 and its kin do not start without these. Linux finds AVX only in CPUID's leaf 13, and QEMU lets
/// it turn AVX on only with XSAVEOPT.
inline const std::string x86_64_v3_flags = ",+avx,+avx2,+bmi1,+bmi2,+f16c,+fma,+abm,+movbe,+xsave,+xsaveopt,level=13";

/// QEMU's `-cpu`. With `nested`, an emulated CPU offers virtualisation to its guest.
inline std::string cpu_model_for(const HostFacts& host, bool nested) {
    // KubeVirt needs invtsc for some VMs, and QEMU saves a VM that has it only if the frequency is given.
    if (host.accel == Accel::kvm && host.invariant_tsc_hz != 0)
        return "host,+invtsc,tsc-frequency=" + std::to_string(host.invariant_tsc_hz);
    if (host.accel == Accel::kvm) return "host";
    // Emulating AES-NI and `rep movsb` is slower than the plain code that the guest runs without them.
    // Of the two makers' virtualisation, QEMU emulates only AMD's.
    return (nested ? "Opteron_G3,+ssse3,+sse4.1,+sse4.2,+pdpe1gb,+rdrand,+svm,+npt" : "Nehalem,+pdpe1gb,+rdrand") +
           x86_64_v3_flags;
}

/// SeaBIOS puts BARs above 4 GiB only if it trusts the CPU's number of address bits, and it never trusts this one.
inline const std::string low_bars_flags = ",host-phys-bits=off,phys-bits=38";

/// These releases cut the address of an SR-IOV function's BAR to 32 bits, and the function then never answers.
inline bool needs_low_bars(const HostFacts& host) {
    int patch = 0;
    std::ignore = std::sscanf(host.qemu_version.c_str(), "QEMU emulator version %*d.%*d.%d", &patch);
    return (host.qemu_release() == std::pair(10, 0) && patch < 6) ||
           (host.qemu_release() == std::pair(10, 1) && patch < 2);
}

/// The usual emulated CPU has them low already.
inline bool must_lower_bars(const HostFacts& host, const Machine& machine) {
    return machine.card_network && needs_low_bars(host) && machine.cpu_model != cpu_model_for({}, false) &&
           !contains(machine.cpu_model, low_bars_flags);
}

/// When one emulated CPU maps or unmaps a BAR, QEMU renumbers its memory regions, and for a moment the other CPUs go on
/// with the old numbers. They then reach the wrong device, or abort QEMU. Nearly all of their accesses are to the APIC
/// and to virtio's doorbells, so a node uses MSRs and I/O ports for these. QEMU emulates the x2APIC from 9.0.
inline bool can_avoid_mmio(const HostFacts& host, bool nested) {
    return host.accel == Accel::tcg && !nested && host.qemu_release() >= std::pair(9, 0);
}

}  // namespace kci
