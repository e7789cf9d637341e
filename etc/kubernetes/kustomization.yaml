apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [access.yaml, admission.yaml, daemon.yaml]
images:
  # Name the image that you have built and pushed here.
  - {name: allot, newName: allot, newTag: 0.1.0}
