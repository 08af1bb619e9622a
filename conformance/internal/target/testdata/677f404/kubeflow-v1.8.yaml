version: 1
name: kubeflow-v1.8
kustomization: overlays/standalone
crds: [tfjobs.kubeflow.org]
args:
  - --enable-scheme=tfjob
  - --metrics-bind-address=127.0.0.1:${port:metrics}
  - --health-probe-bind-address=127.0.0.1:${port:health}
  - --webhook-server-port=${port:webhook}
env:
  MY_POD_NAMESPACE: ${home}
# No controller starts until the certificate that it writes to this Secret shows up in this folder.
secrets:
  - name: training-operator-webhook-cert
    folder: /tmp/k8s-webhook-server/serving-certs
features: [suspend, kueue, volcano, dynamic-workers, metrics, namespace-scope, coscheduling, admission]
modes:
  volcano:
    args: [--gang-scheduler-name=volcano]
  coscheduling:
    args: [--gang-scheduler-name=scheduler-plugins]
  namespace-scope:
    args: ["--namespace=${namespace}"]
