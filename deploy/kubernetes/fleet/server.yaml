apiVersion: apps/v1
kind: Deployment
metadata: {name: gatecell, namespace: gatecell}
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gatecell}
      containers:
        - name: server
          lifecycle:
            # The Service goes on sending new connections for a moment after the pod is told to stop.
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: store, mountPath: /run/gatecell/store, readOnly: true}
      volumes:
        # Content waits here on its way to the bucket. Nothing in it has to outlive the pod.
        - name: state
          emptyDir: {sizeLimit: 2Gi}
        - name: store
          secret: {secretName: gatecell-store, defaultMode: 0440}
