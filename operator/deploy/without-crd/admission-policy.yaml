# Refuses invalid jobs with no webhook. The operator applies the same rules to any job that gets past.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tfjobs.tfjoblab.io
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [tfjobs]
        operations: [CREATE, UPDATE]
  variables:
    # The new job, then the stored one if there is one.
    - name: jobs
      expression: "oldObject == null ? [dyn(object)] : [dyn(object), dyn(oldObject)]"

    # Each of the next variables holds, for each of those jobs, the list of its faults.
    - name: roleFaults
      expression: >-
        variables.jobs.map(j, j.?spec.?tfReplicaSpecs.orValue({})).map(roles,
          roles.filter(k, !(k.lowerAscii() in ['chief', 'master', 'ps', 'worker', 'evaluator']))
            .map(k, 'spec.tfReplicaSpecs[' + k + ']: the role must be Chief, Master, PS, Worker or Evaluator') +
          roles.filter(k, roles.exists(other, other < k && other.lowerAscii() == k.lowerAscii()))
            .map(k, 'spec.tfReplicaSpecs[' + k + ']: the same role is given twice') +
          roles.filter(k, roles[k].?replicas.orValue(1) < 0)
            .map(k, 'spec.tfReplicaSpecs[' + k + '].replicas: must not be negative') +
          roles.filter(k, k.lowerAscii() in ['chief', 'master'] && roles[k].?replicas.orValue(1) > 1)
            .map(k, 'spec.tfReplicaSpecs[' + k + '].replicas: must be at most 1 for a Chief or Master') +
          roles.filter(k, !(roles[k].?restartPolicy.orValue('') in ['', 'Always', 'OnFailure', 'Never', 'ExitCode']))
            .map(k, 'spec.tfReplicaSpecs[' + k + '].restartPolicy: must be Always, OnFailure, Never or ExitCode') +
          roles.filter(k, !roles[k].?template.?spec.?containers.orValue([]).exists(c, c.?name.orValue('') == 'tensorflow'))
            .map(k, 'spec.tfReplicaSpecs[' + k + '].template.spec.containers: one container must be named tensorflow') +
          roles.filter(k, roles[k].?template.?spec.?containers.orValue([]).exists(c, c.?image.orValue('').trim() == ''))
            .map(k, 'spec.tfReplicaSpecs[' + k + '].template.spec.containers: every container needs an image') +
          (roles.exists(k, k.lowerAscii() == 'chief') && roles.exists(k, k.lowerAscii() == 'master')
            ? ['spec.tfReplicaSpecs: a job may have a Chief or a Master, not both'] : []) +
          (roles.exists(k, k.lowerAscii() in ['chief', 'master', 'worker'] && roles[k].?replicas.orValue(1) > 0)
            ? [] : ['spec.tfReplicaSpecs: a job needs a Chief, a Master or at least one Worker to decide its outcome']) +
          (roles.map(k, int(roles[k].?replicas.orValue(1))).sum() > 4096
            ? ['spec.tfReplicaSpecs: a job may have at most 4096 replicas in all'] : []))
    - name: policyFaults
      expression: >-
        variables.jobs.map(j,
          (j.?spec.?successPolicy.orValue('') in ['', 'AllWorkers'] ? [] : ['spec.successPolicy: must be empty or AllWorkers']) +
          (j.?spec.?runPolicy.?cleanPodPolicy.orValue('') in ['', 'All', 'Running', 'None']
            ? [] : ['spec.runPolicy.cleanPodPolicy: must be All, Running or None']) +
          ['ttlSecondsAfterFinished', 'activeDeadlineSeconds', 'backoffLimit']
            .filter(f, j.?spec.?runPolicy.orValue({})[?f].orValue(0) < 0).map(f, 'spec.runPolicy.' + f + ': must not be negative') +
          (j.?spec.?runPolicy.?schedulingPolicy.?minAvailable.orValue(0) < 0
            ? ['spec.runPolicy.schedulingPolicy.minAvailable: must not be negative'] : []) +
          (j.?spec.?runPolicy.?managedBy.orValue('kubeflow.org/training-operator') in ['kubeflow.org/training-operator', 'kueue.x-k8s.io/multikueue']
            ? [] : ['spec.runPolicy.managedBy: must be kubeflow.org/training-operator or kueue.x-k8s.io/multikueue']))
    - name: optionFaults
      expression: >-
        variables.jobs.map(j, j.metadata.?annotations.orValue({})).map(a,
          ['idle-grace', 'stall-grace', 'evaluator-grace', 'sidecar-grace', 'straggler-grace', 'lost-node-grace', 'terminating-grace',
           'peer-grace', 'restart-backoff', 'join-grace', 'leave-grace', 'start-deadline']
            .filter(o, !a[?('tfjoblab.io/' + o)].orValue('0').matches('^[+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|ms|s|m|h))+)$'))
            .map(o, 'metadata.annotations[tfjoblab.io/' + o + ']: must be a duration such as 90s or 10m, and not negative') +
          ['elastic', 'protect-results'].filter(o, !(a[?('tfjoblab.io/' + o)].orValue('true') in ['true', 'false']))
            .map(o, 'metadata.annotations[tfjoblab.io/' + o + ']: must be "true" or "false"') +
          (a[?'tfjoblab.io/stall-action'].orValue('Report') in ['Report', 'Restart', 'Succeed', 'Fail']
            ? [] : ['metadata.annotations[tfjoblab.io/stall-action]: must be Report, Restart, Succeed or Fail']) +
          (a[?'tfjoblab.io/ignore-sidecars'].orValue('').matches('^ *([a-z0-9-]+ *(, *[a-z0-9-]+ *)*)?$')
            ? [] : ['metadata.annotations[tfjoblab.io/ignore-sidecars]: must be names of containers, with commas between them']) +
          (a[?'tfjoblab.io/restart-scope'].orValue('Replica') in ['Replica', 'Group']
            ? [] : ['metadata.annotations[tfjoblab.io/restart-scope]: must be Replica or Group']) +
          ['prompt-restarts', 'attempt-log-lines'].filter(o, !a[?('tfjoblab.io/' + o)].orValue('0').matches('^[0-9]{1,9}$'))
            .map(o, 'metadata.annotations[tfjoblab.io/' + o + ']: must be a whole number, and not negative') +
          (a[?'tfjoblab.io/memory-ceiling'].orValue('0').matches('^(0|[0-9]{1,6}([.][0-9]{1,3})?[MGT]i?)$')
            ? [] : ['metadata.annotations[tfjoblab.io/memory-ceiling]: must be an amount of memory such as 512Mi or 32Gi']))
    - name: ruleFaults
      expression: >-
        variables.jobs.map(j, j.metadata.?annotations[?'tfjoblab.io/failure-rules'].orValue('').replace('\n', ';').split(';')
          .map(text, text.findAll('[^ \t\r]+')).filter(words, size(words) > 0)).map(rules,
          size(rules) > 20 ? ['metadata.annotations[tfjoblab.io/failure-rules]: must have at most 20 rules'] :
          rules.filter(words, !(
            words.join(' ').matches('^(FailJob|Retry|Ignore|RestartAll)(' +
              ' role=(?i:chief|master|ps|worker|evaluator)(,(?i:chief|master|ps|worker|evaluator))*|' +
              ' exit=[1-9][0-9]{0,2}(-[1-9][0-9]{0,2})?(,[1-9][0-9]{0,2}(-[1-9][0-9]{0,2})?)*|' +
              ' reason=[A-Za-z]+(,[A-Za-z]+)*| limit=[1-9][0-9]?)*$') &&
            ['role=', 'exit=', 'reason=', 'limit='].all(key, size(words.filter(w, w.startsWith(key))) < 2) &&
            words.all(w, !w.startsWith('reason=') || w.substring(7).split(',').all(reason,
              reason in ['Preempted', 'Deleted', 'NodeLost', 'Rejected', 'PeerStopped', 'Failed', 'OOMKilled', 'Evicted'])) &&
            words.all(w, !w.startsWith('exit=') || w.substring(5).split(',').all(codes,
              (codes.split('-').map(code, int(code)) + [255]).isSorted()))))
            .map(words, 'metadata.annotations[tfjoblab.io/failure-rules]: "' + words.join(' ') +
              '" must be FailJob, Retry, Ignore or RestartAll, with any of role=, exit=, reason= and limit=. tfjoblab lint says more'))
    - name: modeFaults
      expression: >-
        variables.jobs.map(j,
          (j.metadata.?annotations[?'tfjoblab.io/elastic'].orValue('') == 'true' && !(j.?spec.?enableDynamicWorker.orValue(false) &&
              j.?spec.?tfReplicaSpecs.orValue({}).exists(k, k.lowerAscii() == 'worker' && j.spec.tfReplicaSpecs[k].?replicas.orValue(1) > 0))
            ? ['metadata.annotations[tfjoblab.io/elastic]: needs spec.enableDynamicWorker and at least one Worker'] : []) +
          (j.metadata.?annotations[?'tfjoblab.io/restart-scope'].orValue('') == 'Group' && j.?spec.?enableDynamicWorker.orValue(false)
            ? ['metadata.annotations[tfjoblab.io/restart-scope]: Group needs a fixed group, so not spec.enableDynamicWorker'] : []))

    # The operator also counts its cluster domain, which is not known here.
    - name: sizeFaults
      expression: >-
        variables.jobs.map(j, [j.?spec.?tfReplicaSpecs.orValue({})].map(roles,
          roles.filter(k, k.lowerAscii() != 'worker' || !j.?spec.?enableDynamicWorker.orValue(false)).map(k,
            int(roles[k].?replicas.orValue(1)) * (size(
              string(j.metadata.name) + '-' + k + '-' + string(int(roles[k].?replicas.orValue(1)) - 1) + '.' + request.namespace + '.svc:' +
              string((roles[k].?template.?spec.?containers.orValue([]).filter(c, c.?name.orValue('') == 'tensorflow').map(c, c.?ports.orValue([]))[?0]
                .orValue([]).filter(p, p.?name.orValue('') == 'tfjob-port').map(p, int(p.containerPort)) + [2222])[0])) + 3)).sum())[0] > 127 * 1024
          ? ['spec.tfReplicaSpecs: TF_CONFIG would exceed the 128 KiB that Linux allows a variable: use fewer replicas, a shorter name or enableDynamicWorker']
          : [])

    # Only faults that the request brings count, so a stored job can always be updated, suspended and deleted.
    - name: newFaults
      expression: >-
        [variables.roleFaults, variables.policyFaults, variables.optionFaults, variables.ruleFaults, variables.modeFaults, variables.sizeFaults]
          .map(faults, faults[0].filter(f, size(faults) == 1 || !(f in faults[1])).map(f, string(f)).join('; '))
          .filter(text, text != '').join('; ')
  validations:
    - expression: "oldObject != null || object.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')"
      message: "metadata.name: must be a DNS-1035 label (at most 63 lower-case letters, digits and '-', starting with a letter), since Services are named after it"
    - expression: >-
        oldObject != null || dyn(object).?spec.?tfReplicaSpecs.orValue({}).all(k,
          dyn(object).spec.tfReplicaSpecs[k].?replicas.orValue(1) < 1 ||
          size(object.metadata.name + '-' + k + '-' + string(dyn(object).spec.tfReplicaSpecs[k].?replicas.orValue(1) - 1)) <= 63)
      message: "metadata.name: is too long: each Service name, <name>-<role>-<index>, must be at most 63 characters"
    - expression: "variables.newFaults == ''"
      messageExpression: variables.newFaults
      message: "spec: the job is invalid; tfjoblab lint says why"
    - expression: "oldObject == null || dyn(object).?spec.?runPolicy.?managedBy == dyn(oldObject).?spec.?runPolicy.?managedBy"
      message: "spec.runPolicy.managedBy: is immutable"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tfjobs.tfjoblab.io
spec:
  policyName: tfjobs.tfjoblab.io
  validationActions: [Deny]
