# For kube-apiserver's --audit-policy-file. It logs what `sim audit` needs, and no reads. The first rule that matches wins.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
# `sim` uses managedFields to tell an apply from a patch, and who set a field before the log began.
omitManagedFields: false
rules:
  # Never judged.
  - level: None
    resources:
      - {group: coordination.k8s.io, resources: [leases]}
      - {group: "", resources: [events]}
      - {group: events.k8s.io}
      - {group: authentication.k8s.io}
      - {group: authorization.k8s.io}
  # Their bodies hold credentials.
  - level: Metadata
    verbs: [create, update, patch, delete]
    resources:
      - {group: "", resources: [secrets, serviceaccounts/token]}
  - level: RequestResponse
    verbs: [create, update, patch, delete]
