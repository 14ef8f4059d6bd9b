apiVersion: apps/v1
kind: Deployment
metadata: {name: gatecell, namespace: gatecell}
spec:
  replicas: 1
  # One server uses a state folder at a time.
  strategy: {type: Recreate}
  template:
    spec:
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: gatecell-state}
