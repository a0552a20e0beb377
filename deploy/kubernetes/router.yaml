# Headless, so that the name resolves to every ready replica and gRPC spreads its calls over them.
apiVersion: v1
kind: Service
metadata:
  name: secondtake-router
spec:
  clusterIP: None
  selector: {app: secondtake, service: router}
  ports:
    - {name: grpc, port: 50051}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: secondtake-router
spec:
  replicas: 2
  serviceName: secondtake-router
  selector:
    matchLabels: {app: secondtake, service: router}
  # Clients look the name up every 30 s, so a new replica must have that long before the next old one goes.
  minReadySeconds: 35
  template:
    metadata:
      labels: {app: secondtake, service: router}
    spec:
      # Longer than the drain, so that answers in flight are finished.
      terminationGracePeriodSeconds: 140
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: router
          image: secondtake
          args: [serve, router, --host, 0.0.0.0, --port, "50051", --health-port, "50060", --metrics-port, "9090", --http-port, "8080"]
          # The tokens of `callers`, and that of an outside search.
          envFrom:
            - secretRef: {name: secondtake-router, optional: true}
          env:
            - {name: SECONDTAKE_CONFIG, value: /config/secondtake.yaml}
            - name: SECONDTAKE_SERVICE_TOKEN
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_SERVICE_TOKEN}
            - name: SECONDTAKE_METRICS_TOKEN
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_METRICS_TOKEN, optional: true}
            - name: SECONDTAKE_OPERATOR_TOKEN
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_OPERATOR_TOKEN}
            - name: SECONDTAKE_DATABASE
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_DATABASE}
            - name: SECONDTAKE_HASH_KEY
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_HASH_KEY}
            - name: SECONDTAKE_TOKEN
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_TOKEN}
            - {name: SECONDTAKE_GENERATOR_ADDRESS, value: "dns:///secondtake-generator:50052"}
            - {name: SECONDTAKE_JUDGE_ADDRESS, value: "dns:///secondtake-judge:50053"}
            - {name: SECONDTAKE_SPOOL, value: "/spool/spool.db"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
            - {name: http, containerPort: 8080}
          startupProbe: {grpc: {port: 50060}, periodSeconds: 2, failureThreshold: 90}
          readinessProbe: {grpc: {port: 50060}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {grpc: {port: 50060}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          # Time for the pod to leave its Service before it stops listening.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: spool, mountPath: /spool}
      volumes:
        - {name: config, configMap: {name: secondtake}}
  # Each router gets its own spool back after a restart.
  volumeClaimTemplates:
    - metadata: {name: spool}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: secondtake-front
spec:
  selector: {app: secondtake, service: router}
  ports:
    - {name: http, port: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: secondtake-router
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: secondtake, service: router}
