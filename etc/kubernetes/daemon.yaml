apiVersion: v1
kind: ConfigMap
metadata: {name: allot, namespace: allot}
data:
  # A change is reloaded once the kubelet has passed it on.
  allot.yaml: |
    cluster: kubernetes
    listen: 0.0.0.0:8088
    retention: {max_size: 7Gi}
    queues:
      default: {capacity: 100%}
---
# The read-only port: metrics, the console and `allot why`.
apiVersion: v1
kind: Service
metadata: {name: allot, namespace: allot}
spec:
  selector: {app.kubernetes.io/name: allot}
  ports:
    - {name: http, port: 8088}
---
# That port asks for no credentials and shows every team's jobs, so pods may reach it only from
# namespaces that are labelled for it. `kubectl port-forward` is not affected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: allot, namespace: allot}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: allot}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {allot/reader: "true"}
      ports:
        - {port: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: allot, namespace: allot}
spec:
  serviceName: allot
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: allot}
  template:
    metadata:
      labels: {app.kubernetes.io/name: allot}
    spec:
      serviceAccountName: allot
      priorityClassName: system-cluster-critical
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: allot
          image: allot
          args: [serve, --config, /etc/allot/allot.yaml]
          ports:
            - {name: http, containerPort: 8088}
          resources:
            requests: {cpu: 200m, memory: 256Mi}
          startupProbe:
            httpGet: {path: /api/v1/health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          # Over the socket, so that clients who keep the port busy cannot cause a restart.
          livenessProbe:
            exec: {command: [allot, queues]}
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/allot, readOnly: true}
            - {name: state, mountPath: /var/lib/allot}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: configuration, configMap: {name: allot}}
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
