apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: None
    userGroups: [system:nodes, system:serviceaccounts:kube-system, system:unauthenticated]
  - level: None
    users: [system:apiserver, system:kube-controller-manager, system:kube-scheduler]
  # No credential is written down.
  - level: Metadata
    resources:
      - resources: [secrets, serviceaccounts/token]
      - group: authentication.k8s.io
  # Only the response names an object that was created with generateName.
  - level: RequestResponse
    userGroups: [system:serviceaccounts]
    verbs: [create, update, patch, delete]
  - level: Metadata
