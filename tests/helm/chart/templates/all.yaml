apiVersion: v1
kind: Secret
metadata:
  name: web
data:
  password: {{ .Values.password | b64enc }}
  {{- $old := lookup "v1" "Secret" .Release.Namespace "web" }}
  session: {{ if $old }}{{ $old.data.session }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  url: postgres://shop:{{ .Values.password }}@db
  basic: Basic {{ printf "shop:%s" .Values.password | b64enc }}
  stage: {{ ternary "upgraded" "installed" .Release.IsUpgrade }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          ports:
            - containerPort: {{ .Values.port }}
          resources:
            requests: {cpu: 0.5, memory: 1024Mi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: migration
  annotations:
    helm.sh/hook: pre-upgrade,post-delete
{{- if .Values.claim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
{{- end }}
---
{{ .Values.extra }}
