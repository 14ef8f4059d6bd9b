apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gatecell, namespace: gatecell}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: gatecell}
