#pragma once

#include "cluster/cluster.hpp"

/// What makes a cluster its own, though it may have come from the same saved state as others.
namespace kci {

void create_ssh_keys(const ClusterPaths& paths);

/// Copies the administrator's credentials from node01, and fails if they have expired.
void fetch_credentials(const Cluster& cluster);

/// A kubelet rotates its certificate only while that is valid, and kubeadm does not renew it.
void renew_expired_kubelet_certificates(const Cluster& cluster);

inline const std::string kubelet_certificate_path = "/var/lib/kubelet/pki/kubelet-client-current.pem";

/// Copies the API server's certificate and the key of the CA from node01.
void fetch_pki(const Cluster& cluster);
/// Replaces the secrets of `to`.
void copy_secrets(const ClusterPaths& from, const ClusterPaths& to);

enum class Keys { fresh, as_stored };
/// Gives the nodes the cluster's SSH keys, and the API server's certificate the cluster's own name.
void personalise(const Cluster& cluster, Keys keys);

/// The node's command that lets a fork in, whose nodes start as copies of these.
std::string command_to_admit(const ClusterPaths& fork);
/// Undoes that command, if it has run.
void shut_out_forks(const Cluster& cluster);

}  // namespace kci
