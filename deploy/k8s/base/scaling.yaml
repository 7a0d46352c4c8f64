# The backlog is in the database and not in Redis, so each worker is scaled on the gateway's count of its queue.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: segmentation }
spec:
  scaleTargetRef: { name: segmentation }
  minReplicaCount: 1
  maxReplicaCount: 12
  triggers:
    - type: metrics-api
      metadata:
        url: http://gateway.prepgrade.svc:9100/metrics
        format: prometheus
        valueLocation: prepgrade_queue_depth{stage="segmentation"}
        targetValue: "60"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: mesh }
spec:
  scaleTargetRef: { name: mesh }
  minReplicaCount: 1
  maxReplicaCount: 12
  triggers:
    - type: metrics-api
      metadata:
        url: http://gateway.prepgrade.svc:9100/metrics
        format: prometheus
        valueLocation: prepgrade_queue_depth{stage="mesh"}
        targetValue: "60"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: geometry }
spec:
  scaleTargetRef: { name: geometry }
  minReplicaCount: 1
  maxReplicaCount: 12
  triggers:
    - type: metrics-api
      metadata:
        url: http://gateway.prepgrade.svc:9100/metrics
        format: prometheus
        valueLocation: prepgrade_queue_depth{stage="geometry"}
        targetValue: "60"
