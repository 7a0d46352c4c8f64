# It removes itself, so that each `apply` runs it again. New pods are not ready until it has run.
apiVersion: batch/v1
kind: Job
metadata: { name: migrate }
spec:
  ttlSecondsAfterFinished: 60
  backoffLimit: 10
  template:
    metadata: { labels: { app: migrate, stores: client } }
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: prepgrade-gateway:0.1.0
          args: [admin, migrate]
          envFrom: [{ configMapRef: { name: prepgrade } }, { secretRef: { name: prepgrade } }]
          resources: { requests: { cpu: 100m, memory: 256Mi }, limits: { cpu: "1", memory: 1Gi } }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: backup }
spec:
  schedule: 17 2 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        metadata: { labels: { app: backup, stores: client } }
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: main
              image: prepgrade-gateway:0.1.0
              args: [admin, backup, /backups]
              envFrom: [{ configMapRef: { name: prepgrade } }, { secretRef: { name: prepgrade } }]
              resources: { requests: { cpu: 100m, memory: 256Mi }, limits: { cpu: "1", memory: 3Gi } }
              securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
              volumeMounts: [{ name: scratch, mountPath: /tmp }, { name: backups, mountPath: /backups }]
          volumes: [{ name: scratch, emptyDir: {} }, { name: backups, persistentVolumeClaim: { claimName: backups } }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: backups }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 200Gi } } }
