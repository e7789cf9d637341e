# Guards the annotation `allot/user`, which `kubernetes.user: annotation` trusts. Whoever sets it, on
# a pod or in a workload's template, must be that user or be allowed to impersonate them. The
# built-in controllers only copy it from templates that have passed this same check.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: allot-user}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # Annotations can be changed through a pod's status too. Bindings are left out, since whoever
      # may make one is a scheduler, and needs no queue.
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/status, replicationcontrollers]
      - apiGroups: [apps, batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, replicasets, statefulsets, daemonsets, jobs, cronjobs]
  variables:
    # The user that the object names, and then the one that it named before.
    - name: users
      expression: >-
        [object, oldObject].map(it, it == null ? '' : (
          request.kind.kind == 'Pod' ? optional.of(it)
          : request.kind.kind == 'CronJob' ? optional.of(it.spec.jobTemplate.spec.template)
          : it.spec.?template
        ).?metadata.?annotations[?'allot/user'].orValue(''))
    - name: byController
      expression: >-
        request.userInfo.username == 'system:kube-controller-manager' ||
        request.userInfo.username in
          ['deployment', 'replicaset', 'replication', 'statefulset', 'job', 'cronjob'].map(
            name, 'system:serviceaccount:kube-system:' + name + '-controller') ||
        request.userInfo.username == 'system:serviceaccount:kube-system:daemon-set-controller'
  validations:
    - expression: >-
        variables.users[0] in ['', variables.users[1], request.userInfo.username] ||
        variables.byController ||
        authorizer.group('').resource('users').name(variables.users[0]).check('impersonate').allowed()
      reason: Forbidden
      message: allot/user must be your own name, or that of a user whom you may impersonate
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: allot-user}
spec:
  policyName: allot-user
  validationActions: [Deny]
