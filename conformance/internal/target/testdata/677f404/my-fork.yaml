version: 1
name: my-fork
binary: bin/manager
manifests: manifests
kustomization: overlays/standalone
crds: [tfjobs.kubeflow.org]
args:
  - --enable-scheme=tfjob
  - --metrics-bind-address=127.0.0.1:${port:metrics}
  - --health-probe-bind-address=127.0.0.1:${port:health}
features: [suspend, volcano, metrics]
modes:
  volcano:
    args: [--gang-scheduler-name=volcano]
    grants:
      - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: ["*"]}
    env: {QUEUE: "${namespace}"}
serviceAccount: my-operator
exclusive: true
