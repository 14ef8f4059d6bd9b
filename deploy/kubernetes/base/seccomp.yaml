# Puts the cells' seccomp profile on every node. The file is named by its content, so two versions
# of gatecell can run side by side. A cell cannot start on a node that lacks it.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: seccomp, namespace: gatecell-nodes}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gatecell-seccomp}
  # No cell needs this pod once the file is there, and new servers wait for the new file.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gatecell-seccomp}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/os: linux}
      # Nodes that are kept for cells are tainted.
      tolerations:
        - {operator: Exists}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: install
          image: gatecell.invalid/server
          imagePullPolicy: IfNotPresent
          args: [images, seccomp, /seccomp]
          workingDir: /
          securityContext:
            # The kubelet's folder belongs to root.
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: profiles, mountPath: /seccomp}
      containers:
        - name: rest
          image: gatecell.invalid/server
          imagePullPolicy: IfNotPresent
          command: [sleep, infinity]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 32Mi}
      volumes:
        - name: profiles
          hostPath: {path: /var/lib/kubelet/seccomp/gatecell, type: DirectoryOrCreate}
