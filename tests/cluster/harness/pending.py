"""What `kci devices --pod` says of the pod `waiting`."""


def explained(cluster, *objects, **spec):
    """The first verdict that stands in the pod's way, and the whole text."""
    cluster.kube.create(*objects, cluster.make.pod("waiting", **{"claims": ["wish"], **spec}))
    cluster.kube.await_unschedulable("waiting")
    return verdict_on(cluster)


def verdict_on(cluster):
    report = cluster.report("devices", "--pod", "waiting")
    print(report["pending"])
    return next(verdict for verdict in report["verdicts"] if verdict["cause"] != "fits"), report["pending"]


def by_device(verdict):
    return {device["name"]: device["cause"] for device in verdict["devices"]}
