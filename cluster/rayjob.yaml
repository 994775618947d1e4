# Runs a study on Kubernetes through KubeRay, which makes the cluster and its token and removes both after.
# Set `image` (twice) to your build of cluster/Dockerfile, and the study in `entrypoint`.
#
#   kubectl apply -f cluster/rayjob.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: emostudy
spec:
  # Only the head mounts it. It holds your studies, modules and data, and gets the results.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: emostudy
spec:
  entrypoint: emostudy run /source/studies/woa_vs_ga.yaml --out /project/reports/woa_vs_ga --address auto
  # A retry gets a new cluster, and resumes from the volume.
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        # The head's cores are left to the driver and MLflow.
        num-cpus: "0"
      template:
        spec:
          securityContext:
            fsGroup: 1000
          containers:
            - name: head
              image: emostudy
              imagePullPolicy: IfNotPresent
              env:
                - name: EMOSTUDY_CACHE
                  value: /project/cache
                # Without this secret, MLflow writes /project/mlflow.db.
                - name: MLFLOW_TRACKING_URI
                  valueFrom:
                    secretKeyRef: {name: emostudy-mlflow, key: uri, optional: true}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: work, mountPath: /project}
          volumes:
            - name: work
              persistentVolumeClaim: {claimName: emostudy}
    workerGroupSpecs:
      - groupName: workers
        replicas: 4
        minReplicas: 1
        maxReplicas: 100
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: emostudy
                imagePullPolicy: IfNotPresent
                resources:
                  # For networks, add `nvidia.com/gpu: 1` to the limits.
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
