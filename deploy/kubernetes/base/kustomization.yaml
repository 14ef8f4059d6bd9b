# What single/ and fleet/ have in common. Apply one of those.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - access.yaml
  - network.yaml
  - quotas.yaml
  - seccomp.yaml
  - server.yaml
