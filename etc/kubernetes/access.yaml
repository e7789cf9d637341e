# All that allot may do. It reads no Secret or ConfigMap, and can neither create nor delete a pod.
apiVersion: v1
kind: Namespace
metadata:
  name: allot
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: allot, namespace: allot}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: allot}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [nodes, namespaces], verbs: [list, watch]}
  # `patch` is for volumes that wait for their first consumer.
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch, patch]
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: allot}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot}
subjects:
  - {kind: ServiceAccount, name: allot, namespace: allot}
---
# Made here, since the right to create a Lease cannot be limited to one name.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: allot, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: allot, namespace: kube-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [allot]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: allot, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: allot}
subjects:
  - {kind: ServiceAccount, name: allot, namespace: allot}
---
# As for kube-scheduler: on a busy API server, the Lease is not renewed behind a burst of binds.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: allot-lease}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {name: allot, namespace: allot}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [kube-system]
          verbs: [get, update]
