# Needs a Secret named mcpgate, with MCPGATE_STATE (a postgres:// URL) and the variables of mcp.json.
apiVersion: v1
kind: ConfigMap
metadata: {name: mcpgate}
data:
  mcpgate.yaml: |
    listen: 0.0.0.0:8080
    auth: {issuer: "https://id.example.com", audience: "https://mcp.example.com/mcp"}
    service: {url: "https://mcp.example.com/mcp"}
    telemetry: {listen: "0.0.0.0:9090"}
    policy: {source: "oci://registry.example.com/security/mcp-policy:production", keys: [signing.pub]}
    audit: {dir: /var/lib/mcpgate/audit, stdout: true}
    cache: /var/lib/mcpgate/cache
  mcp.json: |
    {"mcpServers": {"tracker": {"url": "https://tracker.example.com/mcp", "headers": {"Authorization": "Bearer ${TRACKER_TOKEN}"}}}}
  signing.pub: |
    Put the public key from mcpgate bundle keygen here.
---
# A StatefulSet, so that each replica's audit files outlive its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: mcpgate}
spec:
  replicas: 2
  serviceName: mcpgate
  selector: {matchLabels: {app: mcpgate}}
  template:
    metadata: {labels: {app: mcpgate}}
    spec:
      terminationGracePeriodSeconds: 40 # preStop, and then service.drain
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      containers:
        - name: mcpgate
          image: registry.example.com/platform/mcpgate:1
          envFrom: [{secretRef: {name: mcpgate}}]
          ports: [{name: mcp, containerPort: 8080}, {name: telemetry, containerPort: 9090}]
          livenessProbe: {httpGet: {path: /healthz, port: telemetry}}
          readinessProbe: {httpGet: {path: /readyz, port: telemetry}}
          lifecycle: {preStop: {sleep: {seconds: 5}}} # until no more requests are routed here
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: settings, mountPath: /etc/mcpgate}, {name: data, mountPath: /var/lib/mcpgate}]
      volumes: [{name: settings, configMap: {name: mcpgate}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: mcpgate}
spec:
  selector: {app: mcpgate}
  ports: [{name: mcp, port: 80, targetPort: mcp}]
  sessionAffinity: ClientIP # for clients before 2026-07-28; an ingress needs its own rule
