apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: None
    userGroups: [system:nodes, system:serviceaccounts:kube-system, system:unauthenticated]
  - level: None
    users: [system:apiserver, system:kube-controller-manager, system:kube-scheduler]
  # A deletion's body holds its grace period.
  - level: Request
    userGroups: [system:serviceaccounts]
    verbs: [delete]
  - level: Metadata
    userGroups: [system:serviceaccounts]
  # The suite's own lists would be most of the log.
  - level: None
    verbs: [list, watch]
  - level: Metadata
