# Routers take up changed tasks by themselves. Other sections need `kubectl rollout restart`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: secondtake
data:
  secondtake.yaml: |
    tasks:
      assistant:
        steps:
          - system: Answer briefly, in the language of the question.
