# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
id: deadline-across-restart
description: A deadline of a day still holds for an operator that was away for most of it.
job:
  apiVersion: kubeflow.org/v1
  kind: TFJob
  metadata: {name: train}
  spec:
    runPolicy: {activeDeadlineSeconds: 86400, cleanPodPolicy: All}
    tfReplicaSpecs:
      Worker:
        restartPolicy: OnFailure
        template: {spec: {containers: [{name: tensorflow, image: example.com/train:1}]}}
steps:
  - stopOperator: {}
  - elapse: 23h59m57s
  - startOperator: {}
  - expect: {state: Failed, pods: []}
