apiVersion: apps/v1
kind: StatefulSet
metadata: { name: postgres }
spec:
  serviceName: postgres
  selector: { matchLabels: { app: postgres } }
  template:
    metadata: { labels: { app: postgres } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: main
          image: postgres:17
          args: [-c, max_connections=300]
          env:
            - { name: PGDATA, value: /data/postgres }
            - { name: POSTGRES_USER, value: prepgrade }
            - { name: POSTGRES_PASSWORD, valueFrom: { secretKeyRef: { name: prepgrade, key: POSTGRES_PASSWORD } } }
          resources: { requests: { cpu: 250m, memory: 512Mi }, limits: { cpu: "2", memory: 2Gi } }
          readinessProbe: { exec: { command: [pg_isready, --host, 127.0.0.1, --username, prepgrade] } }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: scratch, mountPath: /tmp, subPath: tmp }
            - { name: scratch, mountPath: /var/run/postgresql, subPath: postgresql }
      volumes: [{ name: scratch, emptyDir: {} }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: postgres }
spec:
  selector: { app: postgres }
  ports: [{ name: postgres, port: 5432 }]
