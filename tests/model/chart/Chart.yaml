apiVersion: v2
name: tiny
version: 0.1.0
