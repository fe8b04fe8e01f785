# Needs the secret `aogrid-worker`, made from the master's worker.json: see docs/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aogrid-worker
spec:
  replicas: 4
  selector:
    matchLabels:
      app.kubernetes.io/name: aogrid-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: aogrid-worker
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
      containers:
        - name: worker
          image: aogrid:0.1.0
          # Keep these in step with the resources below, and --memory under the limit.
          args: [worker, --access=/access/worker.json, --threads=4, --memory=7GiB]
          resources:
            requests: { cpu: "4", memory: 8Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: access, mountPath: /access, readOnly: true }
      volumes:
        - name: access
          secret:
            secretName: aogrid-worker
            defaultMode: 0440
