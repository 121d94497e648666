apiVersion: v1
kind: Service
metadata:
  name: irmill
spec:
  selector: {app.kubernetes.io/name: irmill, app.kubernetes.io/component: front}
  ports:
    - {name: http, port: 7417, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: irmill-front
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: irmill, app.kubernetes.io/component: front}
  template:
    metadata:
      labels: {app.kubernetes.io/name: irmill, app.kubernetes.io/component: front}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The image stops HAProxy softly, and a job has up to 600 s.
      terminationGracePeriodSeconds: 660
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        runAsGroup: 99
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: haproxy
          image: haproxy:2.6
          command: [haproxy, -W, -db, -f, /etc/irmill/haproxy]
          env:
            - {name: IRMILL_FRONT, value: "0.0.0.0:7417"}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: http, containerPort: 7417}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          # /healthz fails while no node is up, which a restart would not mend.
          livenessProbe: {tcpSocket: {port: http}, periodSeconds: 20}
          # New connections keep coming until the Service has dropped the pod.
          lifecycle:
            preStop: {exec: {command: [sleep, "10"]}}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: "2", memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/irmill/haproxy, readOnly: true}
      volumes:
        - name: configuration
          configMap: {name: irmill-haproxy}
