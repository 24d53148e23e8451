unknown_key:
  users: []
short_lifetime:
  login_lifetime: 10ms
database_not_postgres:
  database: mysql://db.test/tarn
issuer_without_tls:
  oidc: {issuer: "http://id.test", client_id: tarn, roles: [{claim: sub, value: "*", role: viewer}]}
no_client_id:
  oidc: {issuer: "https://id.test", roles: [{claim: sub, value: "*", role: viewer}]}
no_roles:
  oidc: {issuer: "https://id.test", client_id: tarn}
rule_without_value:
  oidc: {issuer: "https://id.test", client_id: tarn, roles: [{claim: sub, role: viewer}]}
rule_with_bad_tenant:
  oidc: {issuer: "https://id.test", client_id: tarn, roles: [{claim: sub, value: "*", tenant: Team, role: viewer}]}
rule_with_bad_role:
  oidc: {issuer: "https://id.test", client_id: tarn, roles: [{claim: sub, value: "*", role: owner}]}
