# Room for one server: twice its `capacity.cells`, since a pod counts until it is gone, and its two
# small pods that watch the network.
apiVersion: v1
kind: ResourceQuota
metadata: {name: cells, namespace: gatecell-cells}
spec:
  hard:
    pods: "36"
    limits.cpu: "36"
    limits.memory: 18Gi
    persistentvolumeclaims: "0"
    services: "0"
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: servers, namespace: gatecell}
spec:
  hard:
    pods: "8"
    limits.memory: 8Gi
