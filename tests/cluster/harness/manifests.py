"""Kubernetes objects, spelt as each provider's DRA API wants them."""

DRIVER = "pci.resource.kubevirt.io"
DEVICE_CLASS = "pci.kubevirt.io"
DRIVER_NAMESPACE = "dra-pci-driver"
DRIVER_DAEMONSET = "dra-pci-driver-kubeletplugin"
PLUGIN_RESOURCE = "devices.kubevirt.io/nvme"
TOOLS = "localhost/kci/tools:v1"
ABSENT_IMAGE = "images.example.test/absent:v1"
OLDER_DRA_APIS = {30: "v1alpha2", 31: "v1alpha3", 32: "v1beta1", 33: "v1beta1"}

IDLE = "trap 'exit 0' TERM; sleep 86400 & wait"
SERVE_HOSTNAME = "hostname >/tmp/index.html; httpd -p 8080 -h /tmp; " + IDLE
KEEP_DATA = {"wipe": False}


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def container(name, script=IDLE, claims=(), limits=None, image=TOOLS, **fields):
    """Passes the `restricted` Pod Security level. A claim is `entry` or `entry/request`."""
    references = [dict(zip(("name", "request"), claim.split("/"))) for claim in claims]
    return {"name": name, "image": image, "command": ["sh", "-c", script],
            "resources": {"claims": references, "limits": limits or {}},
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}, **fields}


def workload(kind, name, image=TOOLS, init_image=None):
    """A Deployment or DaemonSet in kube-system whose pods idle."""
    labels = {"app": name}
    pod = {"containers": [container("main", image=image)], "initContainers": [container("init", "true", image=init_image)] if init_image else []}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": "kube-system"},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}}


def service(pod, **spec):
    """A Service for a pod that runs SERVE_HOSTNAME."""
    return core("Service", pod, spec={"selector": {"app": pod}, "ports": [{"port": 80, "targetPort": 8080}], **spec})


def fetching(url):
    """A script that prints a page. It retries, since kube-proxy learns of a Service a moment after it is made."""
    return f"until timeout 10 wget -qO- '{url}'; do sleep 1; done"


class Manifests:
    def __init__(self, minor):
        self.api = OLDER_DRA_APIS.get(minor, "v1")
        self.oldest = self.api == "v1alpha2"

    def pod(self, name, script=IDLE, claims=(), templates=(), node=None, limits=None, image=TOOLS, mounts=(), **spec):
        """Each entry of `resourceClaims` is named after its claim or template."""
        sources = [(claim, {"resourceClaimName": claim}) for claim in claims]
        sources += [(template, {"resourceClaimTemplateName": template}) for template in templates]
        pod = core("Pod", name, spec={
            "restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "automountServiceAccountToken": False,
            "securityContext": {"runAsNonRoot": True, "runAsUser": 107, "seccompProfile": {"type": "RuntimeDefault"}},
            "nodeSelector": {"kubernetes.io/hostname": node} if node else {},
            "resourceClaims": [{"name": entry, **({"source": source} if self.oldest else source)} for entry, source in sources],
            "containers": [container("main", script, [*claims, *templates], limits, image, volumeMounts=mounts)], **spec})
        pod["metadata"]["labels"] = {"app": name}
        return pod

    def claim(self, name, **wishes):
        spec, needed = self._claim_spec(name, **wishes)
        return [*needed, self._resource("ResourceClaim", name, spec=spec)]

    def template(self, name, **wishes):
        spec, needed = self._claim_spec(name, **wishes)
        return [*needed, self._resource("ResourceClaimTemplate", name, spec={"spec": spec})]

    def device_class(self, name, serial=None, parameters=None):
        if not self.oldest:
            return [self._resource("DeviceClass", name, spec={"selectors": [{"cel": {"expression": self._selector(serial)}}],
                                                              "config": self._config(parameters)})]
        details = self._resource("ResourceClassParameters", name,
                                 vendorParameters=[{"driverName": DRIVER, "parameters": parameters}] if parameters else [],
                                 filters=[{"driverName": DRIVER, "namedResources": {"selector": self._selector(serial)}}])
        return [details, self._resource("ResourceClass", name, driverName=DRIVER, structuredParameters=True,
                                        parametersRef={**self._reference(details), "namespace": "default"})]

    def _claim_spec(self, name, serial=None, parameters=None, device_class=DEVICE_CLASS, requests=None, selector=None):
        """`requests` maps each request's name to a serial, or to None for any device."""
        if self.oldest:
            if not serial and not parameters:
                return {"resourceClassName": device_class}, []
            details = self._resource("ResourceClaimParameters", name, shareable=True, driverRequests=[{
                "driverName": DRIVER, **({"vendorParameters": parameters} if parameters else {}),
                "requests": [{"namedResources": {"selector": self._selector(serial)}}]}])
            return {"resourceClassName": device_class, "parametersRef": self._reference(details)}, [details]
        listed = []
        for request, wanted in (requests or {"disk": serial}).items():
            details = {"deviceClassName": device_class, "selectors": [{"cel": {"expression": selector or self._selector(wanted)}}]}
            listed.append({"name": request, **({"exactly": details} if self.api == "v1" else details)})
        return {"devices": {"requests": listed, "config": self._config(parameters)}}, []

    def _selector(self, serial):
        if self.oldest:
            return f'attributes.string["serial"] == "{serial}"' if serial else "true"
        return f'device.attributes["{DRIVER}"].serial == "{serial}"' if serial else f'device.driver == "{DRIVER}"'

    def _resource(self, kind, name, **fields):
        return {**core(kind, name, **fields), "apiVersion": f"resource.k8s.io/{self.api}"}

    @staticmethod
    def _config(parameters):
        return [{"opaque": {"driver": DRIVER, "parameters": parameters}}] if parameters else []

    @staticmethod
    def _reference(details):
        return {"apiGroup": "resource.k8s.io", "kind": details["kind"], "name": details["metadata"]["name"]}


def warning(namespace, pod):
    """An event about a pod that need not exist."""
    place = {"name": pod, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Event", "metadata": place, "involvedObject": {"kind": "Pod", **place}, "type": "Warning", "message": "earlier"}
