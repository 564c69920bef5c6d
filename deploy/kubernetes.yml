# The team's server, with its store in PostgreSQL. No pod needs a volume.
# docs/guides/deployment.md says what the Secret `lineferry` holds.
apiVersion: v1
kind: ConfigMap
metadata: {name: lineferry}
data:
  LINEFERRY_CONFIG: /tmp/lineferry.yml
  SETTINGS: |
    datahub:
      server: http://datahub-gms:8080
      token: ${DATAHUB_GMS_TOKEN:-}
    incidents: true
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lineferry}
spec:
  replicas: 2
  selector: {matchLabels: {app: lineferry}}
  template:
    metadata: {labels: {app: lineferry}}
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - name: serve
          image: registry.example.com/lineferry:0.2.0
          command:
            - sh
            - -ec
            - |
              printenv SETTINGS > "$LINEFERRY_CONFIG"
              exec lineferry serve --host 0.0.0.0 --port 5000
          envFrom:
            - configMapRef: {name: lineferry}
            - secretRef: {name: lineferry}
          ports: [{containerPort: 5000}]
          readinessProbe: {httpGet: {path: /health, port: 5000}}
          resources: {requests: {cpu: 500m, memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: lineferry}
spec:
  selector: {app: lineferry}
  ports: [{port: 5000}]
