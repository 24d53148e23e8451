control:
control/all:
  lake: lake/other
  database: postgres://tarn@db.test/tarn
  files: /etc/tarn/files
  login_lifetime: 12h
  trust_scope_org_id: true
  oidc:
    issuer: https://id.test
    client_id: tarn
    client_secret: secret
    roles:
      - {claim: groups, value: sre, tenant: "*", role: admin}
      - {claim: email, value: "*@example.com", role: viewer}
