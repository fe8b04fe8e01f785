apiVersion: v1
kind: Service
metadata:
  name: aogrid-master
spec:
  selector:
    app.kubernetes.io/name: aogrid-master
  ports:
    - name: grpc
      port: 7070
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: aogrid-master
spec:
  serviceName: aogrid-master
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: aogrid-master
  template:
    metadata:
      labels:
        app.kubernetes.io/name: aogrid-master
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        # Otherwise every restart would open the key to the group.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: master
          image: aogrid:0.1.0
          args: [master, --state=/state, "--listen=0.0.0.0:7070", --advertise=aogrid-master]
          ports:
            - name: grpc
              containerPort: 7070
          # The kubelet's gRPC probe speaks no TLS.
          readinessProbe:
            tcpSocket:
              port: grpc
          resources:
            requests: { cpu: "1", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /state }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
