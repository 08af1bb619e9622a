apiVersion: v1
items:
- apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata:
    creationTimestamp: '2026-12-26T09:10:54Z'
    generation: 1
    name: train
    namespace: no-operator
    resourceVersion: '312'
    uid: 2a29d0f2-4ae1-4646-8c04-80fc3aef1c63
  spec:
    runPolicy:
      suspend: false
    tfReplicaSpecs:
      Worker:
        replicas: 1
        restartPolicy: Never
        template:
          spec:
            containers:
            - env:
              - name: FAKETF_SCRIPT
                value: '{"strategy": "Idle"}'
              image: example.com/train:1
              name: tensorflow
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    name: some-node
    namespace: kube-node-lease
  spec:
    renewTime: '2026-12-26T10:10:54Z'
kind: List
metadata:
  resourceVersion: ''
