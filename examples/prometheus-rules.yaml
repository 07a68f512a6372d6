# Deployment alerts that count Ready pods. The stock ones count available pods, and can fire during a blue-green release.
groups:
  - name: stepwell-deployments
    rules:
      - alert: KubeDeploymentReplicasMismatch
        expr: kube_deployment_spec_replicas > kube_deployment_status_replicas_ready
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Deployment {{ $labels.namespace }}/{{ $labels.deployment }} has had too few Ready pods for 15 minutes
      - alert: KubeDeploymentUnavailable
        expr: |
          kube_deployment_status_condition{condition="Available", status="false"} == 1
          and on (namespace, deployment)
          kube_deployment_spec_replicas > kube_deployment_status_replicas_ready
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Deployment {{ $labels.namespace }}/{{ $labels.deployment }} is unavailable and short of Ready pods
