"""Our driver, packaged as another author would: with an image of its own, as manifests or as a chart."""

from string import Template

from .cluster import CHECKOUT
from .host import write_files
from .manifests import DEVICE_CLASS, DRIVER, DRIVER_NAMESPACE, TOOLS

IMAGE = "localhost/own/driver:devel"

HOOK = f"""
apiVersion: batch/v1
kind: Job
metadata:
  name: greet
  annotations: {{helm.sh/hook: pre-install}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{{name: main, image: "{TOOLS}", command: ["true"]}}]
"""
DEFINITION = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: knobs.example.test}
spec:
  group: example.test
  scope: Cluster
  names: {kind: Knob, plural: knobs}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""


def manifests(image=IMAGE):
    """As a chart renders them, they have no Namespace."""
    values = {"deviceMode": "dra", "draApiVersion": "v1", "kubevirtLegacy": "false", "drivers": f"[{DRIVER}]", "name": DEVICE_CLASS,
              "selector": f'device.driver == "{DRIVER}"', "apiHost": "node01"}
    texts = {name: Template((CHECKOUT / "templates/driver" / name).read_text()).substitute(values)
             for name in ("common.yaml", "dra.yaml", "class.yaml")}
    texts["common.yaml"] = texts["common.yaml"].partition("---\n")[2].replace("localhost/kci/driver:v1", image)
    return texts


def write_chart(folder):
    """Its values are `image`, `program`, and `first` and `second`, which make up the variable WORDS."""
    texts = manifests("{{ .Values.image }}")
    words = '          env:\n            - {name: WORDS, value: "{{ .Values.first }} {{ .Values.second }}"}\n'
    texts["common.yaml"] = texts["common.yaml"].replace("          env:\n", words).replace("- /usr/bin/kci-dra-driver", "- {{ .Values.program }}")
    write_files(folder, {"Chart.yaml": f"{{apiVersion: v2, name: {DRIVER_NAMESPACE}, version: 1.2.3}}",
                         "values.yaml": f"{{image: '{IMAGE}', program: /usr/bin/kci-dra-driver, first: a, second: b}}",
                         "crds/knob.yaml": DEFINITION, "templates/hook.yaml": HOOK, **{f"templates/{name}": text for name, text in texts.items()}})
    return folder
