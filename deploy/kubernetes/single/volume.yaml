# SQLite needs a block device's locks and syncs: do not use a network file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: gatecell-state, namespace: gatecell}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
