apiVersion: apps/v1
kind: Deployment
metadata: {name: gatecell, namespace: gatecell}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gatecell}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gatecell}
    spec:
      serviceAccountName: gatecell
      # The links of a Service named gatecell would be GATECELL_* variables.
      enableServiceLinks: false
      # Longer than `server.drain`, with time to remove the cells.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        fsGroup: 7411
        # Otherwise each start would open the store and the keys to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          # A name that no registry can answer to, until `images:` in your kustomization replaces it.
          image: gatecell.invalid/server
          imagePullPolicy: IfNotPresent
          envFrom:
            # What the config reads with `env:`.
            - secretRef: {name: gatecell-secrets}
          ports:
            - {name: grpc, containerPort: 7411}
            - {name: https, containerPort: 7412}
          # Five minutes, for the first cell's image to be pulled and the store to be upgraded.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          # Patient, because a restart interrupts every running call.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gatecell, readOnly: true}
            - {name: tls, mountPath: /run/gatecell/tls, readOnly: true}
            - {name: state, mountPath: /var/lib/gatecell}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: gatecell}
        - name: tls
          secret: {secretName: gatecell-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: gatecell
  namespace: gatecell
  labels: {app.kubernetes.io/name: gatecell}
spec:
  selector: {app.kubernetes.io/name: gatecell}
  ports:
    - {name: grpc, port: 7411, targetPort: grpc}
    - {name: https, port: 7412, targetPort: https}
