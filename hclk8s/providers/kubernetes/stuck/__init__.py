"""The broken pods that a StatefulSet waits for instead of replacing them (kubernetes/kubernetes#67250)."""
