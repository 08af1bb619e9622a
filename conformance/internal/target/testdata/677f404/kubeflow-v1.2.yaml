version: 1
name: kubeflow-v1.2
# Its CRD and RBAC use API versions that left Kubernetes in 1.22.
kubernetesVersion: "1.21"
kustomization: overlays/standalone
# Metrics can be served only on every interface, so they stay off.
args: [--monitoring-port=0]
env:
  # Leader election is always on; this gives each copy a lock of its own.
  KUBEFLOW_NAMESPACE: ${namespace}
features: [volcano, dynamic-workers, namespace-scope]
modes:
  volcano:
    args: [--enable-gang-scheduling]
  namespace-scope:
    args: ["--namespace=${namespace}"]
