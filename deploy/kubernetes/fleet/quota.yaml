# Room for four servers, since a rollout starts one more.
apiVersion: v1
kind: ResourceQuota
metadata: {name: cells, namespace: gatecell-cells}
spec:
  hard:
    pods: "144"
    limits.cpu: "144"
    limits.memory: 72Gi
