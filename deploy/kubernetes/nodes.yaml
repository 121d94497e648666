apiVersion: v1
kind: Service
metadata:
  name: irmill-nodes
spec:
  clusterIP: None
  # A draining node keeps its name, since it still serves what it stores. HAProxy checks health itself.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: irmill, app.kubernetes.io/component: node}
  ports:
    - {name: http, port: 7417, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: irmill
spec:
  # nodes.cfg has a line for each.
  replicas: 3
  serviceName: irmill-nodes
  # Time for HAProxy to find a replaced pod before the next one drains. The policy Parallel would ignore it.
  podManagementPolicy: OrderedReady
  minReadySeconds: 40
  selector:
    matchLabels: {app.kubernetes.io/name: irmill, app.kubernetes.io/component: node}
  template:
    metadata:
      labels: {app.kubernetes.io/name: irmill, app.kubernetes.io/component: node}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Draining, and then the last job, may each take the longest time limit: 600 s.
      terminationGracePeriodSeconds: 1260
      securityContext:
        runAsNonRoot: true
        runAsUser: 7417
        runAsGroup: 7417
        fsGroup: 7417
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: irmilld
          image: irmill
          args:
            - --node=$(POD_NAME)
            - --workers=$(CORES)
            - --tokens=/etc/irmill/tokens
            # A page that rebinds its DNS name has no token.
            - --allow-host=*
            - --drain-ms=5000
            - --cache-size=40G
            - --max-memory-mb=4096
            - --max-reductions=1
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: CORES
              valueFrom: {resourceFieldRef: {resource: limits.cpu}}
          ports:
            - {name: http, containerPort: 7417}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          # Four jobs, a reduction and the daemon, at 4 GiB each. Past the limit, the kernel may end all of them.
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 24Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/irmill}
            - {name: scratch, mountPath: /tmp}
            - {name: tokens, mountPath: /etc/irmill, readOnly: true}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 8Gi}
        # kubectl create secret generic irmill-tokens --from-file=tokens
        - name: tokens
          secret: {secretName: irmill-tokens, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: irmill
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: irmill, app.kubernetes.io/component: node}
