# What `make test-full` runs: each feature, with the tests that show it on a real cluster. `make test-nightly` runs all tests.
# A name is that of a class, a function or one case. `all` is the whole suite. Suites run in the order of their first mention.

Lanes:
  test_lane_run.py: [test_three_lanes_give_their_statuses_reports_and_logs_and_leave_nothing, test_the_exported_job_meets_the_baseline_pod_security_level]
  test_lane_jobs.py:
    - test_a_passing_a_failing_and_a_sharded_lane_end_as_they_do_here
    - test_a_lane_outlasts_a_deleted_pod_and_a_lost_connection
    - test_ctrl_c_removes_the_jobs
  test_copies.py: [test_shards_of_a_lane_start_once_and_each_get_a_clean_cluster]
Mounts, forwarded services, the merged kubeconfig and what charts expect:
  test_first_day.py: [all]
Checking a driver:
  test_driver_check.py:
    - test_our_driver_passes_and_the_cluster_is_as_before[quick]
    - test_a_check_fails_for_its_defect[isolation]
Warm starts:
  test_warm.py: [TestSuccessor, test_an_expired_one_falls_back]
The shared cache:
  test_warm.py: [test_a_job_with_an_empty_cache_starts_warm_from_a_pushed_one]
A slow host:
  test_slow_host.py: [all]
Killed commands and full disks:
  test_resilience.py:
    - test_a_kill_at_a_seeded_moment_needs_no_repair[0-up-SIGKILL-then-down]
    - test_an_interrupted_snapshot_plugs_the_devices_in_again
    - test_up_names_the_folder_that_is_too_small
Status, logs and copying files:
  test_faults.py: [test_scp_knows_homes_users_wildcards_and_folders, test_a_driver_that_keeps_exiting_is_named]
  in_lane/test_runtime.py: [test_the_logs_hold_the_runtimes_journal]
Kubernetes' promises about claims:
  in_lane/test_behaviours.py:
    - test_02_init_and_regular_containers_see_the_device_and_the_parameters
    - test_21_a_quota_limits_claims
Failing, healing, adding and removing devices:
  in_lane/test_lab.py:
    - test_fail_and_heal_reach_a_pod_that_keeps_the_device_open
    - test_a_pending_pod_starts_after_add_and_then_blocks_remove
Who holds what, and what KubeVirt reads:
  in_lane/test_lab.py:
    - test_devices_shows_a_pods_device_in_kubevirts_shape
    - test_history_names_the_device_of_a_failed_pod_whose_claim_is_gone
    - test_watch_prints_again_at_a_change
Why a pod is pending, and injected faults:
  test_pending.py:
    - test_an_unknown_class
    - test_a_selector_with_a_binding_and_a_version
    - test_a_constraint
    - test_a_missing_claim
    - test_the_driver_s_own_error

DRA from one variable:
  test_dra.py: [all]
Starting from the nearest entry:
  test_driver_loop.py: [test_a_driver_that_fails_to_install_leaves_a_cluster_that_started_from_the_default_entry]
Your own driver, with reload and logs:
  test_driver_loop.py:
    - test_up_installs_the_chart_with_its_values_hook_and_definition
    - test_reload_returns_with_the_new_build_registered_and_logs_follows_it
    - test_an_old_archive_beside_the_chart_does_not_replace_a_build_that_was_loaded_since
    - test_a_kustomization_takes_the_chart_s_place_with_an_image_from_an_engine_s_store
A warm start with your own driver:
  test_warm_driver.py: [all]
Tuning that pods do not notice:
  test_tuning.py: [all]
Charts and patches, as Helm and kustomize read them:
  test_upstream_programs.py: [all]
Changing the gates and drop-ins of a running cluster:
  test_upgrade_command.py: [test_gates_and_drop_ins_come_and_go_and_the_record_follows]
Reset and pause:
  test_copies.py: [test_reset_keeps_the_ports_the_kubeconfig_and_the_snapshots, test_a_paused_cluster_uses_no_cpu_and_goes_on]
Snapshots:
  test_persistence.py: [test_save_refuses_a_held_device_and_names_the_pod]
  test_host_crash.py: [all]
Fork, and a safe default cluster:
  test_safety.py:
    - test_a_check_leaves_a_claim_its_data[verify]
    - test_a_pod_runs_and_shows_its_health_though_the_kubelet_lists_its_device_twice
    - test_every_port_refuses_another_user
    - test_only_the_owner_reaches_the_registry
    - test_a_lost_uplink_is_named_and_start_replaces_it
    - test_a_fork_and_its_parent_have_no_key_of_each_other[running]
    - test_down_leaves_no_kubeconfig_and_no_kubectl
Secrets, and what an online node can reach:
  test_secrets.py: [all]
Taking over from the last release:
  test_upgrade.py:
    - test_it_reads_as_it_did[3de7953]
    - test_a_repeated_up_restarts_nothing[3de7953]
    - test_it_passes_verify[3de7953]
    - test_a_device_is_added_and_removed_under_the_released_driver[3de7953]
    - test_verify_does_not_let_the_released_driver_forget_a_claim[3de7953]
    - test_the_new_driver_takes_over_a_prepared_claim[3de7953]

Several nodes, and adding and removing one:
  test_nodes.py: [TestLinks, test_a_node_is_added_with_its_devices_and_removed]
Faults of a node:
  test_node_faults.py:
    - test_a_frozen_node_answers_nothing_and_goes_on_where_it_was
    - test_a_slow_network_delays_and_loses_packets
Topologies and every kind of device:
  test_topology.py:
    - test_a_node_has_the_labels_of_the_file_as_they_were_typed
    - test_pods_drive_every_kind_after_a_warm_start
    - test_sysfs_and_the_slices_show_each_device_where_the_file_put_it
Vendors' identities, models and your own kernel modules:
  test_models.py: [all]
Your own kernel, devices on their kernel drivers, and NRI:
  test_own_kernel.py: [all]
SELinux:
  test_selinux.py: [all]
Newer DRA features:
  test_topology.py:
    - test_two_large_vgpus_use_up_their_parent
    - test_two_pods_share_one_devices_capacity
    - test_a_pod_is_bound_only_once_its_gpu_is_attached
    - test_a_limit_alone_gets_a_gpu
What add-ons need from the nodes:
  test_addons.py: [TestWhatTheNodesOffer]
Add-ons from mirrors:
  test_addons.py:
    - test_a_warm_up_asks_only_for_what_can_change
    - test_both_run_from_the_hosts_images_and_are_recorded
    - test_an_object_that_the_api_server_cannot_read_ends_the_wait
    - test_an_addon_that_needs_a_disk_is_refused_in_a_cluster_without_it
kubevirtci's scripts, the registry, loading images and local volumes:
  test_consumer.py: [all]
  test_image_layers.py: [all]

DRA unset, and DRA off:
  test_gate.py: [TestUnset]
  test_device_lanes.py: [test_all_four_components_report_the_gate_off]
The device plugin:
  test_device_lanes.py: [test_a_pod_drives_each_kind_and_multus_can_find_its_function, test_one_function_fails_alone]
VMs inside a node:
  test_device_lanes.py: [test_a_pod_runs_a_kvm_guest]
Variables, drop-ins, kubevirtci's device lanes and your own Kubernetes:
  test_variables.py: [TestTunedCluster, TestSingleStackCluster]
