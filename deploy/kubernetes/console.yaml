# Headless, so that the name resolves to every ready replica and gRPC spreads its calls over them.
apiVersion: v1
kind: Service
metadata:
  name: secondtake-console
spec:
  clusterIP: None
  selector: {app: secondtake, service: console}
  ports:
    - {name: grpc, port: 50054}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: secondtake-console
spec:
  replicas: 1
  selector:
    matchLabels: {app: secondtake, service: console}
  # Clients look the name up every 30 s, so a new replica must have that long before the next old one goes.
  minReadySeconds: 35
  template:
    metadata:
      labels: {app: secondtake, service: console}
    spec:
      # Longer than the drain, so that answers in flight are finished.
      terminationGracePeriodSeconds: 140
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: console
          image: secondtake
          args: [serve, console, --host, 0.0.0.0, --port, "50054", --health-port, "50060", --metrics-port, "9090", --console-port, "8050"]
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
            - {name: SECONDTAKE_ROUTER_ADDRESS, value: "dns:///secondtake-router:50051"}
            - {name: SECONDTAKE_JUDGE_ADDRESS, value: "dns:///secondtake-judge:50053"}
          ports:
            - {name: grpc, containerPort: 50054}
            - {name: metrics, containerPort: 9090}
            - {name: http, containerPort: 8050}
          startupProbe: {grpc: {port: 50060}, periodSeconds: 2, failureThreshold: 90}
          readinessProbe: {grpc: {port: 50060}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {grpc: {port: 50060}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          # Time for the pod to leave its Service before it stops listening.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - {name: config, configMap: {name: secondtake}}
---
apiVersion: v1
kind: Service
metadata:
  name: secondtake-pages
spec:
  selector: {app: secondtake, service: console}
  ports:
    - {name: http, port: 8050}
