# The database's address and the store's keys go in the secret. Triton needs the store's port written out.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: prepgrade
resources: [../../base, network.yaml]
configMapGenerator:
  - name: prepgrade
    behavior: merge
    literals:
      - PREPGRADE_S3_URL=https://s3.example.edu:443
      - PREPGRADE_S3_BUCKET=prepgrade
      - PREPGRADE_S3_REGION=us-east-1
