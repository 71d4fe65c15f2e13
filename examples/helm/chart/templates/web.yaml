apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  SESSION_KEY: {{ .Values.sessionKey | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: web
          image: {{ .Values.image | quote }}
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}
