# Three servers that share PostgreSQL and an S3-compatible bucket.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - disruption.yaml
patches:
  - path: server.yaml
  - path: quota.yaml
configMapGenerator:
  - {name: gatecell, namespace: gatecell, files: [gatecell.yaml]}
