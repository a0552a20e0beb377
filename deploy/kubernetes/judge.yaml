# Headless, so that the name resolves to every ready replica and gRPC spreads its calls over them.
apiVersion: v1
kind: Service
metadata:
  name: secondtake-judge
spec:
  clusterIP: None
  selector: {app: secondtake, service: judge}
  ports:
    - {name: grpc, port: 50053}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: secondtake-judge
spec:
  selector:
    matchLabels: {app: secondtake, service: judge}
  # Clients look the name up every 30 s, so a new replica must have that long before the next old one goes.
  minReadySeconds: 35
  template:
    metadata:
      labels: {app: secondtake, service: judge}
    spec:
      # Longer than the drain, so that answers in flight are finished.
      terminationGracePeriodSeconds: 140
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: judge
          image: secondtake
          args: [serve, judge, --host, 0.0.0.0, --port, "50053", --health-port, "50060", --metrics-port, "9090"]
          env:
            - {name: SECONDTAKE_CONFIG, value: /config/secondtake.yaml}
            - name: SECONDTAKE_SERVICE_TOKEN
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_SERVICE_TOKEN}
            - name: SECONDTAKE_METRICS_TOKEN
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_METRICS_TOKEN, optional: true}
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: secondtake, key: OPENAI_API_KEY, optional: true}
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: {name: secondtake, key: ANTHROPIC_API_KEY, optional: true}
            - name: SECONDTAKE_REDIS
              valueFrom:
                secretKeyRef: {name: secondtake, key: SECONDTAKE_REDIS, optional: true}
          ports:
            - {name: grpc, containerPort: 50053}
            - {name: metrics, containerPort: 9090}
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
      volumes:
        - {name: config, configMap: {name: secondtake}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: secondtake-judge
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: secondtake-judge}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: secondtake-judge
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: secondtake, service: judge}
