image:
  repository: tfjob-operator
  # Empty means the chart's appVersion.
  tag: ""
  # A digest, such as sha256:..., takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica holds the Lease and acts. The others stand by.
replicas: 1
resources:
  requests: {cpu: 100m, memory: 128Mi}

# The only namespace to serve, with a Role in place of the ClusterRole. Empty means all of them.
watchNamespace: ""
# volcano, or the name of a scheduler-plugins scheduler. Install that scheduler first.
gangScheduler: ""
# Annotations for every job, such as {tfjoblab.io/stall-action: Restart}. Those of a Namespace and of a job win over them.
jobDefaults: {}
# Further flags and variables, such as --default-clean-pod-policy=None and CUSTOM_CLUSTER_DOMAIN.
extraArgs: []
extraEnv: []

nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

crd:
  # Installs and upgrades the TFJob CRD, unless the cluster has one that this release did not install.
  enabled: true
admissionPolicy:
  # Has the API server refuse invalid jobs. Without it, the operator fails them.
  enabled: true
userRoles:
  # Adds TFJobs to the admin, edit and view roles of Kubernetes and of Kubeflow.
  enabled: true

# The next two need the Prometheus Operator's CRDs. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # The names of alerts to leave out.
  disabled: []
# A ConfigMap for the sidecar that loads dashboards into Grafana.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
