# One server, with its store on a volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - volume.yaml
patches:
  - path: server.yaml
configMapGenerator:
  - {name: gatecell, namespace: gatecell, files: [gatecell.yaml]}
