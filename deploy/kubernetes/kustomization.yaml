apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [config.yaml, router.yaml, generator.yaml, judge.yaml, console.yaml]
images:
  # Build the Dockerfile, push it, and name it here.
  - {name: secondtake, newName: registry.example/secondtake, newTag: "0.1"}
